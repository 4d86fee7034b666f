package git_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

// detectKeys treats every word that starts with "key-" as a credential.
func detectKeys(_ context.Context, _, lines string) ([]secret.Finding, error) {
	var found []secret.Finding
	for word := range strings.FieldsSeq(lines) {
		if strings.HasPrefix(word, "key-") {
			found = append(found, secret.Finding{Rule: "key", Value: word})
		}
	}
	return found, nil
}

func TestScanIgnoresCredentialsThatTheBaseHas(t *testing.T) {
	t.Parallel()
	for _, count := range []int{2, 100} { // The scanner searches for few and for many credentials in different ways.
		f := newFixture(t, testenv.Repo(t, nil))
		base := f.step(t, fmt.Sprintf("seq -f key-%%g- %d > old", count)).Commit
		head := f.step(t, "mv old moved; echo key-101- > new").Commit
		leaks, err := f.store.LeakScanner(detectKeys).Scan(t.Context(), base, base, head)
		if got := git.DescribeLeaks(leaks); !slices.Equal(got, []string{"new (key)"}) || err != nil {
			t.Errorf("with %d old credentials: got %q, %v", count, got, err)
		}
	}
}

func TestRedactHidesCredentialsInDiffs(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.Repo(t, nil))
	head := f.step(t, "echo use key-0123456789 > a").Commit
	scanner := f.store.LeakScanner(detectKeys)
	leaks, err := scanner.Scan(t.Context(), f.base.Commit, f.base.Commit, head)
	testenv.Must(t, err)
	testenv.Must(t, scanner.Redact(t.Context(), head, leaks))
	diff, err := f.store.Compare(f.base.Commit, head).Text(t.Context())
	if !strings.Contains(diff, "+use "+secret.Mark+"\n") || err != nil {
		t.Errorf("got %q, %v", diff, err)
	}
}

func TestSecretThatALaterCommitRemovesIsStillFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t, testenv.Repo(t, nil))
	added := f.step(t, "printf 'a\\0hunter2-0123' > a").Commit
	removed := f.step(t, "rm a").Commit
	for since, want := range map[run.Commit]bool{f.base.Commit: true, added: false} {
		got, err := f.store.HistoryAddsSecret(t.Context(), secret.Known{"hunter2-0123"}, removed, since)
		if got != want || err != nil {
			t.Errorf("got %v, %v, want %v", got, err, want)
		}
	}
}

func TestSnapshotOmitsFilesThatGainACredential(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, map[string]string{"old": strings.Repeat("setting\n", 20), "gone": "gone"})
	f := newFixture(t, dir)
	testenv.Sh(t, dir, "mv old renamed; echo key-0123456789 >> renamed; rm gone; echo a > new; echo b > excluded")
	excluded := []string{"excluded"}
	start, err := f.store.CommitWorkingTree(t.Context(), f.repo, git.StartPoint{Base: f.base}, excluded, detectKeys)
	testenv.Must(t, err)
	tree, err := f.store.Tree(t.Context(), start.Commit)
	testenv.Must(t, err)
	if got, want := tree.Paths(), []string{"new", "old"}; !slices.Equal(got, want) {
		t.Errorf("the snapshot has the files %q, want %q", got, want)
	}
	if len(start.Notes) != 1 || !strings.Contains(start.Notes[0], "renamed (key)") {
		t.Errorf("got the notes %q", start.Notes)
	}
}
