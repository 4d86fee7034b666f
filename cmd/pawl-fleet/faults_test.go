package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/converter"

	"pawl/internal/fleet"
	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/ledger"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// Each subtest has a fleet of its own on shared servers. They mostly wait for timeouts, so they all run at once,
// whatever -parallel says.
func TestAFleetNeedsNoNursing(t *testing.T) {
	// This test is not parallel. Its subtests already fill the machine, and an overloaded Temporal server can stall.
	servers := newCluster(t, nil)
	gitea := forgetest.StartGitea(t)
	onGitea := func(test func(*testing.T, *cluster, *forgetest.Gitea)) func(*testing.T, *cluster) {
		return func(t *testing.T, c *cluster) { test(t, c, gitea) }
	}
	var subtests sync.WaitGroup
	for name, test := range map[string]func(*testing.T, *cluster){
		"set_up":         testSetUpAndSync,
		"unfit_worker":   testWorkerLeavesWhatItCannotOrShouldNotRun,
		"broken_workers": testBrokenWorkers,
		"red_gate":       testGateThatIsRedOnOneWorker,
		"stalled_link":   testStalledLink,
		"queueing":       testQueueingIsNotFailing,
		"forge_outage":   onGitea(testForgeOutage),
		"overtaken":      testOvertakenRun,
		"no_workflow":    testRunWithoutWorkflow,
		"no_worker":      testFleetWithoutWorkers,
		"schedules":      testScheduleAddedAgain,
		"lost_state":     testLostStateDirectory,
		"goals":          testHandedOverGoal,
		"imported":       testImportedRuns,
		"conversation":   onGitea(testAnswersAndReviewsOnTheForge),
	} {
		subtests.Go(func() { t.Run(name, func(t *testing.T) { test(t, servers.newTenant(t, name)) }) })
	}
	subtests.Wait()
}

var refusedKey = modeltest.Reply{Status: http.StatusUnauthorized, Body: `{"error": {"type": "authentication_error"}}`}

func sayDone(modeltest.Request) modeltest.Reply { return modeltest.Say("Done.") }

// writeNotes is a model that changes one file and is done.
func writeNotes(r modeltest.Request) modeltest.Reply {
	if stepIndex(r) == 0 {
		return modeltest.Shell(fmt.Sprintf("echo %d >> lib/notes", r.N))
	}
	return modeltest.Say("Done.")
}

// holdCall has the model play a script, but hold its reply to call n until release is called.
func (c *cluster) holdCall(n int, script modeltest.Script) (release func()) {
	released := make(chan struct{})
	c.model.Play(func(r modeltest.Request) modeltest.Reply {
		reply := script(r)
		if r.N == n-1 {
			reply.After = released
		}
		return reply
	})
	return sync.OnceFunc(func() { close(released) })
}

func (c *cluster) awaitWorkers(n int) {
	c.tb.Helper()
	c.await(fmt.Sprint(n, " workers"), patience, func() bool {
		workers, _ := fleet.Workers(c.tb.Context(), c.ledger())
		return len(workers) == n
	})
}

// pendingActivities returns the activity of each slot that has not ended, by the ID of its workflow.
func (c *cluster) pendingActivities() map[string]*workflow.PendingActivityInfo {
	c.tb.Helper()
	request := &workflowservice.ListWorkflowExecutionsRequest{
		Query: `WorkflowType = "pawl.slot" AND ExecutionStatus = "Running" AND TaskQueue = "` + c.queue + `"`,
	}
	slots, _ := c.client.ListWorkflow(c.tb.Context(), request) // A busy server may not answer, and callers ask again.
	pending := map[string]*workflow.PendingActivityInfo{}
	for _, slot := range slots.GetExecutions() {
		id := slot.GetExecution().GetWorkflowId()
		described, err := c.client.DescribeWorkflow(c.tb.Context(), id, "")
		if err != nil {
			continue
		}
		for _, activity := range described.RawResponse.GetPendingActivities() {
			pending[id] = activity
		}
	}
	return pending
}

