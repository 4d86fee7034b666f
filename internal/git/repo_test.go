package git_test

import (
	"fmt"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// writeManyFiles creates more objects than git leaves loose by default.
const writeManyFiles = "for n in $(seq 150); do echo $n > $n; done"

func TestClonesOfOneOriginShareAKey(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, nil)
	for _, url := range []string{
		"https://me:token@Forge.test/o/r.git",
		"git@forge.test:o/r.git",
		"ssh://git@forge.test/o/r/",
		"https://me:to%ken@forge.test/o/r",
	} {
		testenv.Sh(t, dir, "git config remote.origin.url '"+url+"'")
		if repo, err := git.Open(t.Context(), dir, testenv.Env()); err != nil || repo.Key != "forge.test/o/r" {
			t.Errorf("%s gives %+v, %v", url, repo, err)
		}
	}
}

func TestDeliverWorksAfterTheUserDeletesTheBase(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, map[string]string{"a": "a"})
	f := newFixture(t, dir)
	testenv.Sh(t, dir, `
		git checkout -q --orphan new; git rm -qrf .; git commit -q --allow-empty -m new
		git branch -qD main; git reflog expire --expire=now --all; git gc -q --prune=now`)
	commit := f.step(t, "git log; echo b > b").Commit
	for range 2 { // Delivering is idempotent.
		testenv.Must(t, f.repo.Deliver(t.Context(), f.store, f.base, commit, "pawl/b"))
	}
	if got := testenv.Sh(t, dir, "git fsck --no-dangling; git show pawl/b:a pawl/b:b"); got != "ab" {
		t.Errorf("the branch contains %q", got)
	}
	if err := f.repo.Deliver(t.Context(), f.store, f.base, f.base.Commit, "pawl/b"); err == nil {
		t.Error("an existing branch was moved")
	}
}

func TestPushNeedsTheExpectedTip(t *testing.T) {
	t.Parallel()
	origin := testenv.Repo(t, map[string]string{"a": "1"})
	f := newFixture(t, clone(t, origin))
	ours := f.step(t, "echo 2 > a").Commit
	theirs := run.Commit(testenv.Sh(t, origin,
		"git branch work $(git commit-tree -p HEAD -m theirs HEAD^{tree}); git rev-parse work"))
	for _, expected := range []run.Commit{"", f.base.Commit} {
		if err := f.repo.Push(t.Context(), f.store, f.base, ours, "work", expected); err == nil {
			t.Errorf("a push that expected %q overwrote a maintainer's commit", expected)
		}
	}
	testenv.Must(t, f.repo.Push(t.Context(), f.store, f.base, ours, "work", theirs))
}

func TestDeliverLeavesNoPacks(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, map[string]string{"a": "a"})
	f := newFixture(t, dir)
	for i, script := range []string{"echo b > b", writeManyFiles, "true"} {
		commit := f.step(t, script).Commit
		testenv.Must(t, f.repo.Deliver(t.Context(), f.store, f.base, commit, fmt.Sprint("pawl/", i)))
	}
	if packs := testenv.Sh(t, dir, "git fsck --no-dangling; ls .git/objects/pack"); packs != "" {
		t.Errorf("the deliveries left %s", packs)
	}
}

func TestFetchLeavesNoPacks(t *testing.T) {
	t.Parallel()
	origin := testenv.Repo(t, nil)
	dir := clone(t, origin)
	testenv.Sh(t, origin, writeManyFiles+"; git add -A; git commit -qm many")
	newFixture(t, dir)
	if packs := testenv.Sh(t, dir, "ls .git/objects/pack"); packs != "" {
		t.Errorf("the fetch left %s", packs)
	}
}

func TestManagedCloneIsGarbageCollected(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, nil)
	first := run.Commit(testenv.Sh(t, dir, "git rev-parse HEAD"))
	testenv.Sh(t, dir, `
		git repack -q; git commit -q --allow-empty -m next; git repack -q
		git config gc.autoPackLimit 1`)
	repo, err := git.Open(t.Context(), dir, testenv.Env())
	testenv.Must(t, err)
	testenv.Must(t, repo.ForceCheckout(t.Context(), first))
	if packs := testenv.Sh(t, dir, "ls .git/objects/pack/*.pack | wc -l"); packs != "1" {
		t.Errorf("there are %s packs, want 1", packs)
	}
}
