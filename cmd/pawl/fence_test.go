package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"pawl/internal/forge/forgetest"
	"pawl/internal/ledger"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// A process loses its run when another process believes that it is dead and marks the run as abandoned.
// These tests check that the first process has no further effect after that.

func TestAProcessThatLosesItsRunStopsDelivering(t *testing.T) {
	t.Parallel()
	type delivered struct{ branches, pulls, comments int }
	change := modeltest.Shell("echo a > new.txt")
	question := modeltest.Use("ask_human", "question", "Which?")
	for name, test := range map[string]struct {
		reply modeltest.Reply
		// lostDuring is the call to the forge during which the run is lost.
		lostDuring  string
		afterLoss   delivered
		afterResume delivered
	}{
		"before the push":    {change, "GET /pulls", delivered{}, delivered{branches: 1, pulls: 1}},
		"during the push":    {change, "POST /git-receive-pack", delivered{branches: 1}, delivered{branches: 1, pulls: 1}},
		"before the comment": {question, "GET /comments", delivered{}, delivered{comments: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, site := newUserWithIssue(t, test.reply)
			check := func(when string, want delivered) {
				t.Helper()
				site.Fail(forgetest.Failure{})
				state := readForge(t, site)
				got := delivered{u.pushedBranches(t, site), len(state.Pulls), len(state.Issues[0].Comments)}
				if got != want {
					t.Errorf("%s: got %+v, want %+v", when, got, want)
				}
			}

			site.Fail(forgetest.Failure{Call: test.lostDuring, Meanwhile: func() {
				if len(u.server.Requests()) > 0 {
					u.abandonRun(t)
				}
			}})
			if out := u.output(t, "run", "issues"); !strings.Contains(out, ledger.ErrFenced.Error()) {
				t.Errorf("the run printed: %s", out)
			}
			check("after the loss", test.afterLoss)
			u.pawl(t, "resume", u.latestRunID(t))
			check("after the resume", test.afterResume)
		})
	}
}

func TestALostRunDoesNotPauseItsLoop(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, "")
	u.server.Play(func(modeltest.Request) modeltest.Reply {
		u.abandonRun(t)
		return modeltest.Reply{Status: http.StatusUnauthorized} // A refused key normally pauses the loop.
	})
	u.writeRepoFile(t, ".pawl/loops/look.md", "---\nlevel: L1\nbudget: {run: $1}\n---\nLook.")
	for i := range 4 {
		if out := u.output(t, "run", "look", "--force"); !strings.Contains(out, ledger.ErrFenced.Error()) {
			t.Fatalf("run %d printed: %s", i+1, out)
		}
	}
}

func TestALostRunDoesNotResetTheLoopsRecord(t *testing.T) {
	t.Parallel()
	u, site := newUserWithIssue(t, modeltest.Shell("echo a > new.txt"))
	repo := u.pawl(t, "run", "issues").Get("repo").Str
	site.Merge(2)
	u.pawl(t, "runs", "--refresh")

	l, err := u.openLedger(t)
	testenv.Must(t, err)
	defer l.Close()
	proposals, err := l.ProposalStore().List(t.Context(), repo)
	testenv.Must(t, err)
	merged := proposals[0]
	merged.AutoMerge = true // Pretend that the loop merged the pull request itself, at L3.
	testenv.Must(t, l.ProposalStore().Save(t.Context(), merged))
	site.Status(string(merged.Merge), "failure")

	for _, lost := range []bool{true, false} {
		site.Fail(forgetest.Failure{Call: "GET /check-runs", Meanwhile: func() {
			if lost {
				u.abandonRun(t)
			}
		}})
		out := u.output(t, "run", "issues")
		record, err := l.Memo(t.Context(), ledger.RepoLoop{Repo: repo, Loop: "issues"}, "record")
		wasReset := strings.Contains(record, "CI failed on the merge")
		if err != nil || wasReset == lost {
			t.Errorf("lost is %t, and the record is %s: %v\n%s", lost, record, err, out)
		}
	}
}

// newUserWithIssue returns a user whose loop "issues" has one issue to work on. The model gives one reply, and then
// says that it is done.
func newUserWithIssue(t *testing.T, reply modeltest.Reply) (user, *forgetest.Site) {
	t.Helper()
	u := newUser(t, modeltest.Sequence(reply, modeltest.Say("Done.")), "")
	site := forgetest.GitHub(t)
	u.addIssuesLoop(t, site)
	u.env = []string{"FORGE_TOKEN=" + site.Token}
	openLabelledIssue(site, "Add a file")
	return u, site
}

func (u user) openLedger(t *testing.T) (*ledger.Ledger, error) {
	return ledger.OpenFile(t.Context(), u.ledgerPath(), time.Now)
}

// abandonRun marks the running run as abandoned, if there is one. It is called from the goroutines of servers,
// so it must not stop the test.
func (u user) abandonRun(t *testing.T) {
	l, err := u.openLedger(t)
	if err != nil {
		t.Error(err)
		return
	}
	defer l.Close()
	running, err := l.Running(t.Context())
	if err != nil {
		t.Error(err)
		return
	}
	if len(running) == 0 {
		return
	}
	if err := l.Abandon(t.Context(), running[0].ID); err != nil {
		t.Error(err)
	}
}
