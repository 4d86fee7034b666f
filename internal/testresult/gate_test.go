package testresult

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/text"
)

// project is a checkout in which tests run gates.
type project struct {
	tb            testing.TB
	tree, scratch string
	// env is added to the environment of each gate.
	env []string
}

// newProject returns a checkout with the files. It skips the test if one of the programs is missing.
func newProject(tb testing.TB, files map[string]string, programs ...string) *project {
	tb.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			testenv.Missing(tb, err)
		}
	}
	home := tb.TempDir()
	return &project{
		tb: tb, tree: testenv.Dir(tb, files), scratch: filepath.Join(home, "it's scratch"),
		env: []string{"GRADLE_USER_HOME=" + filepath.Join(home, "gradle"), "PYTHONDONTWRITEBYTECODE=1"},
	}
}

func (p *project) write(name, content string) {
	p.tb.Helper()
	path := filepath.Join(p.tree, name)
	testenv.Must(p.tb, os.MkdirAll(filepath.Dir(path), 0o700))
	testenv.Must(p.tb, os.WriteFile(path, []byte(content), 0o700))
}

// outcome is how a gate ended.
type outcome struct {
	tb     testing.TB
	report *Report
	err    error
	code   int
	output string
}

// run records a command.
func (p *project) run(command string) outcome { return p.record(run.Gate{Run: command}, false) }

// tolerate records a command with [Config.Tolerate].
func (p *project) tolerate(command string) outcome { return p.record(run.Gate{Run: command}, true) }

func (p *project) record(gate run.Gate, tolerate bool) outcome {
	p.tb.Helper()
	recording, result := p.start(gate, tolerate)
	result.report, result.err = recording.Finish()
	return result
}

// start runs a gate, and leaves the reading of its results to the caller.
func (p *project) start(gate run.Gate, tolerate bool) (*Recording, outcome) {
	p.tb.Helper()
	recording, err := Begin(Config{Gate: gate, Tree: p.tree, Scratch: p.scratch, Tolerate: tolerate})
	testenv.Must(p.tb, err)
	var output bytes.Buffer
	cmd := p.command(recording.Prelude() + gate.Run)
	cmd.Dir = filepath.Join(p.tree, gate.Dir)
	cmd.Stdout = recording.Output(&output)
	cmd.Stderr = cmd.Stdout
	code := p.wait(cmd)
	return recording, outcome{tb: p.tb, code: code, output: output.String()}
}

// plain runs a command without a recording.
func (p *project) plain(command string) outcome {
	var output bytes.Buffer
	cmd := p.command(command)
	cmd.Stdout, cmd.Stderr = &output, &output
	code := p.wait(cmd)
	return outcome{tb: p.tb, code: code, output: output.String()}
}

func (p *project) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-euc", script)
	cmd.Dir, cmd.Env = p.tree, append(os.Environ(), p.env...)
	return cmd
}

func (p *project) wait(cmd *exec.Cmd) int {
	p.tb.Helper()
	if err := cmd.Run(); cmd.ProcessState == nil {
		p.tb.Fatal(err)
	}
	return cmd.ProcessState.ExitCode()
}

// statuses has the status of each test by its name.
type statuses map[string]Status

// wantTests checks that the report has exactly these tests.
func (o outcome) wantTests(want statuses) outcome {
	o.tb.Helper()
	if o.err != nil || o.report == nil {
		o.tb.Fatalf("Finish() = %v, %v; the gate printed:\n%s", o.report, o.err, o.output)
	}
	got := statuses{}
	for _, test := range o.report.Tests {
		got[test.Name] = test.Status
	}
	sorted := slices.IsSortedFunc(o.report.Tests, func(a, b Test) int { return cmp.Compare(a.Name, b.Name) })
	if !maps.Equal(got, want) || len(got) != len(o.report.Tests) || !sorted {
		o.tb.Errorf("tests = %q\nwant    %q\nproblems: %q; the gate printed:\n%s", got, want, o.report.Problems, o.output)
	}
	return o
}

// wantProblems checks that the report has one problem for each of the parts, which contains that part.
// A problem reads "CAUSE: MESSAGE".
func (o outcome) wantProblems(parts ...string) outcome {
	o.tb.Helper()
	if o.err != nil || o.report == nil {
		o.tb.Fatalf("Finish() = %v, %v; the gate printed:\n%s", o.report, o.err, o.output)
	}
	matches := func(p Problem, part string) bool { return strings.Contains(string(p.Cause)+": "+p.Message, part) }
	if !slices.EqualFunc(o.report.Problems, parts, matches) {
		o.tb.Errorf("problems = %q, want %q; the gate printed:\n%s", o.report.Problems, parts, o.output)
	}
	return o
}

