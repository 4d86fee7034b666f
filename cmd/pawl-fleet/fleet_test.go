package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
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

// schedule returns Temporal's schedule for a repository's first loop.
func (c *cluster) schedule(repo string) client.ScheduleHandle {
	return c.client.ScheduleClient().GetHandle(c.tb.Context(), c.queue+" "+repo+" l0")
}

// awaitSchedules waits until Temporal lists exactly n schedules of this fleet. Its list lags behind changes.
func (c *cluster) awaitSchedules(n int) {
	c.tb.Helper()
	request := &workflowservice.ListSchedulesRequest{Namespace: "default"}
	c.await("the list of schedules", time.Minute, func() bool {
		list, err := c.client.WorkflowService().ListSchedules(c.tb.Context(), request)
		listed := 0
		for _, schedule := range list.GetSchedules() {
			if strings.HasPrefix(schedule.GetScheduleId(), c.queue+" ") {
				listed++
			}
		}
		return err == nil && listed == n
	})
}

// workflowHistories returns the events of all workflows as text.
func (c *cluster) workflowHistories() string {
	c.tb.Helper()
	ctx := c.tb.Context()
	workflows, err := c.client.ListWorkflow(ctx, &workflowservice.ListWorkflowExecutionsRequest{})
	testenv.Must(c.tb, err)
	var histories strings.Builder
	for _, workflow := range workflows.GetExecutions() {
		execution := workflow.GetExecution()
		events := c.client.GetWorkflowHistory(ctx, execution.GetWorkflowId(), execution.GetRunId(), false, 0)
		for events.HasNext() {
			event, err := events.Next()
			testenv.Must(c.tb, err)
			fmt.Fprintln(&histories, event)
		}
	}
	return histories.String()
}

func testSetUpAndSync(t *testing.T, c *cluster) {
	m := c.newMachine()
	a := testenv.Repo(t, shop("L1", 3))
	b := testenv.Repo(t, shop("L1", 1))
	expectSync := func(want string, args ...string) {
		t.Helper()
		if got := m.pawl(append([]string{"sync"}, args...)...); got.Get("#.state").Raw != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	// The list has a byte order mark, a comment, CRLF line endings, an empty line and a duplicate.
	list := "\ufeff# Ours\r\n" + a + "\r\n\r\n" + b + "\r\n" + a
	expectSync(`["added","added","added","added"]`, "--file", testenv.Dir(t, map[string]string{"list": list})+"/list")
	expectSync(`["kept","kept","kept","kept"]`, a, b)
	c.awaitSchedules(4)

	testenv.Sh(t, a, `cd .pawl/loops; sed -i "s/^schedule.*/schedule: '30 6 1 * MON'\ntimezone: Asia\/Tokyo/" l0.md
		echo broken > l1.md; git rm -q l2.md; git commit -qam change`)
	testenv.Sh(t, b, `mv .git away`)
	expectSync(`["broken","changed","broken","removed"]`, a, b)
	c.awaitSchedules(3)
	described, err := c.schedule(a).Describe(t.Context())
	testenv.Must(t, err)
	checkTokyoSchedule(t, described.Info.NextActionTimes)
	expectSync(`["broken","kept","removed"]`, a)

	local, err := ledger.OpenFile(t.Context(), filepath.Join(m.home, "state/ledger.db"), time.Now)
	testenv.Must(t, err)
	id, _ := testenv.Begin(t, local, a, "l0")
	testenv.Must(t, local.Close())
	imported := m.pawl("import")
	runs := c.newMachine().runs()
	if imported.Get("runs").Int() != 1 || runs.Get("0.id").Str != string(id) {
		t.Errorf("the import printed %s, and another machine lists %s", imported, runs)
	}

	for want, args := range map[string][]string{
		"has a login":        {"sync", "http://me:hunter2@127.0.0.1:1/a/b"},
		"give the URL":       {"sync"},
		"only the dashboard": {"serve", "--once"},
	} {
		if got := m.pawl(args...).Raw; !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %s, want %q", args, got, want)
		}
	}
}

