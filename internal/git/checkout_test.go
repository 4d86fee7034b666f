package git_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

type fixture struct {
	*git.Checkout
	repo  *git.Repo
	store *git.Store
	base  run.Base
}

func checkOut(t *testing.T, dir string, own ...string) fixture {
	t.Helper()
	repo, err := git.Open(t.Context(), dir, append(testenv.Env(), "GIT_DIR=/nowhere"))
	testenv.Must(t, err)
	start, err := repo.Mainline(t.Context(), "")
	testenv.Must(t, err)
	state := testenv.Dir(t, nil)
	store := git.OpenStore(state + "/store")
	testenv.Must(t, store.Import(t.Context(), repo, start.Commit))
	checkout := store.Checkout(state+"/tree", state+"/git")
	testenv.Must(t, checkout.Reset(t.Context(), start.Commit, own))
	return fixture{checkout, repo, store, start.Base}
}

func (f fixture) save(t *testing.T, script string) git.Checkpoint {
	t.Helper()
	testenv.Sh(t, f.Dir, script)
	saved, err := f.Checkpoint(t.Context(), f.base.Commit, "step", false)
	testenv.Must(t, err)
	return saved
}

const listing = `find . -path ./.git -prune -o -printf '%p %y %m %l\n' | sort; find . -path ./.git -prune -o -type f -print | sort | xargs cat`

func TestResetLeavesExactlyTheCommit(t *testing.T) {
	f := checkOut(t, testenv.Repo(t, map[string]string{"a": "a", "b": "b", "dir/c": "c", "other/d": "d", "locked/e": "e", ".gitignore": "*.log"}), "deps/kept")
	testenv.Sh(t, f.Dir, "mkdir -p deps/kept; echo kept > deps/kept/x")
	want := testenv.Sh(t, f.Dir, listing)
	outside := testenv.Dir(t, map[string]string{"d": "outside"})

	saved := f.save(t, `rm a; mkdir a; echo x > a/x; echo B > b; rm -r other; ln -s `+outside+` other; echo x > deps/stray; echo x >> deps/kept/y; rm deps/kept/y`)
	if got := strings.Join(slices.Sorted(slices.Values(saved.Changed)), " "); got != "a a/x b deps/stray other other/d" {
		t.Errorf("changed: %s", got)
	}
	testenv.Sh(t, f.Dir, "mkfifo .gitattributes; git init -q dir; echo x > x.log; mkdir -p ro/in; chmod 500 ro; chmod 0 locked")
	testenv.Must(t, f.Reset(t.Context(), f.base.Commit, []string{"deps/kept"}))

	if got := testenv.Sh(t, f.Dir, listing); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := testenv.Sh(t, outside, "cat *"); got != "outside" {
		t.Errorf("the reset went through a link, and left %q", got)
	}
}

func TestNothingThatTheAgentPlantsIsRun(t *testing.T) {
	f := checkOut(t, testenv.Repo(t, map[string]string{"a": "a"}))
	mark := testenv.Dir(t, nil) + "/ran"
	saved := f.save(t, `
		plant() { git config filter.x.clean "touch `+mark+`; cat"; git config core.fsmonitor "touch `+mark+`"; echo '* filter=x text ident' > .gitattributes; }
		git init -q nested; (cd nested; echo a > a; git add a; git commit -qm a; plant; echo b > a)
		plant; printf 'one\r\n$Id: kept $\n' > a`)
	if _, err := os.Stat(mark); err == nil {
		t.Error("a planted command ran")
	}
	tree, err := f.store.Tree(t.Context(), saved.Commit)
	testenv.Must(t, err)
	if got, err := f.store.Read(t.Context(), tree["a"]); string(got) != "one\r\n$Id: kept $\n" || err != nil {
		t.Errorf("the bytes were stored as %q, %v", got, err)
	}
}

