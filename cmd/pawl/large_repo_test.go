package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// In a large repository, Pawl sends the next model call early, while it is still making the checkpoint of the previous
// step. These tests check that an early call breaks no rule.

// makeRepoLarge commits enough files for Pawl to send its calls early.
func (u user) makeRepoLarge(tb testing.TB) {
	tb.Helper()
	testenv.Sh(tb, u.repo, "mkdir many; cd many; seq 1001 | xargs touch; git add -A; git commit -qm many")
}

func TestInALargeRepositoryANoticeComesAStepLateButBeforeTheEnd(t *testing.T) {
	t.Parallel()
	const notice = "You may not change .pawl/config.yaml"
	violation := modeltest.Shell("echo >> .pawl/config.yaml; echo sk-mock-01234$((56788+1))")
	fix := modeltest.Shell("git checkout .pawl; sed -i s/+/*/ total.sh")
	for name, earlyReply := range map[string]modeltest.Reply{
		"shell":  modeltest.Shell("ls total.sh"),
		"read":   modeltest.Use("read", "path", "total.sh"),
		"report": modeltest.Say("Done."),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, modeltest.Sequence(violation, earlyReply, fix, modeltest.Say("Done.")), "")
			u.makeRepoLarge(t)
			result := u.pawl(t, "goal", "Fix the total")
			requests := u.server.Requests()
			if result.Get("outcome").Str != "done" || len(requests) != 4 {
				t.Fatalf("after %d requests: %s", len(requests), result)
			}
			hasNotice := func(r modeltest.Request) bool { return strings.Contains(r.NewText(), notice) }
			if i := slices.IndexFunc(requests, hasNotice); i != 2 {
				t.Errorf("the notice came in request %d, want 2", i)
			}
			if news := requests[1].NewText(); !strings.Contains(news, "[redacted secret]") {
				t.Errorf("the early call is not redacted: %s", news)
			}
			for i, r := range requests[1:] {
				if !extendsArray(r.Get("messages").Raw, requests[i].Get("messages").Raw) {
					t.Errorf("request %d does not extend the previous one", r.N)
				}
			}
		})
	}
}

func TestInALargeRepositoryNoEarlyCallExceedsALimit(t *testing.T) {
	t.Parallel()
	for reason, test := range map[string]struct {
		flags []string
		calls int
	}{
		"steps":  {[]string{"--steps", "3", "--rounds", "1"}, 3},
		"tokens": {[]string{"--tokens", "10"}, 1},
		"stuck":  {nil, 7},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			u := newUser(t, func(r modeltest.Request) modeltest.Reply {
				if reason == "stuck" {
					return modeltest.Shell("true")
				}
				return modeltest.Shell(fmt.Sprint("echo ", r.N))
			}, "")
			u.makeRepoLarge(t)
			result := u.pawl(t, append([]string{"goal", "Count"}, test.flags...)...)
			if calls := len(u.server.Requests()); result.Get("reason").Str != reason || calls != test.calls {
				t.Errorf("want %s after %d calls, and after %d got %s", reason, test.calls, calls, result)
			}
		})
	}
}

func TestKillDuringAnEarlyCall(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	points := []string{"reserved:2", "settled:2", "checkpoint kept:2", "recorded stepped:1", "recorded stepped:2"}
	for _, point := range points {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			tr := newCrashTrial(t)
			tr.makeRepoLarge(t)
			tr.killAt(point)
			tr.checkLog(tr.finish())
		})
	}
}

func TestInALargeRepositoryTheNextCallWaitsForSetup(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(
		modeltest.Shell("sed -i s/+/*/ total.sh; echo two >> requirements.txt"),
		modeltest.Say("The report."),
		modeltest.Say("Nothing more.")), "")
	testenv.Sh(t, u.repo, `echo one > requirements.txt; echo 'setup: cp requirements.txt deps' >> .pawl/config.yaml
		git add -A`)
	u.makeRepoLarge(t)
	result := u.pawl(t, "goal", "Fix the total")
	if result.Get("report").Str != "The report." ||
		!strings.Contains(u.server.Requests()[1].NewText(), "installed again") {
		t.Error(result)
	}
}

func TestInALargeRepositoryAStopKeepsTheEarlyReply(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(
		modeltest.Shell("sed -i s/+/*/ total.sh; touch requirements.txt"),
		modeltest.Shell("true"),
		modeltest.Say("Done.")), "")
	// A new manifest runs setup again, which makes the checkpoint slow in a way that Pawl cannot predict.
	testenv.Sh(t, u.repo, "echo 'setup: test ! -e requirements.txt || sleep 3' >> .pawl/config.yaml; git add -A")
	u.makeRepoLarge(t)
	cmd := u.command(t.Context(), "goal", "Fix the total")
	testenv.Must(t, cmd.Start())
	u.awaitRequests(t, 2)
	u.pawl(t, "stop", u.latestRunID(t))
	_ = cmd.Wait() // The ledger records how the run ended.
	result := u.pawl(t, "runs").Get("0")
	if calls := len(u.server.Requests()); result.Get("steps").Int() != int64(calls) {
		t.Errorf("after %d calls, the run is %s", calls, result)
	}
}
