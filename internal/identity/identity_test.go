package identity_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"pawl/internal/git"
	"pawl/internal/identity"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// These are fragments of shell scripts.
const (
	// defineNew defines "new DIR MESSAGE", which creates a repository with one commit.
	defineNew = `new() { git init -q -b main $1; git -C $1 commit -q --allow-empty -m "$2"; }; `
	// rewrite replaces all of the history of the repository a.
	rewrite = `git -C a commit -q --amend --allow-empty -m "$(date +%N)"
		git -C a reflog expire --expire=now --all; git -C a gc -q --prune=now`
	// setOrigin is followed by the name of a repository on a forge.
	setOrigin = `git -C a config remote.origin.url https://forge.test/o/`
	commit    = `git -C a commit -q --allow-empty -m next`
)

// step is a script, and the directory that must then have the original key.
// If dir starts with "!", the directory must have a different key.
type step struct{ script, dir string }

// fixture is a directory of repositories, with a registry.
type fixture struct {
	t        *testing.T
	dir      string
	registry identity.Registry
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	dir := testenv.Dir(t, nil)
	return fixture{t: t, dir: dir, registry: identity.Registry{File: filepath.Join(dir, "registry"), Runs: ledgerWith()}}
}

func ledgerWith(runs ...run.Run) func(context.Context) ([]run.Run, error) {
	return func(context.Context) ([]run.Run, error) { return runs, nil }
}

func (f fixture) sh(script string) string {
	f.t.Helper()
	return testenv.Sh(f.t, f.dir, defineNew+script)
}

func (f fixture) key(name string) string {
	f.t.Helper()
	repo, err := git.Open(f.t.Context(), filepath.Join(f.dir, name), testenv.Env())
	testenv.Must(f.t, err)
	key, err := f.registry.Key(f.t.Context(), repo)
	testenv.Must(f.t, err)
	return key
}

// check runs a step, and compares the resulting key with the original key.
func (f fixture) check(s step, original string) {
	f.t.Helper()
	f.sh(s.script)
	name, wantDifferent := strings.CutPrefix(s.dir, "!")
	got := f.key(name)
	if (got != original) != wantDifferent {
		f.t.Fatalf("after %q, %s has the key %s, and the original key is %s", s.script, name, got, original)
	}
	if again := f.key(name); again != got {
		f.t.Fatalf("after %q, the key of %s changed from %s to %s", s.script, name, got, again)
	}
}

func TestKeyFollowsOnlyItsRepository(t *testing.T) {
	t.Parallel()
	for name, steps := range map[string][]step{
		"moved twice, and back":     {{"mv a b", "b"}, {"mv b c", "c"}, {"mv c a", "a"}},
		"through a link":            {{"ln -s a b", "b"}},
		"moved, with a link left":   {{"mv a b; ln -s b a", "a"}},
		"a second worktree":         {{"git -C a worktree add -q ../b", "b"}},
		"a clone of the directory":  {{"git clone -q a b", "b"}, {"mv b c", "c"}},
		"a clone through a link":    {{"ln -s a b; git clone -q a c; git -C c remote set-url origin $PWD/b", "c"}},
		"a shallow clone":           {{commit + "; git clone -q --depth 1 file://$PWD/a b", "b"}},
		"an orphan branch":          {{"git -C a checkout -q --orphan other", "a"}, {commit, "a"}},
		"all history is rewritten":  {{rewrite, "a"}, {rewrite + "; mv a b", "b"}, {"cp -r b c; rm -rf b", "c"}},
		"replaced":                  {{"rm -rf a; new a other", "!a"}, {"mv a b", "!b"}},
		"replaced by an empty repo": {{"rm -rf a; git init -q a", "!a"}},
		"moved, and replaced":       {{"mv a b; new a other", "!a"}, {"", "b"}, {"mv a c; mv b a", "a"}, {"", "!c"}},
		"a copy":                    {{"cp -r a b", "!b"}, {"", "a"}, {"mv a c", "c"}},
		"given an origin":           {{setOrigin + "r", "a"}, {"mv a b", "b"}},
		"given a second origin":     {{setOrigin + "r", "a"}, {setOrigin + "fork", "!a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			f.sh("new a first")
			original := f.key("a")
			for _, s := range steps {
				f.check(s, original)
			}
		})
	}
}

func TestCloneKeepsItsKeyWhenOriginIsRenamed(t *testing.T) {
	t.Parallel()
	const (
		rename     = "git -C a remote rename origin upstream"
		remove     = "git -C a remote remove origin"
		withOrigin = "new a first; " + setOrigin + "r"
	)
	for name, test := range map[string]struct {
		before []string
		after  step
	}{
		"renamed":               {[]string{withOrigin}, step{rename, "a"}},
		"removed":               {[]string{withOrigin}, step{remove, "a"}},
		"renamed and moved":     {[]string{withOrigin}, step{rename + "; mv a b", "b"}},
		"the origin is a path":  {[]string{"new source first; git clone -q source a"}, step{rename, "a"}},
		"the second origin":     {[]string{"new a first", setOrigin + "r", setOrigin + "fork"}, step{rename, "a"}},
		"renamed once before":   {[]string{withOrigin, rename, setOrigin + "fork"}, step{remove, "a"}},
		"renamed for a fork":    {[]string{withOrigin, rename}, step{setOrigin + "fork", "!a"}},
		"replaced at that path": {[]string{withOrigin}, step{"rm -rf a; new a other", "!a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			var original string
			for _, script := range test.before {
				f.sh(script)
				original = f.key("a")
			}
			f.check(test.after, original)
		})
	}
}

func TestMissingEntriesAreReconstructedFromTheLedger(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	base := run.Commit(f.sh("new moved first; new stayed second; new pushed third; git -C moved rev-parse HEAD"))
	f.registry.Runs = ledgerWith(
		run.Run{Repo: f.dir + "/old", Base: base},
		run.Run{Repo: f.dir + "/stayed", Base: "0123"},
		run.Run{Repo: "forge.test/o/r"},
	)
	for _, test := range []struct{ script, name, want string }{
		{"true", "stayed", f.dir + "/stayed"},
		{"true", "moved", f.dir + "/old"},
		{"true", "pushed", f.dir + "/pushed"},
		{"git -C pushed remote add origin https://forge.test/o/r", "pushed", "forge.test/o/r"},
	} {
		f.sh(test.script)
		if got := f.key(test.name); got != test.want {
			t.Errorf("%s has the key %s, want %s", test.name, got, test.want)
		}
	}
}