func testBrokenWorkers(t *testing.T, c *cluster) {
	const loops = 4
	var allKeysAreStale atomic.Bool
	released := make(chan struct{})
	c.model.Play(func(r modeltest.Request) modeltest.Reply {
		if r.Header.Get("X-Api-Key") != modelKey || allKeysAreStale.Load() {
			return refusedKey
		}
		return modeltest.Reply{Text: "Done.", After: released}
	})
	admin, repo := c.newMachine(), testenv.Repo(t, shop("L1", loops))
	c.newMachine().startWorker("--parallel", "1", "--per-repo", "9")
	c.awaitWorkers(1)
	admin.pawl("sync", repo)
	c.awaitCalls(1, patience)

	// While the good worker is busy, the other three runs go to one with a stale key and one without a sandbox.
	c.newMachine("MOCK_KEY=sk-stale-0123456789").startWorker("--per-repo", "9")
	tools := testenv.Dir(t, nil)
	testenv.Sh(t, tools, `printf '#!/bin/sh\nexit 1\n' > bwrap; chmod +x bwrap`)
	c.newMachineWith(c.config+"sandbox: bubblewrap\n", "PATH="+tools+":"+os.Getenv("PATH")).startWorker("--per-repo", "9")
	c.await("both workers to be reported", patience, func() bool {
		troubles, _ := new(fleet.Fleet).Troubles(t.Context(), c.ledger())
		return len(troubles) == 2
	})
	needs := admin.pawl("status").Get(`needs.#(title%"*leaves its runs*")#.text`).Raw
	if !strings.Contains(needs, "key was not accepted") || !strings.Contains(needs, "bubblewrap") {
		t.Errorf("the status says %s", needs)
	}
	close(released)
	c.awaitRuns(loops, run.Done)
	if pauses, err := c.ledger().PauseStore().Reasons(t.Context()); len(pauses) > 0 || err != nil {
		t.Errorf("got the pauses %v, %v", pauses, err)
	}

	// An error that every worker has ends the run.
	allKeysAreStale.Store(true)
	last := testenv.Repo(t, shop("L1", 1))
	admin.pawl("sync", last)
	if r := c.awaitRuns(1, run.Errored)[0]; r.Resumes != 2 {
		t.Errorf("the run ended after %d resumes, and there are three workers: %s", r.Resumes, r.Detail)
	}

	// A command follows its run from worker to worker.
	admin.pawl("--repo", last, "unpause", "l0")
	if result := admin.pawl("resume", string(c.allRuns()[0].ID)); result.Get("outcome").Str != "error" {
		t.Errorf("got %s", result)
	}
}

func testGateThatIsRedOnOneWorker(t *testing.T, c *cluster) {
	c.model.Play(writeNotes)
	tools, files := testenv.Dir(t, map[string]string{"compiler": ""}), shop("L2", 1)
	files["test.sh"] += "test -f " + tools + "/compiler\n"
	admin, repo := c.newMachine(), testenv.Repo(t, files)
	// The worker that has the tool is known to the other, but cannot take the slot first.
	equipped := c.newMachine()
	config := fmt.Sprintf("%srepos: {%q: {expose: [%q]}}\n", c.config, equipped.home+"/state/clones"+repo, tools)
	testenv.Must(t, os.WriteFile(filepath.Join(equipped.home, "config.yaml"), []byte(config), 0o600))
	equipped.startWorker()
	c.awaitWorkers(1)
	equipped.kill()
	admin.pawl("sync", repo)
	c.newMachine("PAWL_TEST_INTERVAL=").startWorker()
	c.awaitRuns(1, run.Interrupted)
	equipped.startWorker()
	if r := c.awaitRuns(1, run.Done)[0]; r.Resumes != 1 {
		t.Errorf("got %d resumes", r.Resumes)
	}

	// A base that is red on both is red.
	files["test.sh"] = "false\n"
	admin.pawl("sync", testenv.Repo(t, files))
	if r := c.awaitRuns(1, run.Skipped)[0]; r.Ending != run.SkipBaseRed || r.Resumes != 1 || len(c.model.Requests()) != 2 {
		t.Errorf("got %s after %d resumes and %d calls", r.Ending, r.Resumes, len(c.model.Requests()))
	}
}

func testStalledLink(t *testing.T, c *cluster) {
	release := c.holdCall(2, writeNotes)
	link := testenv.NewLink(t, c.database)
	c.newMachine().pawl("sync", testenv.Repo(t, shop("L2", 1)))
	// This worker gets no reply, so only the end of its heartbeats can take the slot from it.
	c.newMachineVia(link.URL).startWorker("--parallel", "1")
	c.awaitCalls(2, patience)
	link.Stalled.Store(true)
	c.newMachine().startWorker()
	c.awaitRuns(1, run.Done)
	c.awaitSlots(1, patience)
	release()
	if calls := len(c.model.Requests()); calls != 3 {
		t.Errorf("got %d calls, want the first step once and the second twice", calls)
	}
}

