package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pawl/internal/forge/forgetest"
	"pawl/internal/ledger"
	"pawl/internal/model/modeltest"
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

// abandonRuns does what a process does that takes the others for dead.
func (u user) abandonRuns(t *testing.T) {
	l, err := ledger.OpenFile(t.Context(), filepath.Join(u.home, "state/ledger.db"), time.Now)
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
