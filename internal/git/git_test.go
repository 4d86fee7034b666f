package git_test

import (
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// fixture is a checkout of a repository's mainline, in a new store.
type fixture struct {
	*git.Checkout
	repo  *git.Repo
	store *git.Store
	base  run.Base
}

func newFixture(t *testing.T, repoDir string, preserved ...string) fixture {
	t.Helper()
	// Open must ignore GIT_DIR, which is set when Pawl runs from a git hook.
	repo, err := git.Open(t.Context(), repoDir, append(testenv.Env(), "GIT_DIR=/nowhere"))
	testenv.Must(t, err)
	start, err := repo.Mainline(t.Context(), "")
	testenv.Must(t, err)
	state := testenv.Dir(t, nil)
	store := git.OpenStore(state + "/store")
	testenv.Must(t, store.Import(t.Context(), repo, start.Commit))
	checkout := store.Checkout(state+"/tree", state+"/git")
	checkout.User = repo
	testenv.Must(t, checkout.Reset(t.Context(), start.Commit, preserved))
	return fixture{Checkout: checkout, repo: repo, store: store, base: start.Base}
}

// step runs a script in the checkout, and makes a checkpoint.
func (f fixture) step(t *testing.T, script string) git.Checkpoint {
	t.Helper()
	testenv.Sh(t, f.Dir, script)
	checkpoint, err := f.Checkpoint(t.Context(), f.base.Commit, "step", false)
	testenv.Must(t, err)
	return checkpoint
}

// importHead runs a script in the user's repository, and imports the resulting HEAD into the store.
func (f fixture) importHead(t *testing.T, script string) run.Commit {
	t.Helper()
	head := run.Commit(testenv.Sh(t, f.repo.Root, script+"; git rev-parse HEAD"))
	testenv.Must(t, f.store.Import(t.Context(), f.repo, head))
	return head
}

// clone returns the directory of a new clone. args must include the repository to clone.
func clone(t *testing.T, args string) string {
	t.Helper()
	dir := testenv.Dir(t, nil)
	testenv.Sh(t, dir, "git clone -q "+args+" .")
	return dir
}

func keepAllRuns(run.ID) bool { return true }
