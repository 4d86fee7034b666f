package deliver

import (
	"strings"
	"testing"
	"time"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestReverts(t *testing.T) {
	isRevert := reverts(run.Proposal{Commit: "aaaaaaaaaaaa1111", Merge: "bbbbbbbbbbbb2222", Number: 12})
	for message, want := range map[string]bool{
		"Revert \"Fix\"\n\nThis reverts commit aaaaaaaaaaaa1111.": true,
		"Revert \"Fix\"\n\nThis reverts commit bbbbbbbbbbbb2222.": true,
		"Undo it\n\nReverts owner/repo#12":                        true,
		"Undo it\n\nThis reverts merge request !12":               true,
		`Revert "Fix (#12)"`:                                      true,
		"Merge pull request #13 from owner/revert-12-fix":         true,
		"This reverts commit cccccccccccc3333.":                   false,
		"Reverts owner/repo#123":                                  false,
		"Explain why nobody reverts #12":                          false,
	} {
		if got := isRevert(git.LogEntry{Commit: "dddd", Message: message}); got != want {
			t.Errorf("%q: got %t, want %t", message, got, want)
		}
	}
}

func TestAnUpdateKeepsAMaintainersEdits(t *testing.T) {
	opened := describe(Change{Title: "First", Body: "One"}, run.Proposal{}, forge.Pull{})
	update, proposal := Change{Title: "Second", Body: "Two"}, run.Proposal{Number: 1}
	if got := describe(update, proposal, opened); got.Title != "Second" || strings.Contains(got.Body, "One") {
		t.Errorf("an unedited pull request became %+v", got)
	}

	opened.Title, opened.Draft, opened.Body = "Mine", true, opened.Body+"\n\nA note"
	got := describe(update, proposal, opened)
	if got.Title != "Mine" || !got.Draft || !strings.HasPrefix(got.Body, "Two") || !strings.HasSuffix(got.Body, "A note") {
		t.Errorf("an edited pull request became %+v", got)
	}
}

func TestABranchIsNotClosedBecauseGitHasFailed(t *testing.T) {
	ctx, dir := t.Context(), testenv.Repo(t, map[string]string{"a": "a"})
	repo, err := git.Open(ctx, dir, testenv.Env())
	testenv.Must(t, err)
	p := New(Config{Repo: repo, Ledger: testenv.Ledger(t, time.Now)})
	testenv.Must(t, p.Records.Save(ctx, run.Proposal{Branch: "pawl/b", Clone: repo.Main, Status: run.ProposalOpen}))

	testenv.Sh(t, dir, "git branch pawl/b; mv .git away")
	if changed, err := p.Tracker.Refresh(ctx); changed != nil || err == nil {
		t.Errorf("without the repository, got %+v and %v", changed, err)
	}
	testenv.Sh(t, dir, "mv away .git; git branch -D pawl/b")
	if changed, err := p.Tracker.Refresh(ctx); len(changed) != 1 || changed[0].Status != run.ProposalClosed {
		t.Errorf("without the branch, got %+v and %v", changed, err)
	}
}
