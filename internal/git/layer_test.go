package git_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

func TestACheckoutHasItsHistoryAndNothingElse(t *testing.T) {
	dir := testenv.Repo(t, map[string]string{"a": "a"})
	f := checkOut(t, dir)
	const commit = "date +%N > a; git commit -qam next"
	scripts := []string{commit, "date +%N > a; git commit -qa --amend -m amended", "git checkout -qb side HEAD^; " + commit}
	for range 10 {
		scripts = append(scripts, commit)
	}
	scripts = append(scripts, "git checkout -q main", "git merge -qs ours side", "git checkout -q --orphan new; "+commit)
	for i, script := range scripts {
		head := run.Commit(testenv.Sh(t, dir, script+"; git rev-parse HEAD"))
		testenv.Must(t, f.store.Import(t.Context(), f.repo, head))
		f.Shared = head
		testenv.Must(t, f.Reset(t.Context(), head, nil))
		checkpoint := f.save(t, fmt.Sprint("echo step > ", i)).Commit
		for _, at := range []run.Commit{checkpoint, head} {
			testenv.Must(t, f.Reset(t.Context(), at, nil))
			got := testenv.Sh(t, f.Dir, "git cat-file --batch-all-objects --batch-check='%(objectname)' | sort")
			want := testenv.Sh(t, f.Dir, "git rev-list --objects --no-object-names HEAD | sort")
			if got != want || len(f.Objects()) > 8 {
				t.Fatalf("after %s, %d layers hold\n%s\nand the history is\n%s", script, len(f.Objects()), got, want)
			}
		}
	}
}

func TestLayersStayThinWhenACommitIsAmended(t *testing.T) {
	dir := testenv.Repo(t, map[string]string{"a": "a"})
	testenv.Sh(t, dir, "git commit -q --allow-empty -m second")
	f, lowest := checkOut(t, dir), map[string]bool{}
	for i := range 3 {
		head := run.Commit(testenv.Sh(t, dir, fmt.Sprintf("git commit -q --amend --allow-empty -m %d; git rev-parse HEAD", i)))
		testenv.Must(t, f.store.Import(t.Context(), f.repo, head))
		testenv.Must(t, f.Reset(t.Context(), head, nil))
		lowest[f.Objects()[0]] = true
	}
	if len(lowest) != 1 {
		t.Errorf("the whole history was packed %d times", len(lowest))
	}
	testenv.Must(t, f.store.Compact(t.Context(), func(run.ID) bool { return true }))
	testenv.Sh(t, dir, "! test -e "+f.Objects()[0])
}

func TestDeliveriesLeaveNoPacks(t *testing.T) {
	dir := testenv.Repo(t, map[string]string{"a": "a"})
	f := checkOut(t, dir)
	for i, script := range []string{"echo b > b", "for n in $(seq 150); do echo $n > $n; done", "true"} {
		testenv.Must(t, f.repo.Deliver(t.Context(), f.store, f.base, f.save(t, script).Commit, fmt.Sprint("pawl/", i)))
	}
	if packs := testenv.Sh(t, dir, "git fsck --no-dangling; ls .git/objects/pack"); packs != "" {
		t.Errorf("the deliveries left %s", packs)
	}
}

func TestManyCredentialsAreLookedUpInOnePass(t *testing.T) {
	f := checkOut(t, testenv.Repo(t, nil))
	old := f.save(t, "seq -f key-%g- 100 > old").Commit
	head := f.save(t, "mv old moved; echo key-101- > new").Commit
	words := func(_ context.Context, _, lines string) (found []secret.Finding, _ error) {
		for word := range strings.FieldsSeq(lines) {
			found = append(found, secret.Finding{Rule: "word", Value: word})
		}
		return found, nil
	}
	leaks, err := f.store.Leaks(t.Context(), old, old, head, words)
	if got := fmt.Sprint(git.Describe(leaks)); got != "[new (word)]" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestASecretThatALaterCommitRemovesIsStillAdded(t *testing.T) {
	f, known := checkOut(t, testenv.Repo(t, nil)), secret.Known{"hunter2-0123"}
	with := f.save(t, "printf 'a\\0hunter2-0123' > a").Commit
	without := f.save(t, "rm a").Commit
	for since, want := range map[run.Commit]bool{f.base.Commit: true, with: false} {
		if got, err := f.store.Adds(t.Context(), known, without, since); got != want || err != nil {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
}

func TestFetchesLeaveNoPacks(t *testing.T) {
	origin, clone := testenv.Repo(t, nil), testenv.Dir(t, nil)
	testenv.Sh(t, clone, "git clone -q "+origin+" .")
	testenv.Sh(t, origin, "for n in $(seq 150); do echo $n > $n; done; git add -A; git commit -qm many")
	checkOut(t, clone)
	if packs := testenv.Sh(t, clone, "ls .git/objects/pack"); packs != "" {
		t.Errorf("the fetch left %s", packs)
	}
}

func TestPawlsOwnCloneIsTidied(t *testing.T) {
	dir := testenv.Repo(t, nil)
	first := run.Commit(testenv.Sh(t, dir, "git rev-parse HEAD"))
	testenv.Sh(t, dir, "git repack -q; git commit -q --allow-empty -m next; git repack -q; git config gc.autoPackLimit 1")
	repo, err := git.Open(t.Context(), dir, testenv.Env())
	testenv.Must(t, err)
	testenv.Must(t, repo.Advance(t.Context(), first))
	if packs := testenv.Sh(t, dir, "ls .git/objects/pack/*.pack | wc -l"); packs != "1" {
		t.Errorf("there are %s packs", packs)
	}
}
