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

const (
	create  = `new() { git init -q -b main $1; git -C $1 commit -q --allow-empty -m "$2"; }; `
	rewrite = `git -C a commit -q --amend --allow-empty -m "$(date +%N)"; git -C a reflog expire --expire=now --all; git -C a gc -q --prune=now`
	addURL  = `git -C a config remote.origin.url https://forge.test/o/`
)

// step is a change to the folders, and the folder that must then have the first key, or with "!" another.
type step struct{ script, dir string }

func TestARepositoryKeepsItsKeyAndNoOtherGetsIt(t *testing.T) {
	for name, steps := range map[string][]step{
		"moved twice, and back":        {{"mv a b", "b"}, {"mv b c", "c"}, {"mv c a", "a"}},
		"through a link":               {{"ln -s a b", "b"}},
		"moved, with a link left":      {{"mv a b; ln -s b a", "a"}},
		"a second worktree":            {{"git -C a worktree add -q ../b", "b"}},
		"a clone of the folder":        {{"git clone -q a b", "b"}, {"mv b c", "c"}},
		"a clone through a link":       {{"ln -s a b; git clone -q a c; git -C c remote set-url origin $PWD/b", "c"}},
		"a shallow clone":              {{"git -C a commit -q --allow-empty -m next; git clone -q --depth 1 file://$PWD/a b", "b"}},
		"another branch with no past":  {{"git -C a checkout -q --orphan other", "a"}, {"git -C a commit -q --allow-empty -m other", "a"}},
		"all history is rewritten":     {{rewrite, "a"}, {rewrite + "; mv a b", "b"}, {"cp -r b c; rm -rf b", "c"}},
		"replaced":                     {{"rm -rf a; new a other", "!a"}, {"mv a b", "!b"}},
		"replaced by an empty one":     {{"rm -rf a; git init -q a", "!a"}},
		"moved, and replaced":          {{"mv a b; new a other", "!a"}, {"", "b"}, {"mv a c; mv b a", "a"}, {"", "!c"}},
		"a copy":                       {{"cp -r a b", "!b"}, {"", "a"}, {"mv a c", "c"}},
		"given an origin":              {{addURL + "r", "a"}, {"mv a b", "b"}},
		"given one origin and another": {{addURL + "r", "a"}, {addURL + "fork", "!a"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Dir(t, nil)
			testenv.Sh(t, dir, create+"new a first")
			registry := identity.Registry{File: filepath.Join(dir, "registry"), Runs: runs()}
			first := key(t, registry, dir+"/a")
			for _, s := range steps {
				testenv.Sh(t, dir, create+s.script)
				folder, differs := strings.CutPrefix(s.dir, "!")
				got := key(t, registry, filepath.Join(dir, folder))
				if again := key(t, registry, filepath.Join(dir, folder)); (got != first) != differs || got != again {
					t.Fatalf("after %q, %s has the key %s and then %s, and the first was %s", s.script, folder, got, again, first)
				}
			}
		})
	}
}

func TestACloneKeepsItsKeyWhenItsOriginIsRenamed(t *testing.T) {
	const rename = "git -C a remote rename origin upstream"
	const remove = "git -C a remote remove origin"
	const network = "new a first; " + addURL + "r"
	for name, c := range map[string]struct {
		before []string
		after  step
	}{
		"renamed":               {[]string{network}, step{rename, "a"}},
		"removed":               {[]string{network}, step{remove, "a"}},
		"renamed and moved":     {[]string{network}, step{rename + "; mv a b", "b"}},
		"the origin is a path":  {[]string{"new source first; git clone -q source a"}, step{rename, "a"}},
		"the second origin":     {[]string{"new a first", addURL + "r", addURL + "fork"}, step{rename, "a"}},
		"renamed once before":   {[]string{network, rename, addURL + "fork"}, step{remove, "a"}},
		"renamed for a fork":    {[]string{network, rename}, step{addURL + "fork", "!a"}},
		"replaced at that path": {[]string{network}, step{"rm -rf a; new a other", "!a"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := testenv.Dir(t, nil)
			registry := identity.Registry{File: filepath.Join(dir, "registry"), Runs: runs()}
			var before string
			for _, script := range c.before {
				testenv.Sh(t, dir, create+script)
				before = key(t, registry, dir+"/a")
			}
			testenv.Sh(t, dir, create+c.after.script)
			folder, differs := strings.CutPrefix(c.after.dir, "!")
			if got := key(t, registry, filepath.Join(dir, folder)); (got != before) != differs {
				t.Errorf("the key was %s, and is %s", before, got)
			}
		})
	}
}

func TestTheLedgerTellsOfRepositoriesThatTheFileLacks(t *testing.T) {
	dir := testenv.Dir(t, nil)
	base := run.Commit(testenv.Sh(t, dir, create+"new moved first; new stayed second; new pushed third; git -C moved rev-parse HEAD"))
	registry := identity.Registry{File: filepath.Join(dir, "registry"), Runs: runs(
		run.Run{Repo: dir + "/old", Base: base}, run.Run{Repo: dir + "/stayed", Base: "0123"}, run.Run{Repo: "forge.test/o/r"},
	)}
	for _, c := range []struct{ script, folder, want string }{
		{"true", "stayed", dir + "/stayed"},
		{"true", "moved", dir + "/old"},
		{"true", "pushed", dir + "/pushed"},
		{"git -C pushed remote add origin https://forge.test/o/r", "pushed", "forge.test/o/r"},
	} {
		testenv.Sh(t, dir, c.script)
		if got := key(t, registry, filepath.Join(dir, c.folder)); got != c.want {
			t.Errorf("%s has the key %s, want %s", c.folder, got, c.want)
		}
	}
}

func runs(all ...run.Run) func(context.Context) ([]run.Run, error) {
	return func(context.Context) ([]run.Run, error) { return all, nil }
}

func key(t *testing.T, registry identity.Registry, dir string) string {
	t.Helper()
	repo, err := git.Open(t.Context(), dir, testenv.Env())
	testenv.Must(t, err)
	key, err := registry.Key(t.Context(), repo)
	testenv.Must(t, err)
	return key
}
