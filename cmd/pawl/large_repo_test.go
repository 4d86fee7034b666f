package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// crowd gives a repository so many files that a call goes out before the last step's checkpoint is done.
func (u user) crowd(tb testing.TB) {
	tb.Helper()
	testenv.Sh(tb, u.repo, "mkdir many; cd many; seq 1001 | xargs touch; git add -A; git commit -qm many")
}

func TestInALargeRepositoryANoticeComesAStepLateAndBeforeTheEnd(t *testing.T) {
	t.Parallel()
	const notice = "You may not change .pawl/config.yaml"
	trespass, mend := modeltest.Shell("echo >> .pawl/config.yaml; echo sk-mock-01234$((56788+1))"), modeltest.Shell("git checkout .pawl; sed -i s/+/*/ total.sh")
	for _, between := range []modeltest.Reply{modeltest.Shell("ls total.sh"), modeltest.Use("read", "path", "total.sh"), modeltest.Say("Done.")} {
		u := newUser(t, modeltest.Sequence(trespass, between, mend, modeltest.Say("Done.")), "")
		u.crowd(t)
		result, requests := u.pawl(t, "goal", "Fix the total"), u.server.Requests()
		if result.Get("outcome").Str != "done" || len(requests) != 4 {
			t.Fatalf("after %d requests: %s", len(requests), result)
		}
		if told := slices.IndexFunc(requests, func(r modeltest.Request) bool { return strings.Contains(r.News(), notice) }); told != 2 {
			t.Errorf("the notice came in request %d", told)
		}
		if news := requests[1].News(); !strings.Contains(news, "[redacted secret]") {
			t.Errorf("the call that went ahead says %s", news)
		}
		for i, r := range requests[1:] {
			if !strings.HasPrefix(r.Get("messages").Raw, strings.TrimSuffix(requests[i].Get("messages").Raw, "]")) {
				t.Errorf("request %d does not extend the one before", r.N)
			}
		}
	}
}

func TestInALargeRepositoryNoCallGoesAheadOfALimit(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		flags []string
		calls int
	}{
		"steps":  {[]string{"--steps", "3", "--rounds", "1"}, 3},
		"tokens": {[]string{"--tokens", "10"}, 1},
		"stuck":  {nil, 7},
	} {
		u := newUser(t, func(r modeltest.Request) modeltest.Reply {
			if reason == "stuck" {
				return modeltest.Shell("true")
			}
			return modeltest.Shell(fmt.Sprint("echo ", r.N))
		}, "")
		u.crowd(t)
		if result := u.pawl(t, append([]string{"goal", "Count"}, c.flags...)...); result.Get("reason").Str != reason || len(u.server.Requests()) != c.calls {
			t.Errorf("want %s after %d calls, and after %d got %s", reason, c.calls, len(u.server.Requests()), result)
		}
	}
}

func TestKillWhileACallGoesAheadOfACheckpoint(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"reserved:2", "settled:2", "checkpoint kept:2", "recorded stepped:1", "recorded stepped:2"} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			tr := newTrial(t)
			tr.crowd(t)
			cmd, _ := tr.next()
			cmd.Env = append(cmd.Env, "KILL_AT="+point)
			testenv.Must(t, cmd.Start())
			if !killed(cmd) {
				t.Fatalf("the process was not killed: %s", cmd.ProcessState)
			}
			if log := testenv.Sh(t, tr.repo, "git show "+tr.finish()+":log.txt | paste -sd,"); log != "a,b,one,one,two,c" {
				t.Errorf("the log is %q", log)
			}
		})
	}
}

func TestInALargeRepositoryTheNextCallWaitsForSetup(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(modeltest.Shell("sed -i s/+/*/ total.sh; echo two >> requirements.txt"), modeltest.Say("The report."), modeltest.Say("Nothing more.")), "")
	testenv.Sh(t, u.repo, "echo one > requirements.txt; echo 'setup: cp requirements.txt deps' >> .pawl/config.yaml; git add -A")
	u.crowd(t)
	if result := u.pawl(t, "goal", "Fix the total"); result.Get("report").Str != "The report." || !strings.Contains(u.server.Requests()[1].News(), "installed again") {
		t.Error(result)
	}
}

func TestInALargeRepositoryAStopKeepsTheReplyThatWentAhead(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(modeltest.Shell("sed -i s/+/*/ total.sh; touch requirements.txt"), modeltest.Shell("true"), modeltest.Say("Done.")), "")
	// A new manifest makes for a slow checkpoint that nothing foretells.
	testenv.Sh(t, u.repo, "echo 'setup: test ! -e requirements.txt || sleep 3' >> .pawl/config.yaml; git add -A")
	u.crowd(t)
	cmd := u.command(t.Context(), "goal", "Fix the total")
	testenv.Must(t, cmd.Start())
	for deadline := time.Now().Add(time.Minute); len(u.server.Requests()) < 2 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	u.pawl(t, "stop", u.pawl(t, "runs").Get("0.id").Str)
	_ = cmd.Wait() // The ledger says how it ended.
	if r := u.pawl(t, "runs").Get("0"); r.Get("steps").Int() != int64(len(u.server.Requests())) {
		t.Errorf("after %d calls, the run is %s", len(u.server.Requests()), r)
	}
}