func testQueueingIsNotFailing(t *testing.T, c *cluster) {
	release := c.holdCall(1, sayDone)
	repo := testenv.Repo(t, shop("L1", 2))
	c.newMachine().pawl("sync", repo)
	c.newMachine().startWorker("--per-repo", "1")
	c.awaitCalls(1, patience)
	// Of an item's attempts, only the failures count towards giving up.
	awaitAttempt := func(done func(attempts, failures int) bool) {
		c.await("an attempt", patience, func() bool {
			for _, activity := range c.pendingActivities() {
				var byWorker map[string]int
				_ = converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &byWorker)
				failures := 0
				for _, n := range byWorker {
					failures += n
				}
				if done(int(activity.GetAttempt()), failures) {
					return true
				}
			}
			return false
		})
	}
	awaitAttempt(func(attempts, failures int) bool { return attempts > 4 && failures == 0 })
	testenv.Must(t, os.Rename(repo, repo+".away"))
	release()
	awaitAttempt(func(attempts, failures int) bool { return failures >= 2 && attempts >= failures+4 })
	testenv.Must(t, os.Rename(repo+".away", repo))
	c.awaitRuns(2, run.Done)
}

// Both a fleet and `pawl serve` deliver once the forge is back, without another call to the model.
func testForgeOutage(t *testing.T, c *cluster, gitea *forgetest.Gitea) {
	c.model.Play(writeNotes)
	sites := c.addGiteaRepos(gitea, 2, shop("L2", 1))
	sites[0].Fail(forgetest.Failure{Call: "POST /git-receive-pack", Status: http.StatusBadGateway})
	sites[1].Fail(forgetest.Failure{Call: "POST /pulls", Status: http.StatusServiceUnavailable})
	c.newMachine().pawl("sync", sites[0].Remote())
	c.newMachine().startWorker()

	lone, clone := c.newLoneMachine(), testenv.Dir(t, nil)
	testenv.Sh(t, clone, "git clone -q "+sites[1].Remote()+" .")
	first := lone.pawl("serve", "--once", clone).Get("0")
	if first.Get("reason").Str != "forge" || !first.Get("resume_at").Exists() {
		t.Fatalf("got %s", first)
	}
	c.awaitRuns(1, run.Errored)
	for _, site := range sites {
		site.Fail(forgetest.Failure{})
	}
	time.Sleep(time.Until(first.Get("resume_at").Time()))
	if second := lone.pawl("serve", "--once", clone); second.Get("0.outcome").Str != "done" {
		t.Errorf("got %s", second)
	}
	c.awaitRuns(1, run.Done)
	for _, site := range sites {
		if open, err := site.Adapter(t).OpenPulls(t.Context()); len(open) != 1 || len(c.model.Requests()) != 4 {
			t.Errorf("got %d pull requests after %d calls: %v", len(open), len(c.model.Requests()), err)
		}
	}
}

func testOvertakenRun(t *testing.T, c *cluster) {
	c.holdCall(1, sayDone)
	admin, repo := c.newMachine(), testenv.Repo(t, shop("L1", 1))
	admin.pawl("sync", repo)
	worker := c.newMachine().startWorker()
	c.awaitCalls(1, patience)
	worker.kill()
	if result := admin.pawl("--repo", filepath.Base(repo), "run", "l0"); result.Get("outcome").Str != "done" {
		t.Fatalf("got %s", result)
	}
	worker.startWorker()
	c.awaitSlots(1, patience)
	if runs := c.allRuns(); len(c.model.Requests()) != 2 || runs[1].Outcome != run.Interrupted {
		t.Errorf("after %d calls, the old run is %s", len(c.model.Requests()), runs[1].Ending)
	}
}

