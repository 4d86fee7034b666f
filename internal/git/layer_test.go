package git_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestCheckoutHasItsHistoryAndNothingElse(t *testing.T) {
	t.Parallel()
	const (
		commit    = "date +%N > a; git commit -qam next"
		maxLayers = 8
	)
	f := newFixture(t, testenv.Repo(t, map[string]string{"a": "a"}))
	scripts := slices.Concat(
		[]string{commit, "date +%N > a; git commit -qa --amend -m amended", "git checkout -qb side HEAD^; " + commit},
		slices.Repeat([]string{commit}, maxLayers+2),
		[]string{"git checkout -q main", "git merge -qs ours side", "git checkout -q --orphan new; " + commit},
	)
	check := func(after string) {
		t.Helper()
		got := testenv.Sh(t, f.Dir, "git cat-file --batch-all-objects --batch-check='%(objectname)' | sort")
		want := testenv.Sh(t, f.Dir, "git rev-list --objects --no-object-names HEAD | sort")
		if layers := len(f.ObjectDirs()); got != want || layers > maxLayers {
			t.Fatalf("after %s, %d layers contain\n%s\nand the history is\n%s", after, layers, got, want)
		}
	}
	for i, script := range scripts {
		head := f.importHead(t, script)
		f.Shared = head
		testenv.Must(t, f.Reset(t.Context(), head, nil))
		check(script)
		if i > 0 && i < len(scripts)-1 && !testenv.Soak() {
			continue
		}
		checkpoint := f.step(t, fmt.Sprint("echo step > ", i)).Commit
		for _, target := range []run.Commit{checkpoint, head} {
			testenv.Must(t, f.Reset(t.Context(), target, nil))
			check(script + " and a checkpoint")
		}
	}
}

func TestAmendedCommitsShareTheLowestLayer(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, map[string]string{"a": "a"})
	testenv.Sh(t, dir, "git commit -q --allow-empty -m second")
	f := newFixture(t, dir)
	lowestLayers := map[string]bool{}
	for i := range 3 {
		head := f.importHead(t, fmt.Sprintf("git commit -q --amend --allow-empty -m %d", i))
		testenv.Must(t, f.Reset(t.Context(), head, nil))
		lowestLayers[f.ObjectDirs()[0]] = true
	}
	if len(lowestLayers) != 1 {
		t.Errorf("the complete history was packed %d times", len(lowestLayers))
	}
	testenv.Must(t, f.store.Compact(t.Context(), keepAllRuns))
	if _, err := os.Stat(f.ObjectDirs()[0]); err == nil {
		t.Error("compacting the store left a layer")
	}
}
