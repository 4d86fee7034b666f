package verify_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/verify"
	"pawl/internal/workspace/workspacetest"
)

type files = map[string]string

func newVerifier(f *workspacetest.Fixture, commands ...string) verify.Verifier {
	v := verify.Verifier{Store: f.Config.Store, Workspace: f.Lease().Check, Base: f.Spec.Base.Commit}
	for _, command := range commands {
		v.Gates = append(v.Gates, run.Gate{Name: command, Run: command, Timeout: time.Minute})
	}
	return v
}

func TestOnBaseTellsGreenFromRedAndFlaky(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"a": "a"})
	results, err := newVerifier(f, "true", "false", "test -e ~/ran || { touch ~/ran; false; }").OnBase(t.Context())
	testenv.Must(t, err)
	for i, want := range []run.GateStatus{run.Green, run.Red, run.Flaky} {
		if got := results[i]; got.Base != want || got.Passed != (want != run.Red) {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestOnBaseRejectsAGateWithAMissingProgram(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"a": "a"})
	_, err := newVerifier(f, "false && no-such-program").OnBase(t.Context())
	if err == nil || !strings.Contains(err.Error(), "needs no-such-program") {
		t.Errorf("got %v", err)
	}
}

func TestAChangeMustPassTheBasesTests(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"answer": "41", "check.sh": "grep -q 42 answer"})
	v := newVerifier(f, "sh check.sh")
	base := []run.GateResult{{Base: run.Red}}

	fixed, err := v.OnChange(t.Context(), f.Commit(files{"answer": "42"}), base)
	if err != nil || !verify.Passed(fixed.Gates) {
		t.Errorf("a fix gives %+v, %v", fixed, err)
	}
	weakened, err := v.OnChange(t.Context(), f.Commit(files{"check.sh": "true"}), base)
	if err != nil || verify.Passed(weakened.Gates) || !weakened.Gates[0].BaseTests {
		t.Errorf("a weakened test gives %+v, %v", weakened, err)
	}
}

func TestEditedTests(t *testing.T) {
	t.Parallel()
	const rust = "fn a() {}\n#[cfg(test)]\nmod tests {\n}\n"
	f := workspacetest.New(t, files{"a_test.go": "a", "package.json": `{"scripts":{"test":"jest"}}`, "src/a.rs": rust})
	v := verify.Verifier{Store: f.Config.Store, Base: f.Spec.Base.Commit}
	for name, c := range map[string]struct {
		change files
		want   []string
	}{
		"a new test":         {change: files{"b_test.go": "b"}},
		"an edited test":     {files{"a_test.go": "b"}, []string{"a_test.go"}},
		"new test settings":  {files{"conftest.py": "b"}, []string{"conftest.py"}},
		"a new dependency":   {change: files{"package.json": `{"scripts":{"test":"jest"},"dependencies":{}}`}},
		"an edited script":   {files{"package.json": `{"scripts":{"test":"true"}}`}, []string{"package.json"}},
		"a deleted manifest": {change: files{"package.json": ""}},
		"a moved module":     {change: files{"src/a.rs": "", "src/a/mod.rs": rust}},
		"a module that loses its tests as it moves": {
			files{"src/a.rs": "", "src/a/mod.rs": "fn a() {}\n"}, []string{"src/a/mod.rs"},
		},
	} {
		got, err := v.EditedTests(t.Context(), f.Commit(c.change))
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}
