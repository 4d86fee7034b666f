# Turns the events of `go test -json` into the text that `go test` prints. It exits 0 if single tests failed, and
# nothing else did. The variables json and verbose say which flags the gate gave, and listed that it named packages.

BEGIN {
	stderr = "cat >&2"
	head = 1
}

json { print }

!/^\{/ {
	if (!json) print
	if (/^FAIL/) broken = 1
	next
}

{
	parse()
	if (action == "build-output") {
		if (!json) printf "%s", output | stderr
	} else if (action == "build-fail") {
		broken = 1
		close(stderr)
	} else if (pkg != "") {
		if (!(pkg in known)) queue[known[pkg] = ++packages] = pkg
		# If the test process exits during a test, the package's last line and its result carry the test's name.
		if (closing[pkg] && action != "output") test = ""
		closing[pkg] = index(output, "ok  \t" pkg "\t") == 1 || index(output, "FAIL\t" pkg "\t") == 1
		if (test != "" && !closing[pkg]) testEvent(pkg SUBSEP test)
		else packageEvent()
	}
}

END {
	for (; head <= packages; head++) {
		pkg = queue[head]
		if (!(pkg in ended)) endPackage("fail")
		flush(pkg)
	}
	if (anyPackageFailed && listed && !json) print "FAIL"
	close(stderr)
	exit (broken || !failures)
}

# parse sets action, pkg, test and output. With the escaped quotes out of the way, quotes delimit the strings.
function parse(    parts, n, i) {
	if (/\\[\\"]/) {
		gsub(/\\\\/, "\001")
		gsub(/\\"/, "\002")
	}
	action = pkg = test = output = ""
	n = split($0, parts, "\"")
	for (i = 3; i < n; i += 2) {
		if (parts[i] != ":") continue
		if (parts[i - 1] == "Action") action = parts[i + 1]
		else if (parts[i - 1] == "Package") pkg = parts[i + 1]
		else if (parts[i - 1] == "Test") test = parts[i + 1]
		else if (parts[i - 1] == "Output") output = parts[i + 1]
	}
	if (output != "") output = unescape(output)
}

function unescape(s,    done) {
	gsub(/\\n/, "\n", s)
	done = ""
	while (match(s, /\\[^u]|\\u....|[\001\002]/)) {
		done = done substr(s, 1, RSTART - 1) character(substr(s, RSTART, RLENGTH))
		s = substr(s, RSTART + RLENGTH)
	}
	return done s
}

function character(escape,    code, i) {
	if (escape == "\001") return "\\"
	if (escape == "\002") return "\""
	if (length(escape) == 2) return substr("\t\r\b\f", index("trbf", substr(escape, 2)), 1)
	for (i = 3; i <= 6; i++) code = code * 16 + index("0123456789abcdef", substr(escape, i, 1)) - 1
	if (code < 128) return code ? sprintf("%c", code) : ""
	return sprintf("%c%c%c", 224 + int(code / 4096), 128 + int(code / 64) % 64, 128 + code % 64)
}

function testEvent(key) {
	if (action == "run") {
		running[key] = 0
		unfinished[pkg]++
	} else if (action == "output") {
		if (output ~ /^ *--- (PASS|SKIP|FAIL): / && key in running && heading[key] == "") heading[key] = output
		else if (verbose) emit(output)
		else if (output ~ /^=== (RUN|PAUSE|CONT|NAME|ATTR)/) return
		else if (key in running && (output ~ /^    / || heading[key] ~ /FAIL: / || key in partial)) keep(key, output)
		else emit(output)
	} else if (key in running && (action == "pass" || action == "fail" || action == "skip")) {
		if (action == "fail") failures = failed[pkg] = 1
		if (action == "fail" || verbose) report(key)
		while (running[key] > 0) delete logged[key, running[key]--]
		delete running[key]
		delete heading[key]
		unfinished[pkg]--
	}
}

# keep holds back what a test has logged, because that is printed only if the test fails. A long line comes in parts.
function keep(key, text) {
	logged[key, ++running[key]] = text
	if (text ~ /\n$/) delete partial[key]
	else partial[key] = 1
}

# report prints a test's result, or hands its lines to its parent, which prints them indented under its own heading.
function report(key,    parent, i, text, indent) {
	parent = key
	while (sub(/\/[^\/]*$/, "", parent) && !(parent in running)) continue
	sub(/^ +/, "", heading[key])
	indent = "    "
	for (i = 0; i <= running[key]; i++) {
		text = i ? logged[key, i] : heading[key]
		if (parent == key || !(parent in running)) emit(text)
		else keep(parent, indent text)
		indent = text ~ /\n$/ ? "    " : ""
	}
}

function packageEvent() {
	if (action == "output") {
		if (output == "PASS\n" || output == "FAIL\n") complete[pkg] = 1
		emit(output)
	} else if (action == "pass" || action == "fail" || action == "skip") {
		endPackage(action)
		for (; head <= packages && queue[head] in ended; head++) flush(queue[head])
		fflush()
	}
}

function endPackage(result,    key, i) {
	ended[pkg] = 1
	if (unfinished[pkg] || result == "fail" && !(failed[pkg] && complete[pkg])) broken = 1
	if (result == "fail") anyPackageFailed = 1
	if (unfinished[pkg]) {
		for (key in running) {
			if (index(key, pkg SUBSEP) != 1) continue
			if (heading[key] != "") emit(heading[key])
			for (i = 1; i <= running[key]; i++) emit(logged[key, i])
		}
	}
	# Of a listed package that passes, only the last line is printed.
	if (result != "fail" && listed && !verbose) {
		while (printed[pkg] < count[pkg] - 1) delete lines[pkg, ++printed[pkg]]
	}
}

function emit(text) {
	if (json) return
	lines[pkg, ++count[pkg]] = text
	if (pkg == queue[head] && (verbose || !listed)) flush(pkg)
}

function flush(name) {
	while (printed[name] < count[name]) {
		printf "%s", lines[name, ++printed[name]]
		delete lines[name, printed[name]]
	}
}
