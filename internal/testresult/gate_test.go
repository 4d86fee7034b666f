package testresult

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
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
	return &project{tb: tb, tree: testenv.Dir(tb, files), scratch: filepath.Join(tb.TempDir(), "it's scratch")}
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
func (o outcome) wantProblems(parts ...string) outcome {
	o.tb.Helper()
	if o.err != nil || o.report == nil {
		o.tb.Fatalf("Finish() = %v, %v; the gate printed:\n%s", o.report, o.err, o.output)
	}
	if !slices.EqualFunc(o.report.Problems, parts, strings.Contains) {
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

// wantOutput checks that a test's own output contains each of the parts.
func (o outcome) wantOutput(name string, parts ...string) outcome {
	o.tb.Helper()
	var output string
	if i := slices.IndexFunc(o.report.Tests, func(t Test) bool { return t.Name == name }); i >= 0 {
		output = o.report.Tests[i].Output
	}
	for _, part := range parts {
		if !strings.Contains(output, part) || strings.Contains(output, os.TempDir()+"/Test") {
			o.tb.Errorf("output of %s = %q, want %q in it and no absolute path", name, output, part)
		}
	}
	return o
}

func (o outcome) wantNothing() outcome {
	o.tb.Helper()
	if o.report != nil || o.err != nil {
		o.tb.Errorf("Finish() = %+v, %v, want nothing; the gate printed:\n%s", o.report, o.err, o.output)
	}
	return o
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
	words := func(s string) []string {
		return strings.FieldsFunc(s, func(r rune) bool { return r >= '0' && r <= '9' })
	}
	if got.code != want.code || !slices.Equal(words(got.output), words(want.output)) {
		p.tb.Errorf("%s exited %d with:\n%s\nwant %d with:\n%s", command, got.code, got.output, want.code, want.output)
	}
	return got
}
