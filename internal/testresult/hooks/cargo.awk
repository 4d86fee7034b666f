# Sends each line of `cargo test` to the stream that it came from, and shortens the output if the gate asked for that:
# quiet leaves out Cargo's progress, and terse prints a character for each test. It exits 0 if single tests failed, and
# nothing else did.

{
	line = $0
	gsub(/\033(\[[0-9;]*m|\(B)/, "", line)
}

line ~ /^ +(Running|Doc-tests) / {
	inProgram = 1
	programFailed = 0
}

line ~ /^running [0-9]+ tests?$/ { unfinished++ }
line ~ /^test result: / { unfinished-- }
line ~ /^test result: FAILED/ { failures = programFailed = 1 }

line ~ /^error: (doc)?test failed/ {
	inProgram = 0
	if (!programFailed) broken = 1
}

line ~ /^error: could not compile/ && !unfinished { broken = 1 }

# Cargo aligns the verb of a line of progress to the right of twelve columns.
line ~ /^ +[A-Z][a-z-]+ / && substr(line, 12, 2) ~ /[a-z] / && (!inProgram || line ~ /^ +(Running|Doc-tests) /) {
	if (!quiet) toStderr()
	next
}

!inProgram && !unfinished && line !~ /^\{/ {
	toStderr()
	next
}

terse && line ~ /^test .* \.\.\. (ok|ignored.*)$/ {
	printf "%s", line ~ /\.\.\. ok$/ ? "." : "i"
	dots = 1
	next
}

{
	if (dots && line != "") print ""
	dots = 0
	if (terse && line ~ /^test .* \.\.\. FAILED$/) print substr(line, 6, length(line) - 16) " --- FAILED"
	else print
}

END { exit (broken || unfinished || !failures) }

function toStderr() {
	fflush()
	print >"/dev/stderr"
	fflush("/dev/stderr")
}
