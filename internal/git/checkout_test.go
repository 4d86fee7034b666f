package git_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

// listFiles prints the type, mode and content of everything outside of .git.
const listFiles = `
	find . -path ./.git -prune -o -printf '%p %y %m %l\n' | sort
	find . -path ./.git -prune -o -type f -print | sort | xargs cat`

func TestResetLeavesExactlyTheCommit(t *testing.T) {
	t.Parallel()
	files := map[string]string{"a": "a", "b": "b", "dir/c": "c", "other/d": "d", "locked/e": "e", ".gitignore": "*.log"}
	f := newFixture(t, testenv.Repo(t, files), "deps/kept")
	testenv.Sh(t, f.Dir, "mkdir -p deps/kept; echo kept > deps/kept/x")
	want := testenv.Sh(t, f.Dir, listFiles)
	outside := testenv.Dir(t, map[string]string{"d": "outside"})

	checkpoint := f.step(t, `
		rm a; mkdir a; echo x > a/x
		echo B > b
		rm -r other; ln -s `+outside+` other
		echo x > deps/stray
		echo x >> deps/kept/y; rm deps/kept/y`)
	changed := strings.Join(slices.Sorted(slices.Values(checkpoint.Changed)), " ")
	if want := "a a/x b deps/stray other other/d"; changed != want {
		t.Errorf("the changed files are %q, want %q", changed, want)
	}
	testenv.Sh(t, f.Dir, `
		mkfifo .gitattributes; git init -q dir; echo x > x.log
		mkdir -p ro/in; chmod 500 ro; chmod 0 locked`)
	testenv.Must(t, f.Reset(t.Context(), f.base.Commit, []string{"deps/kept"}))

	if got := testenv.Sh(t, f.Dir, listFiles); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got := testenv.Sh(t, outside, "cat *"); got != "outside" {
		t.Errorf("the reset followed a link, and left %q", got)
	}
}

func TestCheckpointRunsNothingThatTheAgentConfigured(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.Repo(t, map[string]string{"a": "a"}))
	marker := testenv.Dir(t, nil) + "/ran"
	checkpoint := f.step(t, `
		configure() {
			git config filter.x.clean "touch `+marker+`; cat"
			git config core.fsmonitor "touch `+marker+`"
			echo '* filter=x text ident' > .gitattributes
		}
		git init -q nested; (cd nested; echo a > a; git add a; git commit -qm a; configure; echo b > a)
		configure; printf 'one\r\n$Id: kept $\n' > a`)
	if _, err := os.Stat(marker); err == nil {
		t.Error("the agent's command ran")
	}
	wantCheckpoint(t, checkpoint, "", "nested/ (", ".gitattributes (it changes", "a (it needs the git filter")
}

func TestCheckpointOmitsIgnoredAndPreservedPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.Repo(t, nil))
	f.Ignore = "*.tmp"
	testenv.Must(t, f.Reset(t.Context(), f.base.Commit, []string{"deps"}))
	if got := f.step(t, "mkdir deps; touch a a.tmp deps/b").Changed; !slices.Equal(got, []string{"a"}) {
		t.Errorf("the changed files are %q, want only a", got)
	}
}

func TestPartialSparseCloneIsCheckedOutCompletely(t *testing.T) {
	t.Parallel()
	origin := testenv.Repo(t, map[string]string{"a": "old", "dir/b": "b"})
	testenv.Sh(t, origin, "printf a > a; git commit -qam second; git config uploadpack.allowFilter true")
	f := newFixture(t, clone(t, "--filter=blob:none --sparse file://"+origin))
	testenv.Must(t, f.store.Keep(t.Context(), "run", run.MainTask, 0, f.step(t, "echo c > c").Commit))
	testenv.Must(t, f.store.Compact(t.Context(), keepAllRuns))
	testenv.Must(t, f.repo.Deliver(t.Context(), f.store, f.base, f.Head(), "pawl/c"))
	if got := testenv.Sh(t, f.Dir, "cat a dir/b"); got != "ab" {
		t.Errorf("the files contain %q", got)
	}
}

func TestStatCacheMissesNoChange(t *testing.T) {
	t.Parallel()
	// The stat cache is used only once the file system's clock has passed the last change.
	const nextTick = "sleep 0.02"
	f := newFixture(t, testenv.Repo(t, map[string]string{"a": "a", "dir/b": "b"}))
	for script, want := range map[string]string{
		"echo -n A > a; touch -d 2001-01-01 a": "a",
		"chmod +x dir/b":                       "dir/b",
		"rm dir/b":                             "dir/b",
		"mkdir new; touch new/c":               "new/c",
		"mv dir moved":                         "dir/b moved/b",
	} {
		testenv.Must(t, f.Reset(t.Context(), f.base.Commit, nil))
		for range 2 {
			if changed := f.step(t, nextTick).Changed; changed != nil {
				t.Fatalf("a step that did nothing changed %q", changed)
			}
		}
		if got := strings.Join(f.step(t, script+"; "+nextTick).Changed, " "); got != want {
			t.Errorf("after %s, the changed files are %q, want %q", script, got, want)
		}
	}
}
