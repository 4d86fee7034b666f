package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"pawl/internal/ledger"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestAFleetIsSetUpAndKeptInStep(t *testing.T) {
	t.Parallel()
	c := newCompany(t, nil)
	m, a, b := c.machine(), testenv.Repo(t, shop("L1", 3)), testenv.Repo(t, shop("L1", 1))
	sync := func(want string, args ...string) {
		t.Helper()
		if got := m.pawl(append([]string{"sync"}, args...)...); got.Get("#.state").Raw != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	listed := func(n int) {
		c.await("the list of schedules", time.Minute, func() bool {
			list, err := c.client.WorkflowService().ListSchedules(t.Context(), &workflowservice.ListSchedulesRequest{Namespace: "default"})
			return err == nil && len(list.GetSchedules()) == n
		})
	}
	sync(`["added","added","added","added"]`, "--file", testenv.Dir(t, map[string]string{"list": "\ufeff# Ours\r\n" + a + "\r\n\r\n" + b + "\r\n" + a})+"/list")
	sync(`["kept","kept","kept","kept"]`, a, b)
	listed(4)

	testenv.Sh(t, a, `cd .pawl/loops; sed -i "s/^schedule.*/schedule: '30 6 1 * MON'\ntimezone: Asia\/Tokyo/" l0.md; echo broken > l1.md; git rm -q l2.md; git commit -qam change`)
	testenv.Sh(t, b, `mv .git away`)
	sync(`["broken","changed","broken","removed"]`, a, b)
	listed(3)
	described, err := c.client.ScheduleClient().GetHandle(t.Context(), "pawl "+a+" l0").Describe(t.Context())
	testenv.Must(t, err)
	seen := map[bool]bool{}
	for _, at := range described.Info.NextActionTimes {
		at = at.UTC().Add(9 * time.Hour)
		if seen[at.Day() == 1] = true; at.Format("15:04") != "06:30" || at.Day() != 1 && at.Weekday() != time.Monday {
			t.Errorf("it is due at %s in Tokyo", at)
		}
	}
	if len(seen) != 2 {
		t.Errorf("it is due at %s", described.Info.NextActionTimes)
	}
	sync(`["broken","kept","removed"]`, a)

	old, err := ledger.OpenFile(t.Context(), filepath.Join(m.home, "state/ledger.db"), time.Now)
	testenv.Must(t, err)
	id, _ := testenv.Begin(t, old, a, "l0")
	testenv.Must(t, old.Close())
	if copied, runs := m.pawl("import"), c.machine().pawl("runs"); copied.Get("runs").Int() != 1 || runs.Get("0.id").Str != string(id) {
		t.Errorf("%s, and then %s", copied, runs)
	}

	for want, args := range map[string][]string{"has a login": {"sync", "http://me:hunter2@127.0.0.1:1/a/b"}, "give the address": {"sync"}, "only the dashboard": {"serve", "--once"}} {
		if got := m.pawl(args...).Raw; !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %s", args, got)
		}
	}
}

func TestAnotherWorkerGoesOnFromAFrozenOne(t *testing.T) {
	t.Parallel()
	c := newCompany(t, modeltest.Sequence(modeltest.Shell("echo first > lib/notes"), modeltest.Shell("sleep 3"), modeltest.Say("Nobody reads this.")))
	desk, repo := c.machine(), testenv.Repo(t, shop("L2", 1))
	desk.pawl("sync", repo)
	frozen := c.machine().work()
	c.await("two calls", time.Minute, func() bool { return len(c.model.Requests()) == 2 })
	frozen.signal(syscall.SIGSTOP)

	c.model.Play(modeltest.Sequence(modeltest.Shell("cat lib/notes"), modeltest.Use("ask_human", "question", "Which confidential one?"), modeltest.Say("Done.")))
	second := c.machine().work()
	c.await("a question", 2*time.Minute, func() bool { return count(desk.pawl("runs"), "waiting") == 1 })
	id := desk.pawl("runs").Get("0.id").Str
	if told := c.model.Requests()[1].News(); !strings.Contains(told, "first") {
		t.Errorf("the second worker's files have %q", told)
	}
	before := desk.pawl("show", id).Raw
	frozen.signal(syscall.SIGCONT)
	time.Sleep(5 * time.Second)
	if after := desk.pawl("show", id).Raw; after != before || len(c.model.Requests()) != 2 {
		t.Errorf("the frozen worker went on: %d calls, and %s", len(c.model.Requests()), after)
	}

	// A third has only the ledger, and the desk has no key.
	frozen.kill()
	second.kill()
	c.machine().work()
	desk.company = &company{tb: t, env: append(testenv.Env(), "TEMPORAL_ADDRESS="+c.temporal.Address)}
	desk.pawl("pause")
	if result := desk.pawl("answer", id, "Not now."); !strings.Contains(result.Get("error").Str, "paused") {
		t.Errorf("got %s", result)
	}
	desk.pawl("unpause")
	if result := desk.pawl("answer", id, "The confidential one, "+key+"."); result.Get("outcome").Str != "done" || !strings.Contains(c.model.Requests()[2].News(), "confidential") {
		t.Errorf("got %s", result)
	}
	if dump := testenv.DumpPostgres(t, c.postgres); strings.Contains(dump, key) || !strings.Contains(dump, "The confidential one") {
		t.Error("the ledger has the key that an answer held, or lacks the answer")
	}
	if diff := desk.pawl("show", id, "--diff").Raw; !strings.Contains(diff, "+first") {
		t.Errorf("the diff is %s", diff)
	}

	workflows, err := c.client.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	testenv.Must(t, err)
	var history strings.Builder
	for _, w := range workflows.GetExecutions() {
		for events := c.client.GetWorkflowHistory(t.Context(), w.GetExecution().GetWorkflowId(), w.GetExecution().GetRunId(), false, 0); events.HasNext(); {
			event, err := events.Next()
			testenv.Must(t, err)
			fmt.Fprintln(&history, event)
		}
	}
	if all := history.String(); !strings.Contains(all, id) || !strings.Contains(all, "SIGNALED") || strings.Contains(all, "confidential") || strings.Contains(all, key) {
		t.Errorf("Temporal has:\n%s", all)
	}
}

