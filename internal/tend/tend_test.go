package tend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/testenv"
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

// A service leaves the same needs alone for an hour.
func TestNeedsChangeWithTheirJobs(t *testing.T) {
	versions := map[string]bool{}
	for _, job := range []forge.Job{{ID: 1, BatchIsRunning: true}, {ID: 1}, {ID: 2, IsRerun: true}} {
		versions[Needs{failures: []failure{{name: "build", job: job}}}.Version()] = true
	}
	if len(versions) != 3 {
		t.Errorf("three states have %d versions", len(versions))
	}
}

func TestALogSurvivesAmongManyFailures(t *testing.T) {
	log := strings.Repeat("before\n", 100) + "error: the cause\n" + strings.Repeat("after\n", 100)
	got, err := failure{name: "build", detail: strings.Repeat("x ", 2000), log: log}.describe(t.Context(), 100)
	if err != nil || !strings.Contains(got, "\n| error: the cause\n") || strings.Count(got, "x") > 100 {
		t.Errorf("got %v and:\n%s", err, got)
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

type oneRun run.Run

func (r oneRun) Run(context.Context, run.ID) (run.Run, bool)  { return run.Run(r), true }
func (oneRun) CheckUndelivered(context.Context, run.ID) error { return nil }

func TestAnUnfinishedFollowUpKeepsItsPlace(t *testing.T) {
	ctx, publisher := t.Context(), deliver.New(deliver.Config{Ledger: testenv.Ledger(t, time.Now)})
	testenv.Must(t, RecordStart(ctx, publisher.Records, "a", run.Scanned{Base: run.Base{Commit: "head"}}))
	stopped, killed := run.Run{Ending: run.Interruption}, run.Run{Ending: run.Interruption, Involuntary: true}
	for name, c := range map[string]struct {
		last run.Run
		head run.Commit
		want string
	}{
		"killed":            {killed, "head", "it was cut short"},
		"stopped":           {stopped, "head", "was stopped"},
		"waiting":           {run.Run{ResumeAt: time.Now().Add(time.Hour)}, "head", "continues at"},
		"done":              {run.Run{Ending: run.Success}, "head", "<nil>"},
		"on another commit": {killed, "other", "<nil>"},
	} {
		inspector := Inspector{Publisher: publisher, Runs: oneRun(c.last), Polling: true}
		err := inspector.checkUnfinished(ctx, deliver.Pull{Remote: forge.Pull{Head: c.head}})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// reruns records the jobs that are run again.
type reruns struct {
	forge.Forge
	ids []int64
}

func (r *reruns) Rerun(_ context.Context, job forge.Job) error {
	r.ids = append(r.ids, job.ID)
	return nil
}

func TestFlakyJobsAreRunAgainOnce(t *testing.T) {
	for name, c := range map[string]struct {
		jobs []forge.Job
		// want has the results of two attempts, and the jobs that were run again.
		want string
	}{
		"two jobs":            {[]forge.Job{{ID: 1}, {ID: 2}}, "true false [1 2]"},
		"two jobs of a batch": {[]forge.Job{{ID: 1, Batch: 9}, {ID: 2, Batch: 9}}, "true false [1]"},
		"a running batch":     {[]forge.Job{{ID: 1, Batch: 9, BatchIsRunning: true}}, "true true []"},
		"a second failure":    {[]forge.Job{{ID: 1}, {ID: 2, IsRerun: true}}, "false false []"},
	} {
		started := &reruns{}
		publisher := deliver.New(deliver.Config{Forge: started, Ledger: testenv.Ledger(t, time.Now)})
		n := Needs{Pull: deliver.Pull{Remote: forge.Pull{Head: "head"}}}
		for _, job := range c.jobs {
			n.failures = append(n.failures, failure{job: job, log: "npm error code ECONNRESET"})
		}
		first, firstErr := rerunFlaky(t.Context(), publisher, n)
		second, secondErr := rerunFlaky(t.Context(), publisher, n)
		testenv.Must(t, errors.Join(firstErr, secondErr))
		if got := fmt.Sprint(first, second, started.ids); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
