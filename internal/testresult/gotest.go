package testresult

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

// goTest reads `go test`. The wrapper adds -json, keeps the events, and turns them back into the usual text.
var goTest = runner{name: "go", title: "go test", programs: []string{"go"}, read: readGoTest}

// goEvent is a line of `go test -json`, as `go doc test2json` and `go help buildjson` describe it.
type goEvent struct {
	Action, Package, Test, Output string
	// ImportPath names the package in an event of the build, and FailedBuild refers to it.
	ImportPath, FailedBuild string
}

// parseGoEvent does not use encoding/json, which would take most of the time for a large suite.
func parseGoEvent(line string) (event goEvent, err error) {
	if !gjson.Valid(line) {
		return event, errors.New("an event is not valid JSON")
	}
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "Action":
			event.Action = value.Str
		case "Package":
			event.Package = value.Str
		case "Test":
			event.Test = value.Str
		case "Output":
			event.Output = value.Str
		case "ImportPath":
			event.ImportPath = value.Str
		case "FailedBuild":
			event.FailedBuild = value.Str
		}
		return true
	})
	return event, nil
}

// goParser reads the events of one `go test`.
type goParser struct {
	in *invocation
	// packages has the packages whose tests have not ended yet.
	packages map[string]*goPackage
	// compilerErrors has the first error in each package that does not build.
	compilerErrors map[string]string
	sawPackage     bool
}

// goPackage is a package whose tests have not ended yet.
type goPackage struct {
	// running has the tests that have started and not ended.
	running map[string]*goRunningTest
	// complete is true once the testing package has printed its verdict, which it does after the last test.
	complete bool
	// closing is true if the last event was the line with which go test sums the package up.
	closing                   bool
	started, failed, notBuilt bool
}

type goRunningTest struct {
	output        *text.HeadTailBuffer
	subtestFailed bool
}

func readGoTest(dir runDir, in *invocation) error {
	in.tolerant = true
	p := goParser{in: in, packages: map[string]*goPackage{}, compilerErrors: map[string]string{}}
	err := dir.lines("events", p.see)
	for name, pkg := range p.packages {
		p.end(pkg, goEvent{Action: "fail", Package: name})
	}
	switch code, ended := dir.exit(); {
	case !ended:
		in.problemf(Incomplete, "go test was stopped before its end")
	case code != 0 && !in.failed():
		// Without any event, go test has refused its arguments or found no module, which the gate may expect.
		in.empty = !p.sawPackage
		in.problemf(Other, "go test exited with code %d, though no test failed", code)
	}
	return err
}

func (p *goParser) see(line []byte) error {
	if !bytes.HasPrefix(line, []byte("{")) {
		// Go before 1.24 prints this line as text.
		if fields := strings.Fields(string(line)); len(fields) > 2 && fields[0] == "FAIL" {
			p.in.problemf(NotLoaded, "The Go package %s does not build", fields[1])
		}
		return nil
	}
	if isGoFraming(line) {
		return nil
	}
	event, err := parseGoEvent(string(line))
	if err != nil {
		return err
	}
	if event.Package == "" {
		if p.compilerErrors[event.ImportPath] == "" && !strings.HasPrefix(event.Output, "#") {
			p.compilerErrors[event.ImportPath] = event.Output
		}
		return nil
	}
	pkg := p.packages[event.Package]
	if pkg == nil {
		pkg = &goPackage{running: map[string]*goRunningTest{}}
		p.packages[event.Package], p.sawPackage = pkg, true
	}
	// If the test process exits during a test, the package's result carries that test's name.
	_, ends := goStatuses[event.Action]
	if ends && (pkg.closing || event.Test == "") {
		p.end(pkg, event)
		return nil
	}
	if pkg.closing = isGoSummary(event); event.Test != "" && !pkg.closing {
		p.testEvent(pkg, event)
		return nil
	}
	output := event.Output
	pkg.complete = pkg.complete || output == "PASS\n" || output == "FAIL\n"
	pkg.notBuilt = pkg.notBuilt ||
		strings.HasSuffix(output, " [build failed]\n") || strings.HasSuffix(output, " [setup failed]\n")
	return nil
}

var goStatuses = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}

func (p *goParser) testEvent(pkg *goPackage, event goEvent) {
	test := pkg.running[event.Test]
	switch status, ends := goStatuses[event.Action]; {
	case event.Action == "run":
		pkg.started = true
		pkg.running[event.Test] = &goRunningTest{output: text.NewHeadTailBuffer(maxOutputSize)}
	case test == nil:
	case event.Action == "output":
		_, _ = test.output.Write([]byte(event.Output)) // This writer cannot fail.
	case ends:
		delete(pkg.running, event.Test)
		result := Test{Name: event.Package + "." + event.Test, Status: status}
		if status == Failed {
			pkg.failed = true
			if parent := pkg.running[path.Dir(event.Test)]; parent != nil {
				parent.subtestFailed = true
			}
			if result.Output = test.output.String(); !test.subtestFailed {
				result.Message = goMessage(result.Output)
			}
		}
		p.in.addRun(result)
	}
}

func (p *goParser) end(pkg *goPackage, event goEvent) {
	delete(p.packages, event.Package)
	for name, test := range pkg.running {
		output := cmp.Or(test.output.String(), "The test did not end.")
		result := Test{Name: event.Package + "." + name, Status: Failed, Message: goMessage(output), Output: output}
		if !goPanic().MatchString(output) {
			result.Cause = Incomplete
		}
		p.in.addRun(result)
	}
	switch {
	case pkg.notBuilt, event.FailedBuild != "":
		p.in.problemf(NotLoaded, "The Go package %s does not build: %s", event.Package, p.compilerErrors[event.FailedBuild])
	case len(pkg.running) > 0, pkg.started && !pkg.complete:
		p.in.problemf(Incomplete, "The test process of the Go package %s ended before its last test", event.Package)
	case event.Action == "fail" && !pkg.failed:
		p.in.problemf(Other, "The Go package %s failed outside its tests", event.Package)
	case pkg.closing && !pkg.complete:
		p.in.exitedEarly(event.Package)
	}
}

var (
	goPanic    = lazyRegexp(`(?m)^(?:panic|fatal error): .*`)
	goLogEntry = lazyRegexp(`(?m)^ +\S+\.go:\d+: .*(?:\n {8}.*)*`)
)

// goMessage returns the message in the output of a failed test. Go prints an error as it does any other entry of the
// log, so the last entry is taken, unless the test has panicked.
func goMessage(output string) string {
	if line := goPanic().FindString(output); line != "" {
		return line
	}
	if entries := goLogEntry().FindAllString(output, -1); entries != nil {
		return entries[len(entries)-1]
	}
	return output
}

func isGoSummary(event goEvent) bool {
	verdict, rest, _ := strings.Cut(event.Output, "\t")
	return (verdict == "ok  " || verdict == "FAIL") && strings.HasPrefix(rest, event.Package+"\t")
}

// isGoFraming reports whether an event is output that only says that a test starts or ends. Half of all events are, so
// they are not decoded. A quote within a JSON string is escaped, so no test's name or output can look like the key.
func isGoFraming(event []byte) bool {
	// The search is much faster without the key's opening quote, because an event has many quotes.
	_, output, _ := bytes.Cut(event, []byte(`Output":"`))
	output = bytes.TrimLeft(output, " ")
	for _, prefix := range []string{"=== RUN ", "=== PAUSE ", "=== CONT ", "=== NAME ", "--- FAIL: ", "--- PASS: "} {
		if bytes.HasPrefix(output, []byte(prefix)) {
			return true
		}
	}
	return false
}