func TestWithoutItsDatabaseAWorkerCallsNoModel(t *testing.T) {
	t.Parallel()
	c := newCompany(t, modeltest.Sequence(modeltest.Shell("sleep 2"), modeltest.Say("Done.")))
	desk, repo := c.machine(), testenv.Repo(t, shop("L1", 2))
	desk.pawl("sync", repo)
	c.machine().work("--per-repo", "1")
	c.await("a call", time.Minute, func() bool { return len(c.model.Requests()) > 0 })
	c.postgres.Stop()
	time.Sleep(8 * time.Second)
	if calls, result := len(c.model.Requests()), desk.pawl("-C", repo, "run", "l0"); calls != 1 || !strings.Contains(result.Get("error").Str, "does not open") {
		t.Errorf("%d calls, and %s", calls, result)
	}
	c.postgres.Start()
	c.await("both runs", 2*time.Minute, func() bool { return count(desk.pawl("runs"), "done") == 2 })

	// Temporal and the dashboard start runs alike.
	testenv.Must(t, c.client.ScheduleClient().GetHandle(t.Context(), "pawl "+repo+" l0").Trigger(t.Context(), client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}))
	desk.worker = desk.command("serve", "--listen", "127.0.0.1:0")
	desk.worker.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := desk.worker.StdoutPipe()
	testenv.Must(t, errors.Join(err, desk.worker.Start()))
	defer desk.kill()
	var printed struct{ URL string }
	testenv.Must(t, json.NewDecoder(out).Decode(&printed))
	root, token, _ := strings.Cut(printed.URL, "/?token=")
	for _, request := range [][2]string{{"POST", "/api/loops/" + filepath.Base(repo) + "/l1/run"}, {"GET", "/"}, {"GET", "/loops/" + filepath.Base(repo) + "/l1"}} {
		c.await(request[1], time.Minute, func() bool {
			req, _ := http.NewRequest(request[0], root+request[1], nil)
			req.Header.Set("Authorization", "Bearer "+token)
			resp, err := http.DefaultClient.Do(req)
			return err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK
		})
	}
	c.await("two more", time.Minute, func() bool { return count(desk.pawl("runs"), "done") == 4 })
}

func TestAWorkerLeavesWhatItCannotOrShouldNotRun(t *testing.T) {
	t.Parallel()
	c := newCompany(t, modeltest.Sequence(modeltest.Shell("cat lib/notes"), modeltest.Say("Done.")))
	c.config = strings.Replace(c.config, "pawl@", "pawl:hunter2-hunter2@", 1)
	files := shop("L1", 1)
	files["lib/notes"] = "Say hunter2-hunter2."
	desk, keyless, kept := c.machine(), c.machine(), testenv.Repo(t, files)
	desk.pawl("sync", kept, testenv.Repo(t, files))
	desk.pawl("sync", kept)
	keyless.company = &company{tb: t, env: append(slices.Clone(c.env), "MOCK_KEY=")}
	keyless.work()
	over := func(n int64) func() bool {
		return func() bool { return c.slotsOver() == n }
	}
	c.await("the slot of the repository that has left", time.Minute, over(1))
	time.Sleep(2 * time.Second)
	c.machine().work()
	c.await("the other", 3*time.Minute, over(2))
	runs := desk.pawl("runs")
	if runs.Get("#.[repo,outcome]|@flatten").Raw != fmt.Sprintf(`[%q,"done"]`, kept) || strings.Contains(c.model.Requests()[1].Body, "hunter2") {
		t.Error(runs, c.model.Requests())
	}
}
