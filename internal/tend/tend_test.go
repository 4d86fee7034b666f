package tend

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

func comment(id, thread, body string) deliver.TrustedComment {
	c := forge.Comment{ID: id, Thread: thread, Path: thread, Line: 1, Body: body, Author: forge.User{Login: "dev"}}
	return deliver.TrustedComment{Comment: c}
}

// If this text changed, every loop would pay again for follow-ups that it has already made.
func TestTheDigestIsStable(t *testing.T) {
	n := Needs{requests: []deliver.TrustedComment{comment("a", "", ""), comment("b", "", "")}}
	n.Pull.Number, n.Pull.Remote.Head = 7, "abc"
	if n.Digest() != text.Digest("{{7 true} [a b]}abc") {
		t.Error("the digest has changed")
	}
}

func TestEachCauseIsTriedOncePerCommit(t *testing.T) {
	past := history{
		{Kind: deliver.MarkerFollowUp, Commit: "old"}, // An earlier release wrote this marker.
		{Kind: deliver.MarkerFollowUp, Commit: "new", Causes: []deliver.Cause{deliver.CauseBase}},
	}
	got := fmt.Sprint(past.hasTried(deliver.CauseCI, "old"), past.hasTried(deliver.CauseBase, "old"),
		past.hasTried(deliver.CauseCI, "new"), past.hasTried(deliver.CauseBase, "new"))
	if want := "true false false true"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAThreadIsShownWholeAndAnsweredOnce(t *testing.T) {
	own := comment("2", "a.go", "Because.")
	own.Marker.Kind = deliver.MarkerReply
	all := []deliver.TrustedComment{
		comment("1", "a.go", "Why?"), own, comment("3", "a.go", "No."), comment("4", "b.go", "Typo."),
		comment("5", "a.go", "Really, no."), comment("6", "", "Thanks."),
	}
	description, threads := Needs{comments: all, requests: all[2:5]}.describeComments()
	want := "Thread [1]:\ndev, a maintainer, says about a.go:1:\n| Why?\nYou said before:\n| Because.\n"
	if !strings.HasPrefix(description, want) ||
		!strings.HasSuffix(description, "dealt with:\n\ndev, a maintainer, says:\n| Thanks.") {
		t.Errorf("the agent gets:\n%s", description)
	}

	replies := threadReplies(subject{Threads: threads}, pattern.RunEnd{
		Run:     run.Run{Ending: run.Success, URL: "url", Commit: "abc", Report: "All of it."},
		Reports: []run.WorkReport{{Text: "[1] Removed it."}},
		Changed: []string{"a.go"},
	})
	var got []string
	for _, reply := range replies {
		got = append(got, reply.To.ID+": "+reply.Body)
	}
	want = "5: Removed it.\n\nPawl pushed abc, which changes this file.|" +
		"4: All of it.\n\nPawl pushed abc, which does not change this file."
	if strings.Join(got, "|") != want {
		t.Errorf("the replies are %q", got)
	}
}

func TestOnlyNewRequestsAreOpen(t *testing.T) {
	approval := comment("approval", "", "Good")
	approval.Approves = true
	all := []deliver.TrustedComment{
		comment("answered", "", "Rename it"), comment("new", "", "Add a test"), approval, comment("empty", "", " "),
	}
	past := history{{Kind: deliver.MarkerFollowUp, Covers: []string{"answered"}}}
	if got, err := new(Inspector).openRequests(t.Context(), all, past); len(got) != 1 || got[0].ID != "new" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestFollowUpsAreLimited(t *testing.T) {
	by := func(id run.ID) deliver.Marker { return deliver.Marker{Kind: deliver.MarkerFollowUp, Run: id} }
	unchanged := history{{Kind: deliver.MarkerFollowUp, Unchanged: true}}
	for name, c := range map[string]struct {
		past history
		want bool
	}{
		"three runs":                   {history{by("a"), by("b"), by("c")}, true},
		"three replies from two runs":  {history{by("a"), by("b"), by("b"), {Kind: deliver.MarkerRemark}}, false},
		"five that changed nothing":    {slices.Repeat(unchanged, 5), false},
		"six that all changed nothing": {slices.Repeat(unchanged, 6), true},
	} {
		if got := c.past.isAtLimit(); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