// checkTokyoSchedule checks the next times of the schedule "30 6 1 * MON" in Tokyo.
// As in cron, the schedule is due both on the first of each month and on Mondays.
func checkTokyoSchedule(t *testing.T, times []time.Time) {
	t.Helper()
	tokyo := time.FixedZone("Tokyo", 9*60*60)
	var firsts, mondays int
	for _, at := range times {
		at = at.In(tokyo)
		switch {
		case at.Format("15:04") != "06:30":
			t.Errorf("the loop is due at %s", at)
		case at.Day() == 1:
			firsts++
		case at.Weekday() == time.Monday:
			mondays++
		default:
			t.Errorf("the loop is due on %s", at)
		}
	}
	if firsts == 0 || mondays == 0 {
		t.Errorf("the loop is due at %s", times)
	}
}

func TestAnotherWorkerTakesOverFromAFrozenOne(t *testing.T) {
	t.Parallel()
	c := newCluster(t, modeltest.Sequence(
		modeltest.Shell("echo first > lib/notes"),
		modeltest.Shell("sleep 3"),
		modeltest.Say("Nobody reads this.")))
	admin := c.newMachine()
	admin.pawl("sync", testenv.Repo(t, shop("L2", 1)))
	// A pooler must not keep the server from ending the worker's sessions.
	frozen := c.newMachineVia(testenv.PgBouncer(t, c.postgres, "session").Address).startWorker()
	c.awaitCalls(2, time.Minute)
	frozen.signal(syscall.SIGSTOP)

	c.model.Play(modeltest.Sequence(
		modeltest.Shell("cat lib/notes"),
		modeltest.Use("ask_human", "question", "Which confidential one?"),
		modeltest.Say("Done.")))
	second := c.newMachine().startWorker()
	c.awaitCalls(2, 2*time.Minute)
	c.awaitRuns(1, "waiting")
	id := admin.runs().Get("0.id").Str
	if notes := c.model.Requests()[1].NewText(); !strings.Contains(notes, "first") {
		t.Errorf("the second worker's files have %q", notes)
	}

	before := admin.pawl("show", id).Raw
	frozen.signal(syscall.SIGCONT)
	time.Sleep(5 * time.Second) // The first worker needs time to finish its command and try to continue.
	if after := admin.pawl("show", id).Raw; after != before || len(c.model.Requests()) != 2 {
		t.Errorf("the frozen worker continued: %d calls, and %s", len(c.model.Requests()), after)
	}

	// A third worker has only the ledger to start from, and the machine that answers has no key for the model.
	frozen.kill()
	second.kill()
	c.newMachine().startWorker()
	admin.env = append(testenv.Env(), "TEMPORAL_ADDRESS="+c.temporal.Address)
	admin.pawl("pause")
	if result := admin.pawl("answer", id, "Not now."); !strings.Contains(result.Get("error").Str, "paused") {
		t.Errorf("got %s", result)
	}
	admin.pawl("unpause")
	result := admin.pawl("answer", id, "The confidential one, "+modelKey+".")
	if result.Get("outcome").Str != "done" || !strings.Contains(c.model.Requests()[2].NewText(), "confidential") {
		t.Errorf("got %s", result)
	}
	if diff := admin.pawl("show", id, "--diff").Raw; !strings.Contains(diff, "+first") {
		t.Errorf("the diff is %s", diff)
	}

	dump := testenv.DumpPostgres(t, c.postgres)
	if strings.Contains(dump, modelKey) {
		t.Error("the ledger has the key that was in an answer")
	}
	if !strings.Contains(dump, "The confidential one") {
		t.Error("the ledger does not have the answer")
	}
	histories := c.workflowHistories()
	if !strings.Contains(histories, id) || !strings.Contains(histories, "SIGNALED") {
		t.Errorf("Temporal has no record of the run or of its signal:\n%s", histories)
	}
	if strings.Contains(histories, "confidential") || strings.Contains(histories, modelKey) {
		t.Errorf("Temporal has the text of a prompt or an answer:\n%s", histories)
	}
}

