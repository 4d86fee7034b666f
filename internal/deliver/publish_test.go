package deliver

import (
	"context"
	"errors"
	"testing"
	"time"

	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestALostRunMakesNoLocalBranch(t *testing.T) {
	ctx, dir := t.Context(), testenv.Repo(t, map[string]string{"a": "a"})
	base := run.Commit(testenv.Sh(t, dir, "git rev-parse HEAD"))
	commit := run.Commit(testenv.Sh(t, dir, "echo b > a; git commit -qam b; git rev-parse HEAD"))
	repo, err := git.Open(ctx, dir, testenv.Env())
	testenv.Must(t, err)
	config := Config{Repo: repo, Store: git.OpenStore(testenv.Dir(t, nil) + "/store"), Ledger: testenv.Ledger(t, time.Now)}
	testenv.Must(t, config.Store.Import(ctx, repo, commit))

	for _, c := range []struct {
		held     error
		branches string
	}{{ledger.ErrFenced, ""}, {nil, "pawl/b"}} {
		config.CheckOwnership = func(context.Context) error { return c.held }
		_, err := New(config).Branch(ctx, Change{Base: run.Base{Commit: base}, Commit: commit, Branch: "pawl/b"})
		if got := testenv.Sh(t, dir, "git branch --list 'pawl/*'"); got != c.branches || !errors.Is(err, c.held) {
			t.Errorf("with %v: got the branches %q, and %v", c.held, got, err)
		}
	}
}

func TestARefusedPullIsMadeGoodOnlyByTheRunsOwn(t *testing.T) {
	site, dir := forgetest.GitHub(t), testenv.Repo(t, map[string]string{"a": "a"})
	push := "git push -q " + site.RemoteWithToken() + " HEAD~:refs/heads/main HEAD:refs/heads/pawl/b"
	commit := run.Commit(testenv.Sh(t, dir, "echo b > a; git commit -qam b; "+push+"; git rev-parse HEAD"))
	pull := forge.Pull{
		Issue:  forge.Issue{Title: "B", Body: Marker{Kind: MarkerPull, Run: "first"}.String()},
		Branch: "pawl/b",
		Target: "main",
	}
	twin, err := site.Adapter(t).CreatePull(t.Context(), pull)
	testenv.Must(t, err)

	for name, c := range map[string]struct {
		me     string
		run    run.ID
		commit run.Commit
		want   int
	}{
		"its own":           {forgetest.Bot, "first", commit, twin.Number},
		"a copied mark":     {forgetest.Dev, "first", commit, 0},
		"another run's":     {forgetest.Bot, "second", commit, 0},
		"at another commit": {forgetest.Bot, "first", "0123", 0},
	} {
		p := New(Config{Forge: site.Adapter(t)})
		p.Discussion.login = c.me
		got, err := p.create(t.Context(), "main", run.Proposal{Branch: pull.Branch, Run: c.run, Commit: c.commit}, pull)
		if got.Number != c.want || (err == nil) != (c.want != 0) {
			t.Errorf("%s: got number %d, and %v", name, got.Number, err)
		}
	}
}
