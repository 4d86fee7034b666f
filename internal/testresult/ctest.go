package testresult

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ctest reads the JUnit XML that the wrapper has CTest write. CMake's target "test" starts CTest by its absolute path,
// and CTest before 3.21 writes no such file. In those cases the results come from the gate's output.
var ctest = runner{name: "ctest", title: "CTest", programs: []string{"ctest"}, read: readCTest, find: findCTest}

func readCTest(dir runDir, in *invocation) error {
	in.tolerant = true
	err := dir.read(dir.scratch, path.Join(dir.name, "junit.xml"), func(input io.Reader) error {
		return parseJUnit(input, in, func(test junitCase) {
			result := Test{Name: test.name, Status: test.status, Message: cmp.Or(test.message, "Failed"), Output: test.output}
			// CTest fails a test that it cannot start, but writes that as a skip.
			if reason := test.message; test.status == Skipped && reason != "" && reason != "Disabled" &&
				!strings.HasPrefix(reason, "SKIP_") {
				result.Status, result.Cause, result.Output = Failed, NotLoaded, reason
			} else if line := lastLine(test.output); line != "" {
				result.Message = line
			}
			in.add(result)
		})
	})
	switch code, ended := dir.exit(); {
	case !ended:
		in.problemf(Incomplete, "CTest was stopped before its end")
		return nil
	case errors.Is(err, fs.ErrNotExist):
		in.empty = true
		return nil
	case code != 0 && len(in.tests) > 0 && !in.failed():
		in.problemf(Other, "CTest exited with code %d, though no test failed", code)
	}
	return err
}

// ctestResult matches a line such as " 2/14 Test  #2: parse ..........***Failed    0.01 sec".
var ctestResult = lazyRegexp(`^ *(?:\d+/(\d+) +)?Test +#(\d+): (.+?) \.* *(?:\*\*\*|   )([A-Z].*?) +[\d.]+ sec$`)

// ctestConsole collects CTest's results from a gate's output.
type ctestConsole struct {
	// runs has the tests of each run by their numbers, which differ even where their names do not.
	runs []map[int]Test
	// unfinished is true from the start of a run to its summary, and stopped if any run has had no summary.
	unfinished, stopped bool
	// planned is the number of tests that the last run has set out to run.
	planned int
	tests   int
}

func (c *ctestConsole) see(line string) {
	switch {
	case c.tests > maxTests:
	case strings.HasPrefix(line, "Test project /"):
		c.runs = append(c.runs, map[int]Test{})
		c.stopped, c.unfinished = c.stopped || c.unfinished, true
		c.planned = 0
		c.tests++
	case !c.unfinished:
	case strings.Contains(line, "% tests passed"), strings.HasPrefix(line, "No tests were found"),
		strings.HasPrefix(line, "Total Tests: "):
		// With --stop-on-failure, the summary counts only the tests that CTest has reached.
		c.stopped, c.unfinished = c.stopped || len(c.runs[len(c.runs)-1]) < c.planned, false
	case strings.HasSuffix(line, " sec"):
		if match := ctestResult().FindStringSubmatch(line); match != nil {
			planned, _ := strconv.Atoi(match[1])
			number, _ := strconv.Atoi(match[2])
			c.planned = max(c.planned, planned)
			c.runs[len(c.runs)-1][number] = ctestTest(match[3], match[4])
			c.tests++
		}
	}
}

func ctestTest(name, result string) Test {
	test := Test{Name: name, Status: Failed, Message: result, Output: result}
	switch result {
	case "Passed":
		test.Status = Passed
	case "Skipped", "Not Run (Disabled)":
		test.Status = Skipped
	case "Not Run":
		test.Cause = NotLoaded
	}
	return test
}

func findCTest(r *reader, c *console, recorded []*invocation) (found []*invocation, _ error) {
	if slices.ContainsFunc(recorded, func(in *invocation) bool { return !in.empty }) {
		return nil, nil
	}
	if c.ctest.tests > maxTests {
		return nil, errTooMany("tests", maxTests)
	}
	for _, run := range c.ctest.runs {
		in := r.newInvocation()
		// A listing starts as a run does, but has no results.
		if in.empty = len(run) == 0; !in.empty && (c.ctest.stopped || c.ctest.unfinished) {
			in.problemf(Incomplete, "CTest was stopped before its end")
		}
		for _, number := range slices.Sorted(maps.Keys(run)) {
			in.add(run[number])
		}
		found = append(found, in)
	}
	return found, nil
}