func TestACheckoutOutlivesTheUsersObjects(t *testing.T) {
	dir := testenv.Repo(t, map[string]string{"a": "a"})
	f := checkOut(t, dir)
	testenv.Sh(t, dir, "git checkout -q --orphan new; git rm -qrf .; git commit -q --allow-empty -m new; git branch -qD main; git reflog expire --expire=now --all; git gc -q --prune=now")
	commit := f.save(t, "git log; echo b > b").Commit
	for range 2 {
		testenv.Must(t, f.repo.Deliver(t.Context(), f.store, f.base, commit, "pawl/b"))
	}
	if got := testenv.Sh(t, dir, "git fsck --no-dangling; git show pawl/b:a pawl/b:b"); got != "ab" {
		t.Errorf("the branch holds %q", got)
	}
	if err := f.repo.Deliver(t.Context(), f.store, f.base, f.base.Commit, "pawl/b"); err == nil {
		t.Error("a branch that exists was moved")
	}
}

func TestAPartialSparseCloneIsCheckedOutWhole(t *testing.T) {
	origin := testenv.Repo(t, map[string]string{"a": "old", "dir/b": "b"})
	testenv.Sh(t, origin, "printf a > a; git commit -qam second; git config uploadpack.allowFilter true")
	dir := testenv.Dir(t, nil)
	testenv.Sh(t, dir, "git clone -q --filter=blob:none --sparse file://"+origin+" .")
	f := checkOut(t, dir)
	testenv.Must(t, f.store.Keep(t.Context(), "run", run.MainTask, 0, f.save(t, "echo c > c").Commit))
	testenv.Must(t, f.store.Compact(t.Context(), func(run.ID) bool { return true }))
	testenv.Must(t, f.repo.Deliver(t.Context(), f.store, f.base, f.Head(), "pawl/c"))
	if got := testenv.Sh(t, f.Dir, "cat a dir/b"); got != "ab" {
		t.Errorf("the files hold %q", got)
	}
}

func TestClonesOfOneOriginShareAKey(t *testing.T) {
	dir := testenv.Repo(t, nil)
	for _, address := range []string{"https://me:token@Forge.test/o/r.git", "git@forge.test:o/r.git", "ssh://git@forge.test/o/r/", "https://me:to%ken@forge.test/o/r"} {
		testenv.Sh(t, dir, "git config remote.origin.url '"+address+"'")
		if repo, err := git.Open(t.Context(), dir, testenv.Env()); err != nil || repo.Key != "forge.test/o/r" {
			t.Errorf("%s gives %+v, %v", address, repo, err)
		}
	}
}

func TestAPushNeedsItsLease(t *testing.T) {
	origin, clone := testenv.Repo(t, map[string]string{"a": "1"}), testenv.Dir(t, nil)
	testenv.Sh(t, clone, "git clone -q "+origin+" .")
	f := checkOut(t, clone)
	ours := f.save(t, "echo 2 > a").Commit
	theirs := run.Commit(testenv.Sh(t, origin, "git branch work $(git commit-tree -p HEAD -m theirs HEAD^{tree}); git rev-parse work"))
	for _, lease := range []run.Commit{"", f.base.Commit} {
		if err := f.repo.Push(t.Context(), f.store, f.base, ours, "work", lease); err == nil {
			t.Errorf("with the lease %q, a person's commit was overwritten", lease)
		}
	}
	testenv.Must(t, f.repo.Push(t.Context(), f.store, f.base, ours, "work", theirs))
}

func TestAChangeIsSeenAfterStepsThatChangedNothing(t *testing.T) {
	f := checkOut(t, testenv.Repo(t, map[string]string{"a": "a", "dir/b": "b"}))
	for script, want := range map[string]string{
		"echo -n A > a; touch -d 2001-01-01 a": "a", "chmod +x dir/b": "dir/b", "rm dir/b": "dir/b", "mkdir new; touch new/c": "new/c", "mv dir moved": "dir/b moved/b",
	} {
		testenv.Must(t, f.Reset(t.Context(), f.base.Commit, nil))
		for range 2 {
			if saved := f.save(t, "sleep 0.02"); saved.Changed != nil {
				t.Fatalf("changed: %s", saved.Changed)
			}
		}
		if got := strings.Join(f.save(t, script+"; sleep 0.02").Changed, " "); got != want {
			t.Errorf("after %s, changed: %s", script, got)
		}
	}
}