func testRunWithoutWorkflow(t *testing.T, c *cluster) {
	c.holdCall(2, writeNotes)
	admin := c.newMachine()
	admin.pawl("sync", testenv.Repo(t, shop("L2", 1)))
	worker := c.newMachine().startWorker()
	c.awaitCalls(2, patience)
	c.await("the slot's workflow", patience, func() bool {
		for id := range c.pendingActivities() {
			return c.client.TerminateWorkflow(t.Context(), id, "", "") == nil
		}
		return false
	})
	worker.kill()
	worker.startWorker()
	r := c.awaitRuns(1, run.Done)[0]

	// The branch is in the worker's clone, and pawl refuses to run here.
	next := admin.pawl("status").Get("needs.#.next.#.command|@flatten").Array()
	for _, step := range next {
		if !strings.HasPrefix(step.Str, "pawl-fleet ") {
			t.Errorf("the status advises %q", step.Str)
		}
	}
	if len(next) == 0 || r.Resumes != 1 {
		t.Errorf("got the advice %s after %d resumes", next, r.Resumes)
	}
	for _, args := range [][]string{{"show", "nothing"}, {"approve", string(r.ID)}, {"help", "tend"}} {
		out, _ := admin.command(args...).CombinedOutput() // Some of these are errors.
		if got := string(out); strings.Contains(got, "pawl ") || !strings.Contains(got, "pawl-fleet ") {
			t.Errorf("%s prints %s", args, got)
		}
	}
}

// request sends a request with a bearer token, and returns the body of the response, or "" if there is none.
func request(t *testing.T, method, url, token, body string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testenv.Must(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testenv.Must(t, err)
	return string(data)
}

func testFleetWithoutWorkers(t *testing.T, c *cluster) {
	var notices atomic.Int64
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "No worker is running") {
			notices.Add(1)
		}
	}))
	defer webhook.Close()
	c.config += fmt.Sprintf("notify: {ops: {url: %q}}\n", webhook.URL)
	c.model.Play(sayDone)
	admin, repo := c.newMachine(), testenv.Repo(t, shop("L1", 1))
	admin.pawl("sync", repo)
	address := "127.0.0.1:" + testenv.FreePort(t)
	worker := c.newMachine().startWorker("--listen", address)
	c.awaitRuns(1, run.Done)
	dashboard, token := admin.startDashboard()
	awaitMetrics := func(url string, lines ...string) (metrics string) {
		c.await(fmt.Sprint(lines), patience, func() bool {
			metrics = request(t, http.MethodGet, url+"/metrics", token, "")
			return !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(metrics, line) })
		})
		return metrics
	}

	// A run counts once, on its worker, even if the dashboard follows it.
	c.await("the run to start", patience, func() bool {
		return answersOK(t, http.MethodPost, dashboard+"/api/loops/"+filepath.Base(repo)+"/l0/run", token)
	})
	awaitMetrics("http://"+address, `pawl_runs_total{loop="l0",outcome="done",reason="",repo="`+repo+`"} 2`,
		`pawl_slots_total{loop="l0"`, `pawl_spend_usd_total{loop="l0"`)
	if metrics := awaitMetrics(dashboard, "pawl_workers 1\n"); strings.Contains(metrics, "pawl_spend_usd_total") {
		t.Errorf("the dashboard counts a worker's run:\n%s", metrics)
	}

	health := func(path string) string { return request(t, http.MethodGet, dashboard+path, "", "") }
	c.await("a healthy fleet", patience, func() bool { return health("/healthz/fleet") == "ok\n" })

	before := notices.Load() // A worker on a very busy machine may have been late.
	worker.kill()
	admin.pawl("sync", repo, testenv.Repo(t, shop("L1", 2)))
	c.await("two queued slots", patience, func() bool {
		// Temporal's count is approximate, and may include a task that the killed worker has left.
		metrics := awaitMetrics(dashboard, "pawl_workers 0\n", "\npawl_queued ")
		return !strings.Contains(metrics, "\npawl_queued 0\n") && !strings.Contains(metrics, "\npawl_queued 1\n")
	})
	if own, all := health("/healthz"), health("/healthz/fleet"); own != "ok\n" || all != "not ok\n" {
		t.Errorf("without workers, the dashboard is %q and the fleet is %q", own, all)
	}
	c.await("the notice", patience, func() bool { return notices.Load() > before })
	if status := admin.pawl("status"); status.Get("needs.0.title").Str != "No worker is running" {
		t.Errorf("got %s", status)
	}

	for address, want := range map[string]string{c.temporal.Address: "ok", "127.0.0.1:" + testenv.FreePort(t): "failed"} {
		report := c.newMachine("TEMPORAL_ADDRESS="+address).pawl("doctor", "--quick")
		if report.Get(`checks.#(name=="temporal").status`).Str != want {
			t.Errorf("want %s for Temporal at %s: %s", want, address, report)
		}
	}
}

