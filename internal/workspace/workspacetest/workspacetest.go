// Package workspacetest gives tests real workspaces, on a real repository and in a real sandbox.
package workspacetest

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

var chooseSandbox = sync.OnceValues(func() (*sandbox.Sandbox, error) {
	return sandbox.Choose(context.Background(), sandbox.Auto, os.Getenv("PATH"))
})

// Fixture is a repository with one commit, and all that is needed to lease workspaces for it.
type Fixture struct {
	Config workspace.Config
	// Spec has the commit as its base. A test may change it before it calls Lease.
	Spec run.Spec
	// Setups counts the setup commands that have been started.
	Setups int

	tb   testing.TB
	repo *git.Repo
}

// New commits the given files to a new repository.
func New(tb testing.TB, files map[string]string) *Fixture {
	tb.Helper()
	box, err := chooseSandbox()
	if err != nil {
		testenv.Missing(tb, err)
	}
	ctx := tb.Context()
	repo, err := git.Open(ctx, testenv.Repo(tb, files), testenv.Env())
	testenv.Must(tb, err)
	start, err := repo.Head(ctx)
	testenv.Must(tb, err)
	state := testenv.Dir(tb, nil)
	store := git.OpenStore(filepath.Join(state, "store"))
	testenv.Must(tb, store.Import(ctx, repo, start.Commit))

	f := &Fixture{Spec: run.Spec{Base: start.Base}, tb: tb, repo: repo}
	f.Config = workspace.Config{
		Dir:     filepath.Join(state, "workspaces"),
		Store:   store,
		Sandbox: box,
		Machine: toolchain.InspectMachine(toolchain.Env{"HOME": tb.TempDir(), "PATH": os.Getenv("PATH")}),
		BeforeSetup: func(context.Context, run.SetupStarted) error {
			f.Setups++
			return nil
		},
	}
	return f
}

// Lease leases workspaces, which are released when the test ends if the test has not done so.
func (f *Fixture) Lease() *workspace.Lease {
	f.tb.Helper()
	lease, _, err := workspace.Acquire(f.tb.Context(), f.Config, f.repo, f.Spec)
	testenv.Must(f.tb, err)
	f.tb.Cleanup(lease.Release)
	return lease
}

// Commit returns a commit that changes some files of the base. Empty content deletes a file.
func (f *Fixture) Commit(files map[string]string) run.Commit {
	f.tb.Helper()
	ctx := f.tb.Context()
	changes := git.Tree{}
	for name, content := range files {
		changes[name] = git.Entry{}
		if content != "" {
			entry, err := f.Config.Store.Write(ctx, []byte(content))
			testenv.Must(f.tb, err)
			changes[name] = entry
		}
	}
	commit, err := f.Config.Store.CommitFiles(ctx, f.Spec.Base.Commit, changes, "A change")
	testenv.Must(f.tb, err)
	return commit
}
