package testresult

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/text"
)

// cargo reads the text that `cargo test` prints, because stable Rust has no other form of results.
var cargo = runner{name: "cargo", title: "cargo test", programs: []string{"cargo"}, read: readCargo}

// The first two patterns do not start at the beginning of a line, because a test's own output may come before them.
var (
	cargoProgram = lazyRegexp(` {3}(?:Running (?:unittests )?(\S.*) \(.*/([^/]+)-[0-9a-f]{16}\)|` +
		"Running `[^` ]*/([^/ ]+)-[0-9a-f]{16}(?: .*)?`|Doc-tests (\\S+))$")
	cargoSummary = lazyRegexp(`test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured`)
	cargoStart   = lazyRegexp(`^running (\d+) tests?$`)
	cargoError   = lazyRegexp(`(?m)^error(?:\[E\d+\])?: .*`)
)

// cargoSuite is what one test program prints from "running 3 tests" to its summary.
type cargoSuite struct {
	program string
	size    int
	// statuses is empty for a test whose result is not on the same line as its name.
	statuses map[string]Status
	outputs  map[string]*text.HeadTailBuffer
	// output is where the lines of a failed test's output go, while they are being printed.
	output *text.HeadTailBuffer
	// inDetails is true once the last test has ended, and complete once the summary has been printed.
	inDetails, complete bool
	// listed has the names in the list of failed tests, which is being printed while listsFailures is true.
	listed        []string
	listsFailures bool
}

// cargoParser reads the output of one `cargo test`.
type cargoParser struct {
	in *invocation
	// program names the test program that runs.
	program string
	suites  []*cargoSuite
	// custom has the programs that print no suite, because they have a harness of their own. Each is one test.
	custom []Test
	// compilerError is the first error in the crate that is being compiled.
	compilerError string
	// entries counts the programs, suites and tests that have been seen.
	entries int
}

func readCargo(dir runDir, in *invocation) error {
	in.tolerant = true
	p := &cargoParser{in: in}
	err := dir.lines("output", func(line []byte) error {
		if p.see(string(line)); p.entries > maxTests {
			return errTooMany("tests", maxTests)
		}
		return nil
	})
	code, ended := dir.exit()
	p.record(ended)
	switch {
	case !ended:
		in.problemf(Incomplete, "cargo test was stopped before its end")
	case code != 0 && !in.failed():
		in.problemf(Other, "cargo test exited with code %d, though no test failed", code)
	}
	// The project's configuration can make Cargo quiet, and then the tests that pass have no names.
	in.empty = p.program == "" && len(p.suites) > 0 && !in.failed()
	return err
}

func (p *cargoParser) see(line string) {
	if strings.Contains(line, "\x1b") {
		line = text.StripControl(line)
	}
	suite := p.open()
	switch {
	case strings.Contains(line, "test result: ") && p.endSuite(line):
	case suite != nil && suite.inDetails && !strings.HasPrefix(line, "error: test failed"):
		suite.seeDetail(line)
	case (strings.Contains(line, "   Running ") || strings.Contains(line, "   Doc-tests ")) && p.startProgram(line):
	case strings.HasPrefix(line, "running ") && p.startSuite(line):
	case strings.HasPrefix(line, "error: test failed"), strings.HasPrefix(line, "error: doctest failed"):
		if last := len(p.custom) - 1; last >= 0 && p.custom[last].Name == p.program {
			p.custom[last].Status = Failed
		}
		if suite != nil {
			suite.inDetails = false
		}
	case suite != nil:
		if suite.seeResult(line) {
			p.entries++
		}
	case strings.HasPrefix(line, "error: could not compile"):
		what, _, _ := strings.Cut(strings.TrimPrefix(line, "error: "), " due to ")
		p.in.problemf(NotLoaded, "Cargo %s: %s", what, p.compilerError)
		p.compilerError = ""
	case p.compilerError == "":
		p.compilerError = cargoError().FindString(line)
	}
}

// open returns the last suite that has not ended, or nil.
func (p *cargoParser) open() *cargoSuite {
	// A suite that stays open has crashed. Only a few are looked at, to keep the work for each line bounded.
	for _, suite := range slices.Backward(p.suites[max(0, len(p.suites)-maxDepth):]) {
		if !suite.complete {
			return suite
		}
	}
	return nil
}

func (p *cargoParser) startProgram(line string) bool {
	match := cargoProgram().FindStringSubmatch(line)
	switch {
	case match == nil:
		return false
	case match[4] != "":
		p.program = match[4] + " (doc)"
		return true
	case match[3] != "":
		p.program = match[3]
	default:
		p.program = match[2] + " (" + match[1] + ")"
	}
	p.entries++
	p.custom = append(p.custom, Test{Name: p.program, Status: Passed})
	return true
}

func (p *cargoParser) startSuite(line string) bool {
	match := cargoStart().FindStringSubmatch(line)
	if match == nil {
		return false
	}
	if last := len(p.custom) - 1; last >= 0 && p.custom[last].Name == p.program {
		p.custom = p.custom[:last]
	}
	size, _ := strconv.Atoi(match[1])
	p.entries++
	p.suites = append(p.suites, &cargoSuite{
		program: p.program, size: size, statuses: map[string]Status{}, outputs: map[string]*text.HeadTailBuffer{},
	})
	return true
}

