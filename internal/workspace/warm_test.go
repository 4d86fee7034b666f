package workspace_test

import (
	"testing"

	"pawl/internal/testenv"
	"pawl/internal/workspace"
	"pawl/internal/workspace/workspacetest"
)

// buildBase has the gates run a script on the base of a project that has the build directory `target`.
func buildBase(t *testing.T, script string) (*workspacetest.Fixture, *workspace.Lease) {
	t.Helper()
	f := workspacetest.New(t, files{"Cargo.toml": "a", "code": "a"})
	lease := f.Lease()
	testenv.Must(t, lease.Check.Prepare(t.Context(), f.Spec.Base.Commit))
	if !succeeds(t, lease.Check, `mkdir -p target "$GOCACHE" && `+script) {
		t.Fatal("the gate failed")
	}
	return f, lease
}

// startAgent opens the agent's workspace as a task does.
func startAgent(t *testing.T, f *workspacetest.Fixture, lease *workspace.Lease) *workspace.Workspace {
	t.Helper()
	testenv.Must(t, lease.Work.Restore(t.Context(), f.Spec.Base.Commit))
	lease.WarmCaches(t.Context(), lease.Work)
	return lease.Work
}

func TestTheAgentGetsACopyOfTheGatesCaches(t *testing.T) {
	t.Parallel()
	f, lease := buildBase(t, `echo gate | tee target/new "$GOCACHE/entry" && touch -t 202001010000 target/old`)
	w := startAgent(t, f, lease)
	for what, script := range map[string]string{
		"has both caches":              `grep gate target/new && grep gate "$GOCACHE/entry"`,
		"has the order of their files": `test target/old -ot target/new`,
		"rebuilds its own source":      `test target/new -ot code`,
	} {
		if !succeeds(t, w, script) {
			t.Errorf("it is not true that the agent %s", what)
		}
	}
	if saved, err := w.Checkpoint(t.Context(), "step"); err != nil || len(saved.Changed) > 0 {
		t.Errorf("the copy counts as a change: %v, %v", saved.Changed, err)
	}

	if !succeeds(t, w, `echo agent | tee target/new "$GOCACHE/entry"`) {
		t.Fatal("the agent cannot write to its caches")
	}
	if !succeeds(t, lease.Check, `grep gate target/new && grep gate "$GOCACHE/entry"`) {
		t.Error("the agent has changed the gates' caches")
	}
	if !succeeds(t, startAgent(t, f, lease), `grep agent target/new && grep agent "$GOCACHE/entry"`) {
		t.Error("a warm cache was replaced")
	}
}

func TestCachesThatHaveSeenAChangeAreNotCopied(t *testing.T) {
	t.Parallel()
	f, first := buildBase(t, "true")
	testenv.Must(t, first.Check.Prepare(t.Context(), f.Commit(files{"code": "another run's"})))
	if !succeeds(t, first.Check, `cp code target && cp code "$GOCACHE"`) {
		t.Fatal("the gate failed")
	}
	first.Release()
	if succeeds(t, startAgent(t, f, f.Lease()), `test -e target/code -o -e "$GOCACHE/code"`) {
		t.Error("the agent has what was built from another run's change")
	}
}

func TestCachesAreCopiedAgainOnceTheyHaveBeenEmptied(t *testing.T) {
	t.Parallel()
	f, first := buildBase(t, "true")
	testenv.Must(t, first.Check.Prepare(t.Context(), f.Commit(files{"code": "private"})))
	if !succeeds(t, first.Check, `cp code target/private`) {
		t.Fatal("the gate failed")
	}
	first.KeepPrivate()
	first.Release()

	second := f.Lease()
	testenv.Must(t, second.Check.Prepare(t.Context(), f.Spec.Base.Commit))
	if !succeeds(t, second.Check, `mkdir -p target && cp code target/public`) {
		t.Fatal("the gate failed")
	}
	if !succeeds(t, startAgent(t, f, second), `test -e target/public -a ! -e target/private`) {
		t.Error("the agent does not have exactly what was built from the base")
	}
}

func TestSomeBuildDirectoriesAreNotCopied(t *testing.T) {
	t.Parallel()
	outside := testenv.Dir(t, files{"file": "private"})
	for name, script := range map[string]string{
		"one that is tied to its checkout": `echo "SOURCE_DIR=$PWD" > target/file`,
		"a link out of the checkout":       "rmdir target && ln -s '" + outside + "' target",
		"one with a named pipe":            "touch target/file && mkfifo target/pipe",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, lease := buildBase(t, script)
			if succeeds(t, startAgent(t, f, lease), "test -e target/file") {
				t.Error("it was copied")
			}
		})
	}
}