// Two schedulers with different lists keep removing and adding a schedule.
func testScheduleAddedAgain(t *testing.T, c *cluster) {
	c.model.Play(sayDone)
	admin, repo := c.newMachine(), testenv.Repo(t, shop("L1", 1))
	add := func() {
		if result := admin.pawl("sync", repo); result.Get("0.state").Str != "added" {
			t.Fatalf("got %s", result)
		}
	}
	for i := range 2 {
		time.Sleep(time.Second) // The ID of a slot's workflow has the time in seconds.
		add()
		c.await("the slot to be queued", patience, func() bool {
			described, err := c.schedule(repo).Describe(t.Context())
			return err == nil && described.Info.NumActions == 1
		})
		testenv.Must(t, c.schedule(repo).Delete(t.Context()))
		if i == 1 {
			// This worker cannot start a run, so that both slots have asked for one before the first begins.
			keyless := c.newMachine("MOCK_KEY=").startWorker()
			c.await("both slots", patience, func() bool { return len(c.pendingActivities()) == 2 })
			keyless.kill()
		}
	}
	c.newMachine().startWorker()
	c.awaitSlots(2, patience)
	add()
	time.Sleep(3 * time.Second) // A slot needs time to start.
	described, err := c.schedule(repo).Describe(t.Context())
	testenv.Must(t, err)
	if runs := c.allRuns(); len(runs) != 1 || described.Info.NumActions != 0 {
		t.Errorf("got %d runs, and %d more slots", len(runs), described.Info.NumActions)
	}
}

func testLostStateDirectory(t *testing.T, c *cluster) {
	c.model.Play(writeNotes)
	admin, repo := c.newMachine(), testenv.Repo(t, shop("L2", 1))
	admin.pawl("sync", repo)
	worker := c.newMachine().startWorker()
	c.awaitSlots(1, patience)
	state := filepath.Join(worker.home, "state")
	testenv.Must(t, os.Rename(state, state+".lost"))
	testenv.Sh(t, repo, "cp .pawl/loops/l0.md .pawl/loops/l1.md; git add -A; git commit -qm more")
	admin.pawl("sync", repo)
	if first := c.awaitRuns(2, run.Done)[1]; first.ProposalStatus != run.ProposalOpen {
		t.Errorf("the branch that was lost counts as %s", first.ProposalStatus)
	}

	// The commands about a repository need no clone of the user's.
	admin.pawl("--repo", repo, "pause", "l1")
	if loops := admin.pawl("--repo", repo, "list"); loops.Get(`#(paused)#.name`).Raw != `["l1"]` {
		t.Errorf("got %s", loops)
	}
	if got := admin.pawl("list").Raw; !strings.Contains(got, "--repo NAME") {
		t.Errorf("got %s", got)
	}
	if stats := admin.pawl("--repo", repo, "stats"); stats.Get("runs").Int() != 2 {
		t.Errorf("got %s", stats)
	}
	goal := admin.pawl("--repo", repo, "goal", "Take notes")
	if status := admin.pawl("status").Raw; goal.Get("outcome").Str != "done" || strings.Contains(status, "git -C") {
		t.Errorf("got %s, and the status %s", goal, status)
	}
}

func testImportedRuns(t *testing.T, c *cluster) {
	ask := modeltest.Use("ask_human", "question", "Which?")
	c.model.Play(modeltest.Sequence(
		modeltest.Shell("echo first > lib/notes"), ask,
		modeltest.Shell("echo "+modelKey[:8]+"''"+modelKey[8:]+" > lib/notes"), modeltest.Shell("echo none > lib/notes"), ask,
		modeltest.Shell("cat lib/notes"), modeltest.Say("Done.")))
	old, repo := c.newLoneMachine(), testenv.Repo(t, shop("L2", 2))
	clone := testenv.Dir(t, nil)
	testenv.Sh(t, clone, "git clone -q "+repo+" .")
	waiting := old.pawl("-C", clone, "run", "l0").Get("id").Str
	withSecret := old.pawl("-C", clone, "run", "l1").Get("id").Str

	old.program = "pawl-fleet"
	testenv.Must(t, os.WriteFile(filepath.Join(old.home, "config.yaml"), []byte(c.config), 0o600))
	imported := old.pawl("import")
	if imported.Get("left.#.run").Raw != fmt.Sprintf("[%q]", withSecret) || !strings.Contains(imported.Raw, "a secret") {
		t.Errorf("got %s", imported)
	}
	old.pawl("sync", repo)
	c.newMachine().startWorker()
	c.awaitWorkers(1)
	result := old.pawl("answer", waiting, "That one.")
	c.awaitRuns(1, run.Done)
	if !strings.Contains(c.model.Requests()[6].NewText(), "first") {
		t.Errorf("the worker does not have the checkpoint: %s", result)
	}
	// The loops have run before the move, so they wait for their schedule.
	if slots, err := c.ledger().SlotStore().List(t.Context(), ledger.RepoLoop{Repo: repo, Loop: "l0"}, 1); len(slots) > 0 {
		t.Errorf("got the slots %v, %v", slots, err)
	}
}

