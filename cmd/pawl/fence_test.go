package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pawl/internal/disk"
	"pawl/internal/forge/forgetest"
	"pawl/internal/ledger"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestAProcessThatLosesItsRunStopsDelivering(t *testing.T) {
	t.Parallel()
	type delivered struct{ branches, pulls, comments int }
	change, question := modeltest.Shell("echo a > new.txt"), modeltest.Use("ask_human", "question", "Which?")
	for name, c := range map[string]struct {
		reply modeltest.Reply
		// The run is lost during this call.
		call          string
		lost, resumed delivered
	}{
		"before the push":    {change, "GET /pulls", delivered{}, delivered{branches: 1, pulls: 1}},
		"during the push":    {change, "POST /git-receive-pack", delivered{branches: 1}, delivered{branches: 1, pulls: 1}},
		"before the comment": {question, "GET /comments", delivered{}, delivered{comments: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u, site := newUser(t, modeltest.Sequence(c.reply, modeltest.Say("Done.")), ""), forgetest.GitHub(t)
			u.takeIssuesFrom(t, site)
			u.env = []string{"FORGE_TOKEN=" + site.Token}
			site.Label(forgetest.Dev, site.Open(forgetest.Dev, "Add a file", ""))
			check := func(when string, want delivered) {
				t.Helper()
				site.Fail(forgetest.Fault{})
				state := look(t, site)
				if got := (delivered{u.branchesOn(t, site), len(state.Pulls), len(state.Issues[0].Comments)}); got != want {
					t.Errorf("%s: got %+v, want %+v", when, got, want)
				}
			}

			site.Fail(forgetest.Fault{Call: c.call, Meanwhile: func() {
				if len(u.server.Requests()) > 0 {
					u.abandonRuns(t)
				}
			}})
			if out, _ := u.command(t.Context(), "run", "issues").CombinedOutput(); !strings.Contains(string(out), ledger.ErrFenced.Error()) {
				t.Errorf("the run said: %s", out)
			}
			check("lost", c.lost)
			u.pawl(t, "resume", u.pawl(t, "runs").Get("0.id").Str)
			check("resumed", c.resumed)
		})
	}
}

func TestALostRunsEndingDoesNotCountAgainstItsLoop(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, "")
	u.server.Play(func(modeltest.Request) modeltest.Reply {
		u.abandonRuns(t)
		return modeltest.Reply{Status: http.StatusUnauthorized} // This would pause the loop.
	})
	testenv.Must(t, disk.WriteFiles(u.repo, map[string]string{".pawl/loops/look.md": "---\nlevel: L1\nbudget: {run: $1}\n---\nLook."}))
	for i := range 4 {
		if out, _ := u.command(t.Context(), "run", "look", "--force").CombinedOutput(); !strings.Contains(string(out), ledger.ErrFenced.Error()) {
			t.Fatalf("run %d said: %s", i+1, out)
		}
	}
}

func TestALostRunResetsNoRecord(t *testing.T) {
	t.Parallel()
	u, site := newUser(t, modeltest.Sequence(modeltest.Shell("echo a > new.txt"), modeltest.Say("Done.")), ""), forgetest.GitHub(t)
	u.takeIssuesFrom(t, site)
	u.env = []string{"FORGE_TOKEN=" + site.Token}
	site.Label(forgetest.Dev, site.Open(forgetest.Dev, "Add a file", ""))
	repo := u.pawl(t, "run", "issues").Get("repo").Str
	site.Merge(2)
	u.pawl(t, "runs", "--refresh")

	l, err := u.ledger(t)
	testenv.Must(t, err)
	defer l.Close()
	known, err := l.Proposals(t.Context(), repo)
	testenv.Must(t, err)
	merged := known[0]
	merged.AutoMerge = true // As if the loop had merged it at L3.
	testenv.Must(t, l.SaveProposal(t.Context(), merged))
	site.Status(string(merged.Merge), "failure")

	for _, lost := range []bool{true, false} {
		site.Fail(forgetest.Fault{Call: "GET /check-runs", Meanwhile: func() {
			if lost {
				u.abandonRuns(t)
			}
		}})
		out, _ := u.command(t.Context(), "run", "issues").CombinedOutput()
		record, err := l.Memo(t.Context(), ledger.Owner{Repo: repo, Loop: "issues"}, "record")
		if err != nil || strings.Contains(record, "CI went red") == lost {
			t.Errorf("lost is %t, and the record %s: %v\n%s", lost, record, err, out)
		}
	}
}

func (u user) ledger(t *testing.T) (*ledger.Ledger, error) {
	return ledger.OpenFile(t.Context(), filepath.Join(u.home, "state/ledger.db"), time.Now)
}

// abandonRuns does what a process does that takes the others for dead.
func (u user) abandonRuns(t *testing.T) {
	l, err := u.ledger(t)
	if err != nil {
		t.Error(err)
		return
	}
	defer l.Close()
	running, err := l.Running(t.Context())
	if err == nil && len(running) > 0 {
		err = l.Abandon(t.Context(), running[0].ID)
	}
	if err != nil {
		t.Error(err)
	}
}
