package deliver

import (
	"strings"
	"testing"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/run"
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