func (o outcome) wantCode(want int) outcome {
	o.tb.Helper()
	if o.code != want {
		o.tb.Errorf("exit code = %d, want %d; the gate printed:\n%s", o.code, want, o.output)
	}
	return o
}

// wantTolerated checks that the gate has exited 0 because its runners have tolerated the failures.
func (o outcome) wantTolerated() outcome {
	o.tb.Helper()
	if o.wantCode(0).wantProblems(); !o.report.Tolerated {
		o.tb.Error("Tolerated = false, want true")
	}
	return o
}

// test returns the result of a test, or the zero result if the report has none.
func (o outcome) test(name string) Test {
	if i := slices.IndexFunc(o.report.Tests, func(t Test) bool { return t.Name == name }); i >= 0 {
		return o.report.Tests[i]
	}
	return Test{}
}

// wantFailure checks the cause of a test's failure, and that a regular expression matches all of its message.
func (o outcome) wantFailure(name string, cause Cause, message string) outcome {
	o.tb.Helper()
	if got := o.test(name); got.Cause != cause || !regexp.MustCompile("^"+message+"$").MatchString(got.Message) {
		o.tb.Errorf("%s failed with %q, %q, want %q, %q", name, got.Cause, got.Message, cause, message)
	}
	return o
}

func (o outcome) wantEarlyExits(want ...string) {
	o.tb.Helper()
	if !slices.Equal(o.report.EarlyExits, want) {
		o.tb.Errorf("early exits = %q, want %q; the gate printed:\n%s", o.report.EarlyExits, want, o.output)
	}
}

// wantOutput checks that a test's own output contains each of the parts.
func (o outcome) wantOutput(name string, parts ...string) outcome {
	o.tb.Helper()
	output := o.test(name).Output
	for _, part := range parts {
		if !strings.Contains(output, part) || strings.Contains(output, os.TempDir()+"/Test") {
			o.tb.Errorf("output of %s = %q, want %q in it and no absolute path", name, output, part)
		}
	}
	return o
}

func (o outcome) wantNothing() {
	o.tb.Helper()
	if o.report != nil || o.err != nil {
		o.tb.Errorf("Finish() = %+v, %v, want nothing; the gate printed:\n%s", o.report, o.err, o.output)
	}
}

func (o outcome) wantUnreadable(parts ...string) {
	o.tb.Helper()
	if _, ok := errors.AsType[*UnreadableError](o.err); !ok || o.report != nil {
		o.tb.Fatalf("Finish() = %+v, %v, want an UnreadableError", o.report, o.err)
	}
	for _, part := range parts {
		if !strings.Contains(o.err.Error(), part) {
			o.tb.Errorf("error = %q, want %q in it", o.err, part)
		}
	}
}

// wantInvisible checks that a recording changes neither a command's exit code nor, apart from numbers, its output.
func (p *project) wantInvisible(command string) outcome {
	p.tb.Helper()
	want, got := p.plain(command), p.run(command)
	// Jest mentions these times only if they are long enough.
	optionalTime := regexp.MustCompile(` \([\d.]+ m?s\)|, estimated \d+ s`)
	words := func(s string) []string {
		return strings.FieldsFunc(optionalTime.ReplaceAllString(s, ""), func(r rune) bool { return r >= '0' && r <= '9' })
	}
	if got.code != want.code || !slices.Equal(words(got.output), words(want.output)) {
		p.tb.Errorf("%s exited %d with:\n%s\nwant %d with:\n%s", command, got.code, got.output, want.code, want.output)
	}
	return got
}

// installed returns a directory in which a script has installed packages from this machine's registries. The directory
// is kept, in the source tree's cache, for as long as the script stays the same.
func installed(tb testing.TB, script string) string {
	tb.Helper()
	dir := filepath.Join(testenv.Root(tb), ".cache", "testresult", text.Digest(script))
	if _, err := os.Stat(filepath.Join(dir, "installed")); err == nil {
		return dir
	}
	testenv.Must(tb, disk.ResetDirs(dir))
	cmd := exec.Command("sh", "-ec", script+"\n: >installed")
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		testenv.Missing(tb, fmt.Errorf("%s: %w\n%s", script, err, output))
	}
	return dir
}