func TestWithoutItsDatabaseAWorkerCallsNoModel(t *testing.T) {
	t.Parallel()
	c := newCluster(t, modeltest.Sequence(modeltest.Shell("sleep 2"), modeltest.Say("Done.")))
	admin := c.newMachine()
	repo := testenv.Repo(t, shop("L1", 2))
	admin.pawl("sync", repo)
	c.newMachine().startWorker("--per-repo", "1")
	c.awaitCalls(1, time.Minute)

	c.postgres.Stop()
	time.Sleep(8 * time.Second) // The worker needs time to finish its command and try to continue.
	if calls := len(c.model.Requests()); calls != 1 {
		t.Errorf("the model got %d calls, want 1", calls)
	}
	if result := admin.pawl("-C", repo, "run", "l0"); !strings.Contains(result.Get("error").Str, "does not open") {
		t.Errorf("got %s", result)
	}
	c.postgres.Start()
	c.awaitCalls(3, 2*time.Minute)
	c.awaitRuns(2, "done")

	// Both Temporal and the dashboard can start a run.
	trigger := client.ScheduleTriggerOptions{Overlap: enums.SCHEDULE_OVERLAP_POLICY_BUFFER_ONE}
	testenv.Must(t, c.schedule(repo).Trigger(t.Context(), trigger))
	baseURL, token := admin.startDashboard()
	loopPage := "/loops/" + filepath.Base(repo) + "/l1"
	for _, request := range []struct{ method, path string }{
		{http.MethodPost, "/api" + loopPage + "/run"},
		{http.MethodGet, "/"},
		{http.MethodGet, loopPage},
	} {
		c.await(request.path, time.Minute, func() bool { return answersOK(t, request.method, baseURL+request.path, token) })
	}
	c.awaitCalls(5, time.Minute)
	c.awaitRuns(4, "done")
}

// startDashboard starts `pawl-fleet serve` in the background.
func (m *machine) startDashboard() (baseURL, token string) {
	m.tb.Helper()
	cmd := m.command("serve", "--listen", "127.0.0.1:0")
	stdout, err := cmd.StdoutPipe()
	testenv.Must(m.tb, err)
	m.startInBackground(cmd)
	var printed struct{ URL string }
	testenv.Must(m.tb, json.NewDecoder(stdout).Decode(&printed))
	baseURL, token, _ = strings.Cut(printed.URL, "/?token=")
	return baseURL, token
}

// answersOK reports whether a request with a bearer token gets the status 200.
func answersOK(t *testing.T, method, url, token string) bool {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	testenv.Must(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func testWorkerLeavesWhatItCannotOrShouldNotRun(t *testing.T, c *cluster) {
	c.model.Play(modeltest.Sequence(modeltest.Shell("cat lib/notes"), modeltest.Say("Done.")))
	// The database's password is also in a file that the agent reads, and must not reach the model.
	c.config = strings.Replace(c.config, "@", ":hunter2-hunter2@", 1)
	files := shop("L1", 1)
	files["lib/notes"] = "Say hunter2-hunter2."
	kept := testenv.Repo(t, files)
	removed := testenv.Repo(t, files)
	admin := c.newMachine()
	admin.pawl("sync", kept, removed)
	admin.pawl("sync", kept)

	// A worker without a key ends the slot of the removed repository, and leaves the other slot for another worker.
	c.newMachine("MOCK_KEY=").startWorker()
	c.awaitSlots(1, time.Minute)
	time.Sleep(2 * time.Second) // The worker needs time to try the other slot.
	c.newMachine().startWorker()
	c.awaitSlots(2, 3*time.Minute)

	if runs := admin.runs(); runs.Get("#.[repo,outcome]|@flatten").Raw != fmt.Sprintf(`[%q,"done"]`, kept) {
		t.Fatal(runs)
	}
	if body := c.model.Requests()[1].Body; strings.Contains(body, "hunter2") {
		t.Errorf("the model got the database's password: %s", body)
	}
}