func testHandedOverGoal(t *testing.T, c *cluster) {
	release := c.holdCall(2, modeltest.Sequence(
		modeltest.Shell("echo first > lib/notes"), modeltest.Say("Nobody reads this."),
		modeltest.Use("ask_human", "question", "Which?"), modeltest.Say("Done.")))
	defer release()
	admin, repo := c.newMachine("MOCK_KEY="), testenv.Repo(t, shop("L2", 0))
	admin.pawl("sync", repo)
	dashboard, token := admin.startDashboard()
	var id string
	c.await("the goal to be accepted", patience, func() bool {
		body := fmt.Sprintf(`{"repo": %q, "text": "Take notes"}`, repo)
		id = gjson.Get(request(t, http.MethodPost, dashboard+"/api/goals", token, body), "run").Str
		return id != ""
	})
	// The goal outlasts the dashboard, its workflow and its first worker.
	admin.kill()
	testenv.Must(t, c.client.TerminateWorkflow(t.Context(), "pawl-run-"+id, "", ""))
	first := c.newMachine().startWorker()
	c.awaitCalls(2, patience)
	first.kill()
	followed := make(chan gjson.Result, 1)
	go func() { followed <- admin.pawl("show", id, "--follow") }()
	c.awaitRuns(1, run.Interrupted) // The command has found the run without a process.
	c.newMachine().startWorker()
	if result := <-followed; result.Get("outcome").Str != "waiting" {
		t.Errorf("the run was followed until it was %s", result.Get("outcome"))
	}
	admin.pawl("answer", id, "That one.")
	c.awaitRuns(1, run.Done)
	if diff := admin.pawl("show", id, "--diff").Raw; !strings.Contains(diff, "+first") || len(c.allRuns()) != 1 {
		t.Errorf("got %d runs, and the diff %s", len(c.allRuns()), diff)
	}
}

func testAnswersAndReviewsOnTheForge(t *testing.T, c *cluster, gitea *forgetest.Gitea) {
	c.model.Play(modeltest.Sequence(
		modeltest.Use("ask_human", "question", "Which rate?"),
		modeltest.Shell("echo 10 > rate.txt"), modeltest.Say("Added."),
		modeltest.Shell("echo 15 > rate.txt"), modeltest.Say("Changed.")))
	files := shop("L2", 0)
	files[".pawl/loops/issues.md"] = "---\npattern: issues\nlevel: L2\nbudget: {run: $5}\nschedule: '0 0 29 2 *'\n---\n"
	site := c.addGiteaRepos(gitea, 1, files)[0]
	issue := site.Open(forgetest.Dev, "Add a rate", "")
	site.Label(forgetest.Dev, issue)
	c.newMachine().pawl("sync", site.Remote())
	worker := c.newMachine().startWorker()

	// A worker that has just started looks at once, and then only every few minutes.
	whileStopped := func(act func()) {
		c.await("the worker to be idle", patience, func() bool {
			request := &workflowservice.CountWorkflowExecutionsRequest{
				Query: `ExecutionStatus = "Running" AND TaskQueue = "` + c.queue + `"`,
			}
			running, err := c.client.CountWorkflow(t.Context(), request)
			return err == nil && running.GetCount() == 0
		})
		worker.kill()
		act()
		worker.startWorker()
	}
	c.awaitRuns(1, run.Waiting)
	whileStopped(func() { site.Comment(forgetest.Dev, forge.Thread{Number: issue}, "Ten percent") })
	c.awaitRuns(1, run.Done)
	whileStopped(func() { site.Review(forgetest.Dev, issue+1, "rate.txt", "Make it 15") })
	c.awaitCalls(5, patience)
	requests := c.model.Requests()
	if !strings.Contains(requests[1].NewText(), "Ten percent") || !strings.Contains(requests[3].NewText(), "Make it 15") {
		t.Errorf("the model got %q and %q", requests[1].NewText(), requests[3].NewText())
	}
}
