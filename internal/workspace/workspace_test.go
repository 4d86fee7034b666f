package workspace_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
	"pawl/internal/workspace"
	"pawl/internal/workspace/workspacetest"
)

type files = map[string]string

// succeeds runs a script in a workspace, and reports whether it exits 0.
func succeeds(t *testing.T, w *workspace.Workspace, script string) bool {
	t.Helper()
	exit, err := w.Run(t.Context(), sandbox.Command{Script: script, Timeout: time.Minute})
	testenv.Must(t, err)
	return exit.OK()
}

func TestSetupRunsOnlyWhenItsInputsOrOutputsChange(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"requirements.txt": "one", "code": "a"})
	f.Spec.Setup.Run = "mkdir deps && cp requirements.txt deps/list"
	w := f.Lease().Check
	prepare := func(step string, commit run.Commit, setups int, installed string) {
		t.Helper()
		testenv.Must(t, w.Prepare(t.Context(), commit))
		got, err := os.ReadFile(w.Dir + "/deps/list")
		if f.Setups != setups || string(got) != installed {
			t.Errorf("%s: %d setups have installed %q (%v), want %d and %q", step, f.Setups, got, err, setups, installed)
		}
	}
	prepare("the base", f.Spec.Base.Commit, 1, "one")
	prepare("a change to the code", f.Commit(files{"code": "b"}), 1, "one")
	if !succeeds(t, w, "echo tampered > deps/list") {
		t.Fatal("a command cannot write to the checkout")
	}
	prepare("a change to what was installed", f.Spec.Base.Commit, 2, "one")
	prepare("a change to a manifest", f.Commit(files{"requirements.txt": "two"}), 3, "two")
}

func TestTheNextRunKeepsOnlyWhatSetupLeftAtHome(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"code": "a"})
	f.Spec.Setup.Run = "mkdir ~/.cache && touch ~/.cache/from-setup"
	first := f.Lease()
	testenv.Must(t, first.Work.Prepare(t.Context(), f.Spec.Base.Commit))
	if !succeeds(t, first.Work, "touch ~/.cache/from-agent && chmod 0 ~/.cache") {
		t.Fatal("a command cannot write to its home directory")
	}
	first.Release()

	w := f.Lease().Work
	testenv.Must(t, w.Prepare(t.Context(), f.Spec.Base.Commit))
	if got := testenv.Sh(t, w.Home(), "ls .cache"); got != "from-setup" || f.Setups != 1 {
		t.Errorf("after %d setups, ~/.cache holds %q", f.Setups, got)
	}
}

func TestBuildCachesStayOnlyIfTheNextRunMayReadTheirSource(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		during func(*workspacetest.Fixture, *workspace.Lease)
		kept   bool
	}{
		"the same access": {func(*workspacetest.Fixture, *workspace.Lease) {}, true},
		"a credential":    {func(_ *workspacetest.Fixture, l *workspace.Lease) { l.KeepPrivate() }, false},
		"a smaller grant": {func(f *workspacetest.Fixture, _ *workspace.Lease) { f.Config.Grant.Carry = nil }, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := workspacetest.New(t, files{"code": "a"})
			f.Config.Grant.Carry = files{".env": "private"}
			first := f.Lease()
			testenv.Must(t, first.Work.Reset(t.Context(), f.Spec.Base.Commit))
			if !succeeds(t, first.Work, `mkdir "$GOCACHE" && cp .env "$GOCACHE"`) {
				t.Fatal("a command cannot write to its build cache")
			}
			c.during(f, first)
			first.Release()
			if _, err := os.Stat(first.Work.Dir + "/.env"); err == nil {
				t.Error("a carried file stays after the run")
			}

			w := f.Lease().Work
			testenv.Must(t, w.Reset(t.Context(), f.Spec.Base.Commit))
			if got := succeeds(t, w, `test -e "$GOCACHE/.env"`); got != c.kept {
				t.Errorf("the cache is kept: %t", got)
			}
		})
	}
}

func TestFreezeDeniesWrites(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"code": "a"})
	w := f.Lease().Read
	testenv.Must(t, w.Reset(t.Context(), f.Spec.Base.Commit))
	w.Freeze()
	if !succeeds(t, w, "cat code") || succeeds(t, w, "echo b > code") {
		t.Error("a frozen checkout is not readable, or is writable")
	}
}

func TestSidecarsStartAgainAfterAReset(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"start.sh": "touch ~/up; sleep 60"})
	f.Spec.Sidecars = []run.Sidecar{{Name: "db", Run: "sh start.sh", Ready: "test -e ~/up", Timeout: time.Minute}}
	w := f.Lease().Check
	for range 2 {
		testenv.Must(t, w.Reset(t.Context(), f.Spec.Base.Commit))
		if !succeeds(t, w, "test -e ~/up") {
			t.Fatal("a command runs without the sidecar")
		}
	}

	testenv.Must(t, w.Reset(t.Context(), f.Commit(files{"start.sh": "echo broken"})))
	failed, ok := errors.AsType[*workspace.SetupError](w.StartSidecars(t.Context()))
	if !ok || !strings.Contains(failed.Output, "broken") {
		t.Errorf("a sidecar that ends gives %v", failed)
	}
}

func TestAnExternalAgentsFilesAreTakenBack(t *testing.T) {
	t.Parallel()
	f := workspacetest.New(t, files{"code": "a"})
	w := f.Lease().Work
	testenv.Must(t, w.Reset(t.Context(), f.Spec.Base.Commit))
	_, err := w.BeginExternal(t.Context(), workspace.ExternalAccess{Files: files{".agent/login": "old"}})
	testenv.Must(t, err)
	if !succeeds(t, w, "grep -q old ~/.agent/login && printf new > ~/.agent/login") {
		t.Fatal("the agent does not have its file")
	}
	got, err := w.EndExternal([]string{".agent/login"})
	if err != nil || got[".agent/login"] != "new" || succeeds(t, w, "test -e ~/.agent/login") {
		t.Errorf("got %q, %v, or the file is still there", got, err)
	}
}

func TestDiscardKeepsTheDownloadsWhileAWorkspaceRemains(t *testing.T) {
	t.Parallel()
	dir := testenv.Dir(t, files{"0/lease.lock": "", "1/lease.lock": "", "packages/a": "", "private-packages/a": ""})
	testenv.Sh(t, dir, "mkdir results")
	testenv.Sh(t, dir, "touch -t 200001010000 1/lease.lock")
	testenv.Must(t, workspace.Discard(dir, time.Now().Add(-time.Hour)))
	if got := testenv.Sh(t, dir, "echo *"); got != "0 packages private-packages results" {
		t.Errorf("after discarding the old workspaces, there is %q", got)
	}
	testenv.Must(t, workspace.Discard(dir, time.Now().Add(time.Hour)))
	if got := testenv.Sh(t, dir, "ls"); got != "" {
		t.Errorf("after discarding all workspaces, there is %q", got)
	}
}