// endSuite ends the suite that a summary belongs to. Any suite that began after it was printed by one of its tests.
func (p *cargoParser) endSuite(line string) bool {
	match := cargoSummary().FindStringSubmatch(line)
	suite := p.open()
	if match == nil || suite == nil {
		return false
	}
	total := 0
	for _, number := range match[1:] {
		n, _ := strconv.Atoi(number)
		total += n
	}
	if failed, _ := strconv.Atoi(match[2]); total != suite.size || suite.inDetails && failed != len(suite.listed) {
		return false
	}
	suite.complete, p.program = true, suite.program
	for p.suites[len(p.suites)-1] != suite {
		p.suites = p.suites[:len(p.suites)-1]
	}
	return true
}

// seeResult reads a line such as "test parse::empty ... ok", and reports whether the line names a test.
func (s *cargoSuite) seeResult(line string) bool {
	if s.inDetails = line == "failures:" || line == "successes:"; s.inDetails {
		return false
	}
	before, result, found := strings.Cut(line, " ... ")
	start := strings.Index(before, "test ")
	if !found || start < 0 {
		return false
	}
	name := before[start+len("test "):]
	for _, mode := range []string{" - should panic", " - compile fail", " - compile"} {
		name = strings.TrimSuffix(name, mode)
	}
	if start > 0 && !strings.HasSuffix(name, ")") {
		name = name[strings.LastIndexByte(name, ' ')+1:]
	}
	switch {
	case result == "ok":
		s.statuses[name] = Passed
	case result == "FAILED":
		s.statuses[name] = Failed
	case result == "ignored", strings.HasPrefix(result, "ignored, "):
		s.statuses[name] = Skipped
	default:
		s.statuses[name] = ""
	}
	return true
}

// seeDetail reads a line after the last test: the output of each failed test, and then a list of their names.
func (s *cargoSuite) seeDetail(line string) {
	name, isHeading := strings.CutSuffix(strings.TrimPrefix(line, "---- "), " stdout ----")
	_, isKnown := s.statuses[name]
	switch {
	case isHeading && isKnown:
		s.output = text.NewHeadTailBuffer(maxOutputSize)
		s.outputs[name] = s.output
	case line == "failures:", line == "successes:":
		s.output, s.listed = nil, nil
		s.listsFailures = line == "failures:"
	case s.output != nil:
		_, _ = s.output.Write([]byte(line + "\n")) // This writer cannot fail.
	case s.listsFailures && strings.HasPrefix(line, "    ") && len(s.listed) < maxTests:
		s.listed = append(s.listed, line[4:])
	}
}

func (p *cargoParser) record(ended bool) {
	for _, suite := range p.suites {
		if !suite.complete {
			p.in.problemf(Incomplete, "The test program %s ended before its last test", suite.program)
		}
		for _, name := range suite.listed {
			suite.statuses[name] = Failed
		}
		for _, name := range slices.SortedFunc(maps.Keys(suite.statuses), compareDoctests) {
			status, output := suite.statuses[name], ""
			if status == "" && !suite.complete {
				continue
			}
			if buffer := suite.outputs[name]; buffer != nil {
				output = buffer.String()
			}
			name, _ = cutLineNumber(name)
			test := Test{Name: strings.TrimSpace(suite.program + " " + name), Status: cmp.Or(status, Passed), Output: output}
			if status == Failed {
				test.Cause, test.Message = cargoFailure(output)
			}
			p.in.add(test)
		}
	}
	if !ended {
		return
	}
	for _, test := range p.custom {
		p.in.add(test)
	}
}

// cargoFailure returns the cause and the message in the output of a failed test.
func cargoFailure(output string) (Cause, string) {
	if strings.Contains(output, "Couldn't compile the test.") {
		return NotLoaded, cargoError().FindString(output)
	}
	if _, message, panicked := strings.Cut(output, " panicked at "); panicked {
		message, _, _ = strings.Cut(message, "\nnote: ")
		message, _, _ = strings.Cut(message, "\nstack backtrace:")
		return Assertion, message
	}
	return Assertion, lastLine(output)
}

// cutLineNumber splits the name of a doctest, such as "src/lib.rs - add (line 5)".
func cutLineNumber(name string) (string, int) {
	before, after, _ := strings.Cut(name, " (line ")
	line, _ := strconv.Atoi(strings.TrimSuffix(after, ")"))
	return strings.TrimSuffix(before, " -"), line
}

// compareDoctests orders the doctests of one item by their lines, so that each keeps its number when lines move.
func compareDoctests(a, b string) int {
	if !strings.HasSuffix(a, ")") && !strings.HasSuffix(b, ")") {
		return strings.Compare(a, b)
	}
	nameA, lineA := cutLineNumber(a)
	nameB, lineB := cutLineNumber(b)
	return cmp.Or(strings.Compare(nameA, nameB), cmp.Compare(lineA, lineB))
}
