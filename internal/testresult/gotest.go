package testresult

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"pawl/internal/text"
)

// goTest reads `go test`. The wrapper adds -json, keeps the events, and turns them back into the usual text.
var goTest = runner{name: "go", title: "go test", prelude: wrap("go"), read: readGoTest}

// goEvent is a line of `go test -json`, as `go doc test2json` describes it.
type goEvent struct {
	Action, Package, Test, Output, FailedBuild string
}

// goPackage is a package whose tests have not ended yet.
type goPackage struct {
	// running has the output of each test that has started and not ended.
	running map[string]*text.HeadTailBuffer
	// complete is true once the testing package has printed its verdict, which it does after the last test.
	complete bool
	// closing is true if the last event was the line with which go test sums the package up.
	closing                   bool
	started, failed, notBuilt bool
}

func readGoTest(dir runDir, in *invocation) error {
	in.tolerant = true
	packages := map[string]*goPackage{}
	events := 0
	err := dir.lines("events", func(line []byte) error {
		var event goEvent
		if !bytes.HasPrefix(line, []byte("{")) {
			// Go before 1.24 prints this line as text.
			if fields := strings.Fields(string(line)); len(fields) > 2 && fields[0] == "FAIL" {
				in.problemf("The Go package %s does not build", fields[1])
			}
			return nil
		}
		if err := json.Unmarshal(line, &event); err != nil || event.Package == "" {
			return err
		}
		events++
		pkg := packages[event.Package]
		if pkg == nil {
			pkg = &goPackage{running: map[string]*text.HeadTailBuffer{}}
			packages[event.Package] = pkg
		}
		// If the test process exits during a test, the package's result carries that test's name.
		if pkg.closing && event.Action != "output" {
			event.Test = ""
		}
		pkg.closing = isGoSummary(event)
		if event.Test != "" && !pkg.closing {
			pkg.testEvent(event, in)
		} else if pkg.packageEvent(event, in) {
			delete(packages, event.Package)
		}
		return nil
	})
	for name, pkg := range packages {
		pkg.end(goEvent{Action: "fail", Package: name}, in)
	}
	switch code, ended := dir.exit(); {
	case !ended:
		in.problemf("go test was stopped before its end")
	case code != 0 && !in.failed():
		// Without any event, go test has refused its arguments or found no module, which the gate may expect.
		in.empty = events == 0
		in.problemf("go test exited with code %d, though no test failed", code)
	}
	return err
}

var goStatuses = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}

func (p *goPackage) testEvent(event goEvent, in *invocation) {
	output, running := p.running[event.Test]
	switch status, ends := goStatuses[event.Action]; {
	case event.Action == "run":
		p.started = true
		p.running[event.Test] = text.NewHeadTailBuffer(maxOutputSize)
	case event.Action == "output" && running && !isGoFraming(event.Output):
		_, _ = output.Write([]byte(event.Output)) // This writer cannot fail.
	case ends && running:
		delete(p.running, event.Test)
		p.failed = p.failed || status == Failed
		in.addRun(event.Package+"."+event.Test, status, output.String())
	}
}

func isGoSummary(event goEvent) bool {
	verdict, rest, _ := strings.Cut(event.Output, "\t")
	return (verdict == "ok  " || verdict == "FAIL") && strings.HasPrefix(rest, event.Package+"\t")
}

// isGoFraming reports whether a line only says that a test starts or ends.
func isGoFraming(line string) bool {
	for _, prefix := range []string{"=== RUN", "=== PAUSE", "=== CONT", "=== NAME", "--- FAIL", "--- PASS"} {
		if strings.HasPrefix(strings.TrimLeft(line, " "), prefix) {
			return true
		}
	}
	return false
}

// packageEvent handles an event that belongs to no test, and reports whether the package has ended.
func (p *goPackage) packageEvent(event goEvent, in *invocation) (ended bool) {
	if _, ended = goStatuses[event.Action]; ended {
		p.end(event, in)
	}
	line := event.Output
	p.complete = p.complete || line == "PASS\n" || line == "FAIL\n"
	p.notBuilt = p.notBuilt || strings.HasSuffix(line, " [build failed]\n") || strings.HasSuffix(line, " [setup failed]\n")
	return ended
}

func (p *goPackage) end(event goEvent, in *invocation) {
	for name, output := range p.running {
		in.addRun(event.Package+"."+name, Failed, cmp.Or(output.String(), "The test did not end."))
	}
	switch {
	case p.notBuilt, event.FailedBuild != "":
		in.problemf("The Go package %s does not build", event.Package)
	case len(p.running) > 0, p.started && !p.complete:
		in.problemf("The test process of the Go package %s ended before its last test", event.Package)
	case event.Action == "fail" && !p.failed:
		in.problemf("The Go package %s failed outside its tests", event.Package)
	}
}
