package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// TestTending runs the scripts about follow-ups that do not depend on the kind of forge.
func TestTending(t *testing.T) {
	testenv.Integration(t)
	runScripts(t, "testdata/tending", func(env *testscript.Env, w *world) {
		w.useForge(env, forgetest.GitHub(env.T().(testing.TB)))
	})
}

// tendThroughKills takes a goal's pull request through red CI, a conflict and an inline review to its merge.
// Each follow-up is killed before and after each of its writes to the forge.
func tendThroughKills(t *testing.T, site *forgetest.Site) {
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		switch news := r.NewText(); {
		case repliesSoFar(r) > 0:
			return modeltest.Say("Write the rate\n\n[1] It has a unit now.")
		case strings.Contains(news, "Resolve the conflicts"):
			return modeltest.Shell("echo 'VAT 20' > rate.txt")
		case strings.Contains(news, "Add a unit"):
			return modeltest.Shell("echo 'VAT 20%' > rate.txt")
		case strings.Contains(news, "error: the rate must be 20"):
			return modeltest.Shell("echo 20 > rate.txt")
		default:
			return modeltest.Shell("echo 19 > rate.txt")
		}
	}, "")
	u.writeRepoFile(t, forgetest.WorkflowPath, forgetest.Workflow)
	testenv.Sh(t, u.repo, "sed -i s/+/*/ total.sh; echo 0 > rate.txt; git add -A; git commit -qm Start")
	connect(t, site, u.repo, u.home)
	u.env = []string{"FORGE_TOKEN=" + site.Token}
	branch := u.pawl(t, "goal", "Set the rate", "--pr").Get("branch").Str

	tend := func(cause string) {
		calls := len(u.server.Requests())
		kills := u.tendUntilItSurvives(t, site, branch)
		if got := len(u.server.Requests()) - calls; got != 2 || kills < 6 {
			t.Fatalf("%s took %d model calls and %d kills", cause, got, kills)
		}
	}
	site.Job(remoteTip(t, site, u.repo, branch), "checking\nerror: the rate must be 20\n")
	tend("red CI")
	testenv.Sh(t, u.repo, "echo 'VAT 0' > rate.txt; git commit -qam VAT; git push -q "+site.RemoteWithToken()+" main")
	tend("the conflict")
	site.Review(forgetest.Dev, 1, "rate.txt", "Add a unit")
	tend("the review")

	site.Job(remoteTip(t, site, u.repo, branch), "")
	if idle := u.pawl(t, "tend"); idle.Get("runs.#").Int() != 0 {
		t.Errorf("at the end, there was more to do: %s", idle)
	}
	pull := readForge(t, site).Pulls[0]
	commits := testenv.Sh(t, u.repo, "git rev-list --count there/main..there/"+branch)
	if got := fmt.Sprint(len(pull.Comments), len(pull.Replies), " ", commits); got != "3 1 4" {
		t.Fatalf("the numbers of comments, replies and commits are %s: %q", got, pull.Comments)
	}
	message := testenv.Sh(t, u.repo, "git log -1 there/"+branch)
	if rest := pull.Body + pull.Comments[2] + message; strings.Contains(rest, "unit now") ||
		!strings.HasPrefix(pull.Replies[0], "It has a unit now.") {
		t.Errorf("the thread got %q, and everything else is:\n%s", pull.Replies[0], rest)
	}
	site.Merge(1)
	merged := testenv.Sh(t, u.repo, "git show "+remoteTip(t, site, u.repo, "main")+":rate.txt")
	u.pawl(t, "tend")
	if fate := u.pawl(t, "runs").Get("0.fate").Str; fate != "merged" || merged != "VAT 20%" {
		t.Errorf("the pull request is %s, and main has %q", fate, merged)
	}
}

// tendUntilItSurvives kills `pawl tend` around each write to the forge, and returns the number of kills.
// A push or a comment that has been made is not made again, so the count of points starts again after each.
func (u user) tendUntilItSurvives(t *testing.T, site *forgetest.Site, branch string) (kills int) {
	t.Helper()
	var written string
	for point := 1; ; point++ {
		pull := readForge(t, site).Pulls[0]
		if now := fmt.Sprint(remoteTip(t, site, u.repo, branch), pull.Comments, pull.Replies); now != written {
			written, point = now, 1
		}
		cmd := u.command(t.Context(), "tend")
		cmd.Env = append(cmd.Env, fmt.Sprint("KILL_AT=forge wr:", point))
		out, _ := cmd.CombinedOutput() // The exit code is checked next.
		if code := cmd.ProcessState.ExitCode(); code > 0 {
			t.Fatalf("after %d kills: %s", kills, out)
		} else if code == 0 {
			return kills
		}
		if kills++; kills > 40 {
			t.Fatalf("the writes do not end: %q %q", pull.Comments, pull.Replies)
		}
	}
}
