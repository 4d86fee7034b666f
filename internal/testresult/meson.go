package testresult

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
)

// meson reads the log that `meson test` always writes. Ninja's target "test" starts Meson by its absolute path, and in
// that case the gate's output says where the log is.
var meson = runner{name: "meson", title: "meson test", programs: []string{"meson"}, read: readMeson, find: findMeson}

func readMeson(dir runDir, in *invocation) error {
	in.tolerant = true
	err := dir.lines("log", in.addMesonTest)
	switch code, ended := dir.exit(); {
	case !ended:
		in.problemf(Incomplete, "meson test was stopped before its end")
	case code != 0 && !in.failed():
		in.problemf(Other, "meson test exited with code %d, though no test failed", code)
	}
	return err
}

// addMesonTest records a line of Meson's log.
func (in *invocation) addMesonTest(line []byte) error {
	var test struct{ Name, Result, Stdout, Stderr string }
	if err := json.Unmarshal(line, &test); err != nil {
		return err
	}
	status := Failed
	switch test.Result {
	case "OK":
		status = Passed
	case "SKIP", "EXPECTEDFAIL", "IGNORED":
		status = Skipped
	case "INTERRUPT":
		in.problemf(Incomplete, "meson test was stopped before its end")
	}
	// The log is in the order in which the tests have ended, so a number for an equal name would not be stable.
	output := test.Result + "\n" + test.Stdout + test.Stderr
	in.addRun(Test{Name: test.Name, Status: status, Message: lastLine(output), Output: output})
	return nil
}

const maxMesonLogs = 100

// mesonConsole collects the paths of Meson's logs from a gate's output.
type mesonConsole struct{ logs []string }

func (c *mesonConsole) see(line string) {
	if log, ok := strings.CutPrefix(line, "Full log written to "); ok && len(c.logs) < maxMesonLogs {
		c.logs = append(c.logs, strings.TrimSuffix(log, ".txt")+".json")
	}
}

func findMeson(r *reader, c *console, recorded []*invocation) (found []*invocation, _ error) {
	if len(recorded) > 0 {
		return nil, nil
	}
	for _, log := range slices.Compact(c.meson.logs) {
		name := r.clean(log)
		if !r.isFresh(name) {
			continue
		}
		in := r.newInvocation()
		parse := func(input io.Reader) error { return r.eachLine(input, in.addMesonTest) }
		if err := r.read(r.tree, name, parse); err != nil {
			return nil, unreadable(name, err)
		}
		found = append(found, in)
	}
	return found, nil
}
