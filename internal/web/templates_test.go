package web

import (
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"text/template/parse"
	"time"

	"pawl/internal/advice"
	"pawl/internal/bench/report"
	"pawl/internal/diffview"
	"pawl/internal/inbox"
	"pawl/internal/ledger"
	"pawl/internal/query"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/served"
	"pawl/internal/service"
	"pawl/internal/stats"
	"pawl/internal/testenv"
)

// The compiler does not check the names in a template, and a wrong name fails only when its branch is executed.
// So this test renders sample pages, and requires that together they execute every branch of every template.
func TestEveryBranchOfEveryTemplateRenders(t *testing.T) {
	render := testRenderer(t)
	unreached := map[string]bool{}
	for _, page := range render.pages {
		trackBranches(t, page, unreached)
	}
	for _, sample := range slices.Concat(overviewSamples(), loopSamples(), runSamples(), deliverySamples(), diffSamples(t),
		benchSamples(), otherSamples()) {
		html, err := execute(render.pages[sample.page], layoutTemplate, sample.data)
		if err != nil {
			t.Errorf("%s: %v", sample.page, err)
			continue
		}
		html = strings.Join(strings.Fields(html), " ")
		for _, want := range sample.want {
			if !strings.Contains(html, want) {
				t.Errorf("%s: %q is missing from %s", sample.page, want, html)
			}
		}
	}
	// The live stream renders these on their own.
	_, err := execute(render.pages["run"], "inline change", change{})
	testenv.Must(t, err)
	_, err = execute(render.pages["run"], "unreadable change", "it is gone")
	testenv.Must(t, err)
	for _, location := range slices.Sorted(maps.Keys(unreached)) {
		t.Errorf("no sample reaches the branch at %s", location)
	}
}

func TestEventsWithoutAnEntryLeaveTheListEmpty(t *testing.T) {
	record := testRecord(run.Success, run.Admitted{}, run.Scanned{}, run.Prepared{}, run.Verified{})
	page := newRunPage(record, query.Surroundings{}, 0)
	if html, err := execute(testRenderer(t).pages["run"], "entries", page); html != "" || err != nil {
		t.Errorf("got %q, %v", html, err)
	}
}

func TestAPrunedRunCannotBeStopped(t *testing.T) {
	record := testRecord(run.WaitQuestion)
	record.Pruned = true
	html, err := execute(testRenderer(t).pages["run"], "stop", newRunPage(record, query.Surroundings{}, 0))
	if err != nil || strings.Contains(html, ">Stop<") {
		t.Errorf("got %s, %v", html, err)
	}
}

func testRenderer(t *testing.T) *renderer {
	t.Helper()
	repos := &served.Set{}
	repos.Put(served.Repo{Key: "host/shop", Root: "/srv/shop"})
	render, err := newRenderer(repos)
	testenv.Must(t, err)
	return render
}

// trackBranches adds the location of each branch of a page's templates to unreached.
// It also inserts an action into each branch, which removes that location when it is executed.
func trackBranches(t *testing.T, page *template.Template, unreached map[string]bool) {
	t.Helper()
	funcs := template.FuncMap{"reach": func(location string) string {
		delete(unreached, location)
		return ""
	}}
	page.Funcs(funcs)
	var track func(tree *parse.Tree, branch *parse.ListNode)
	track = func(tree *parse.Tree, branch *parse.ListNode) {
		if branch == nil || parse.IsEmptyTree(branch) {
			return
		}
		for _, node := range branch.Nodes {
			var fork parse.BranchNode
			switch node := node.(type) {
			case *parse.IfNode:
				fork = node.BranchNode
			case *parse.RangeNode:
				fork = node.BranchNode
			case *parse.WithNode:
				fork = node.BranchNode
			}
			track(tree, fork.List)
			track(tree, fork.ElseList)
		}
		location, _ := tree.ErrorContext(branch)
		unreached[location] = true
		probe, err := parse.Parse("probe", fmt.Sprintf("{{$_ := reach %q}}", location), "", "", funcs)
		testenv.Must(t, err)
		branch.Nodes = slices.Concat(probe["probe"].Root.Nodes, branch.Nodes)
	}
	for _, tmpl := range page.Templates() {
		track(tmpl.Tree, tmpl.Tree.Root)
	}
}

// sample is the data for a page, with some of the text that the page must contain.
type sample struct {
	page string
	data any
	want []string
}

func newSample(page string, data any, want ...string) sample {
	return sample{page: page, data: data, want: want}
}

func sampleRuns() []run.Run {
	return []run.Run{
		{ID: "r1", Repo: "host/shop", Loop: "deps", Ending: run.Success},
		{ID: "r2", Repo: "host/shop", Title: "A goal", Ending: run.FailGate},
	}
}

func sampleLoops() []query.ServedLoop {
	lowered := query.ServedLoop{
		Repo: "shop",
		LoopStatus: query.LoopStatus{
			Name:     "deps",
			Level:    run.L2,
			Budget:   run.Budget{run.PerRun: run.Dollar, run.PerDay: 4 * run.Dollar, run.PerWeek: 5 * run.Dollar},
			Spent:    run.Budget{run.PerDay: run.Dollar, run.PerWeek: 3 * run.Dollar},
			Schedule: "daily",
			NextRun:  time.Now().Add(150 * time.Minute),
			Lowered:  "L2 needs an audit",
		},
		EffectiveLevel: run.L1,
		Recent:         []ledger.RunOutcome{{ID: "r1", Ending: run.Success}},
	}
	return []query.ServedLoop{
		lowered,
		{LoopStatus: query.LoopStatus{Name: "paused", Level: run.L1, Paused: "you paused it", Unmetered: true}},
		{LoopStatus: query.LoopStatus{Name: "broken", Error: "unknown key"}},
		{LoopStatus: query.LoopStatus{Name: "new", Level: run.L3}, EffectiveLevel: run.L3},
		{LoopStatus: query.LoopStatus{Name: "due", NextRun: time.Now(), Budget: run.Budget{run.PerDay: 0}}},
	}
}

func sampleRepos() []served.Repo {
	return []served.Repo{
		{Name: "shop", Branch: "main", Note: "origin is unreachable", Error: "bad configuration"},
		{Name: "blog", Branch: "trunk"},
	}
}

func overviewSamples() []sample {
	needs := []inbox.Need{
		{Kind: "review", Run: "r1", URL: "https://forge.test/1", Since: time.Now(), Wait: "w1"},
		{Kind: "skipped", Repo: "shop", Loop: "deps", URL: "https://forge.test/2"},
		{Kind: "paused", Repo: "a#b/c", Loop: "x", Wait: "w2", Next: []advice.Step{advice.Unpause("x", advice.Place{})}},
	}
	days := make([]ledger.Day, 30)
	days[22].Cost = 2 * run.Dollar
	days[23].Cost = run.Dollar
	busy := overviewPage{
		Overview:   query.Overview{Needs: needs, Running: sampleRuns(), Days: days, Repos: sampleRepos()},
		Loops:      sampleLoops(),
		TotalLoops: 2*pageSize + 1,
		Offset:     pageSize,
	}
	paused := query.Overview{Needs: needs[:1], Repos: sampleRepos(), Paused: "you paused all runs"}
	return []sample{
		newSample("overview", overviewPage{}, "<h1>Nothing needs you</h1>", "Nothing has been billed"),
		newSample("overview", overviewPage{Overview: paused}, "1 thing needs you", "main of shop or trunk of blog"),
		newSample("overview", busy, "3 things need you", `action="/runs/r1/dismiss"`, `name="wait" value="w1"`,
			`action="/loops/a%23b%2Fc/x/dismiss"`, "pawl unpause x", "due now", "of $0.00 a day",
			"$1.00 in the last 7 days", "$3.00 in 30 days",
			"most expensive day: $2.00", `$3.00 <span class="dim">of $5.00 a week`, `"/?offset=0"`, `"/?offset=100"`),
	}
}

func loopSamples() []sample {
	loops := sampleLoops()
	details := query.LoopDetails{
		ServedLoop: loops[0],
		Scorecard: stats.Scorecard{
			ByRung:     []stats.RungRecord{{Rung: 2, Model: "a/dear"}},
			Runs:       2,
			FirstTry:   stats.NewRate(1, 2),
			CostPerRun: new(25 * run.Cent),
			Flags:      []stats.Flag{{Text: "Costs are rising."}},
		},
		Slots:     []run.Slot{{State: run.SlotRan, Run: "r1"}, {State: run.SlotMissed, Count: 3}},
		Runs:      sampleRuns(),
		NextLevel: &query.NextLevel{Level: run.L2, Needs: []string{"an `audit`"}},
		History:   []ledger.RunOutcome{{Ending: run.Success, Metered: 4 * run.Cent}, {Ending: run.FailGate}},
		RunCap:    run.Dollar,
	}
	paused := query.LoopDetails{ServedLoop: loops[1], Scorecard: stats.Scorecard{Unmetered: 1}, History: details.History}
	allPaused, unmetered := paused, paused
	allPaused.AllPaused, unmetered.Paused = true, ""
	return []sample{
		newSample("loop", newLoopPage(details), `action="/loops/shop/deps/run"`, "in 2 hours", "50%", "$0.25", "3 in a row",
			"L2 needs an audit", "<code>audit</code>", "up to $1.00", "most expensive run: $0.04", ">1 failed<"),
		newSample("loop", newLoopPage(paused), "because you paused it.", ">Unpause<"),
		newSample("loop", newLoopPage(allPaused), `action="/unpause"`),
		newSample("loop", newLoopPage(unmetered), "cannot limit the cost", "own cost is unknown"),
		newSample("loop", newLoopPage(query.LoopDetails{ServedLoop: loops[2]}), "unknown key", "has not run yet"),
	}
}

// testRecord returns the record of a goal whose main task has the given events.
func testRecord(ending run.Ending, data ...run.EventData) runlog.Record {
	record := runlog.Record{Run: run.Run{ID: "r1", Kind: run.KindGoal, Title: "A goal", Ending: ending}}
	for _, d := range data {
		record.Events = append(record.Events, testEvent(run.MainTask, d))
	}
	return record
}

func testEvent(task string, data run.EventData) run.Event {
	return run.Event{Key: run.Key{Task: task}, Kind: data.Kind(), Data: data}
}

// everyKindOfEvent returns the record of a running goal that has each kind of event.
func everyKindOfEvent() runlog.Record {
	tests := &run.TestSummary{FailedOnBase: []string{"TestFixed"}, Missing: slices.Repeat([]string{"TestGone"}, 11)}
	gates := []run.GateResult{
		{Name: "test", Run: "go test", Passed: true, Base: run.Red, Log: "ok shop", Tests: tests, Notice: "It is odd."},
		{Name: "vet", Output: "a.go:1: unused", BaseTests: true, Tests: &run.TestSummary{Truncated: true}},
		{Name: "quiet", Passed: true},
	}
	call := run.ToolCall{ID: "c1", Name: "read", Input: json.RawMessage(`{"path": "a\"b.go"}`)}
	record := testRecord(run.Ending{Outcome: run.Running},
		run.Admitted{Spec: run.Spec{Prompt: "A goal, at length", Base: run.Base{Name: "origin/next"}}},
		run.Scanned{Findings: "One TODO" + strings.Repeat(" and more", maxEntryText)},
		run.Reported{},
		run.Applied{Included: []string{"left-pad"}},
		run.SandboxChosen{Sandbox: "landlock", Gaps: []string{"memory"}},
		run.SetupStarted{Run: "npm ci"},
		run.Prepared{Gates: gates},
		run.StageStarted{Stage: run.StageWork},
		run.RoundStarted{Prompt: "Fix it."},
		run.PromptAdded{Text: "Continue."},
		run.PromptAdded{Assignment: run.Assignment{Kind: run.AssignRepair}},
		run.CallFailed{Error: "overloaded"},
		run.Replied{Reply: run.Reply{Stop: run.StopMaxTokens, RawStop: "length"}},
		run.Replied{Reply: run.Reply{Stop: run.StopToolUse, Text: "**Reading**", Calls: []run.ToolCall{call}}},
		run.StepFinished{
			Results:  []run.ToolResult{{CallID: "c1", Output: "package \x1b[31ma"}, {Failed: true}},
			Snapshot: run.Snapshot{Notice: "A file was skipped."},
		},
		run.Planned{Tasks: []run.PlanItem{{ID: "a", Task: "Do a.", Gate: "make", Evals: []string{"Is it tidy?"}}}},
		run.SpecDrafted{},
		run.WorkFinished{},
		run.Inspected{},
		run.Verified{Gates: gates},
		run.Proved{Proof: run.Proof{Verdict: run.NotNeeded}},
		run.Proved{Proof: run.Proof{Verdict: run.Unproven}},
		run.Judged{Verdict: run.Verdict{Passed: true, Reason: "it is tidy"}},
		run.EndDecided{},
		run.Delivered{},
		run.Ended{Ending: run.FailGate, Detail: "vet fails"},
		run.Intervened{Action: run.HintRepair, Text: "<b>Look again.</b>"},
		run.Enqueued{},
		run.Resumed{},
		run.Rewound{From: "r0"},
		run.Replied{Bill: run.Bill{Cost: 1}},
		run.Intervened{Action: run.FollowUp, Text: "And more."},
		run.Admitted{Spec: run.Spec{Prompt: "A goal, at length", Base: run.Base{Name: "pawl/a-goal"}}},
		run.Intervened{Action: run.FollowUp, Text: "And less."},
		run.ChildEnded{ChildRun: run.ChildRun{ID: "r2", Title: "Add a cart", Ending: run.Success}},
		run.Noted{Text: "A note."},
	)
	record.Events = append(record.Events,
		testEvent("main/a", run.TaskOpened{Text: "Do a."}), testEvent("main/a", run.TaskClosed{Ending: run.Success}))
	record.Gates, record.InheritedSteps, record.Checkpoint = gates, 2, "c1"
	return record
}

func runSamples() []sample {
	conversation := []run.EventData{run.RoundStarted{}, run.Replied{}, run.StepFinished{}}

	done := testRecord(run.Success, conversation...)
	done.Report = "It is **done**."
	done.From = "r0"
	done.Repairs = 1
	done.URL = "https://forge.test/1"
	done.Evals = []run.Verdict{{Advisory: true}, {}}
	done.Proof = &run.Proof{
		Verdict:     run.Proven,
		Detail:      "a test fails",
		Failures:    []run.ProofFailure{{Name: "TestA", Message: "<b>got 5"}, {Name: "TestB", MissingName: true}},
		FlakyBefore: []string{"TestC"},
		Faults:      run.ProofFaults{Survivors: []run.Survivor{{Path: "a.go", Line: 3, Change: "< became <="}}},
		Notes:       []string{"The time ran out."},
	}
	done.Proof.FailedBefore = []string{"TestA", "TestB", "TestD"}
	done.ChangedTests = []string{"a_test.go"}

	waiting := testRecord(run.WaitApproval, append(conversation, run.Planned{Tasks: []run.PlanItem{{ID: "a"}}})...)
	waiting.Detail = "The plan needs approval."
	waiting.Question = "Is this *right*?"

	halted := testRecord(run.HaltBudget, conversation...)
	halted.Report = "Nearly there."
	halted.Tasks = []run.Task{
		{Name: "main/a", Ending: run.Success, Steps: 2},
		{Name: "main/a/b", Ending: run.Ending{Outcome: run.Running}},
		{Name: "main/c", After: []string{"a"}},
	}

	interview := testRecord(run.FailGate)
	interview.Kind = run.KindInterview
	interview.Report = "# Spec"
	interview.PawlWroteReport = true

	judged := testRecord(run.FailEval, conversation...)
	judged.Evals = []run.Verdict{{}}
	judged.Loop, judged.Parent, judged.WorkURL = "issues", "r0", "https://forge.test/2"

	parent := testRecord(run.Success)
	parent.Children = []run.ChildRun{{ID: "r2", Ending: run.Success, URL: "https://forge.test/1"}, {ID: "r3"}}

	epic := testRecord(run.Success)
	epic.Tier = run.TierEpic

	ladder := testRecord(run.HaltBudget)
	ladder.Attempts = []run.Attempt{
		{Number: 1, Model: "a/cheap", Ending: run.Success, Checkpoint: "c1", Kept: true, Why: "it is proven"},
		{Number: 2, Model: "a/dear", Agent: "claude", Ending: run.Ending{Outcome: run.Running}},
	}
	ladder.Events = append(ladder.Events,
		testEvent("attempt-1", run.AttemptOpened{Model: "a/cheap"}),
		testEvent("attempt-1/a", run.Rebased{Conflicts: []string{"list.txt"}}),
		testEvent("attempt-1", run.AttemptClosed{Ended: run.Ended{Ending: run.Success}}))

	pruned := run.Run{Loop: "deps", Repo: "host/shop", Pruned: true, Agent: "claude", Gates: []run.GateResult{{}}}

	stopping := testRecord(run.Ending{Outcome: run.Running},
		run.Admitted{Spec: run.Spec{Prompt: "Look."}}, run.Prepared{Gates: []run.GateResult{{}}, Cached: true})
	stopping.Stopping, stopping.Loop, stopping.PawlWroteReport = true, "look", true

	swept := testRecord(run.Success)
	swept.Report, swept.PawlWroteReport = "*Updated*", true

	dayCap := run.Spec{Caps: []run.Cap{{Period: run.PerDay}}}
	capped := testRecord(run.HaltBudget, run.Admitted{Spec: dayCap})
	_, capped.ResumeAt = run.PerDay.Bounds(time.Now())
	paused := query.Surroundings{Pause: &ledger.Pause{Why: "all runs are paused"}}
	return []sample{
		newSample("run", newRunPage(stopping, query.Surroundings{}, 0), ">stopping<", "was not run again"),
		newSample("run", newRunPage(swept, query.Surroundings{}, 0), "<em>Updated</em>"),
		newSample("run", newRunPage(capped, paused, 0), "halts again at once", "because all runs are paused"),
		newSample("run", newRunPage(everyKindOfEvent(), query.Surroundings{}, 0),
			">Stop<", `aria-current="step">work<`, "One TODO", "left-pad", "not enforced: memory", "npm ci",
			"test is red", "overloaded", ">length<", ">step 2<", "<strong>Reading</strong>", "path: a&#34;b.go",
			"went from red to green", "yes: it is tidy", "&lt;b&gt;Look again.", `<span class="tag quiet">a</span>`,
			"from origin/next", ">A goal, at length<", ">And more. Then: And less.<",
			">go test<", ">ok shop<", "1 fixed", "TestFixed", ">inherited<",
			"Read all of it", "&lt;$0.01"),
		newSample("run", newRunPage(done, query.Surroundings{}, 2),
			"Ask for a change", ">Rewind<", "<strong>done</strong>", "Show 2 earlier events", "live?after=3",
			"<b>Proven:</b> a test fails.", "&lt;b&gt;got 5", "<code>a.go:3</code> &lt; became &lt;=",
			"1 more failed before", "TestD"),
		newSample("run", newRunPage(waiting, query.Surroundings{}, 0),
			">Approve<", "approval.<div", "Is this *right*?", "carries out the plan"),
		newSample("run", newRunPage(halted, query.Surroundings{}, 0),
			"A hint", ">Resume<", "budget_usd", "not verified", "unfinished"),
		newSample("run", newRunPage(judged, query.Surroundings{}, 0),
			">issues: A goal</span>", "Overrule the judge", `href="/runs/r0"`),
		newSample("run", newRunPage(parent, query.Surroundings{CurrentChildren: parent.Children}, 0),
			`href="/runs/r2"`, "not started"),
		newSample("run", newRunPage(epic, query.Surroundings{CurrentChildren: parent.Children}, 0), ">Features<"),
		newSample("run", newRunPage(ladder, query.Surroundings{}, 0),
			"because it is proven", "claude:a/dear", "diff?attempt=1", "starts, with a/cheap", "<code>list.txt</code>"),
		newSample("run", newRunPage(interview, query.Surroundings{}, 0), "<h2> Report", "># Spec</pre>"),
		newSample("run", newRunPage(runlog.Record{Run: pruned}, query.Surroundings{}, 0),
			"past its retention", `"/loops/shop/deps"`),
	}
}

func deliverySamples() []sample {
	page := func(ending run.Ending, around query.Surroundings) runPage {
		record := testRecord(ending)
		record.Kind, record.Commit, record.Checkpoint, record.Started = run.KindLoop, "c1", "c2", time.Now()
		return newRunPage(record, around, 0)
	}
	pull := func(status run.ProposalStatus) *run.Proposal {
		return &run.Proposal{URL: "https://forge.test/1", Number: 1, Status: status, AutoMerge: true}
	}
	edited := pull(run.ProposalEdited)
	edited.Decided, edited.Merge = time.Now(), "abc"
	branch := query.Surroundings{
		Proposal: &run.Proposal{Branch: "pawl/a", Status: run.ProposalOpen},
		Review:   []advice.Step{{Command: "git merge pawl/a"}},
	}
	return []sample{
		newSample("run", page(run.FailGate, branch), "git merge pawl/a", "has not been delivered"),
		newSample("run", page(run.Success, query.Surroundings{Proposal: pull(run.ProposalOpen), OtherRuns: sampleRuns()}),
			"Pawl merges it", "First run:", "Follow-up:", "review the pull request"),
		newSample("run", page(run.Success, query.Surroundings{Proposal: edited}), "merged after edits", "<code>abc<"),
		newSample("run", page(run.Success, query.Surroundings{Proposal: pull(run.ProposalReverted)}), ">reverted<"),
	}
}

func diffSamples(t *testing.T) []sample {
	t.Helper()
	patch := "diff --git a/a.go b/a.go\nnew file mode 100644\n@@ -1 +1 @@\n-a\n+if <b>\u202e" + strings.Repeat("x", 3000) +
		"\n+c\ndiff --git a/b b/b\n@@ -1 +1 @@\n-a\n+b\n"
	read := func(options diffview.Options) diffview.Diff {
		options.Survivors = []run.Survivor{{Path: "a.go", Line: 1, Change: "< became <="}}
		diff, err := diffview.Read(strings.NewReader(patch), options)
		testenv.Must(t, err)
		return diff
	}
	later := run.Run{ID: "r1", Ending: run.FailGate, Commit: "c1", Checkpoint: "c2"}
	cut := change{Run: later, Diff: read(diffview.Options{Lines: 3, LinesPerFile: 3})}
	cut.MoreFiles = 7
	one := change{Run: later, OfDelivered: true, Only: "b"}
	one.Diff = read(diffview.Options{Lines: 1, LinesPerFile: 1, Only: "b"})
	return []sample{
		newSample("diff", change{}, "has not changed any files"),
		newSample("diff", change{Attempt: 2}, `diff?attempt=2" aria-current="page">Attempt 2`),
		newSample("diff", cut, `<span class="keyword">if</span> &lt;b&gt;`, `\u202e`, "&lt; became &lt;=", "7 more files",
			"The last 1 line", `href="/runs/r1/diff?file=b"`, "has not been delivered", "the rest of this line"),
		newSample("diff", one, "The last 2 lines", "/runs/r1/diff.patch?of=delivered", "Show all files"),
	}
}

func otherSamples() []sample {
	fullPage := runsPage{
		Runs:     slices.Repeat(sampleRuns(), pageSize/2),
		Outcomes: run.Outcomes(),
		Query:    url.Values{"loop": {"deps"}, "outcome": {"done"}, "repo": {"shop"}},
		Repos:    sampleRepos(),
		HasNewer: true,
		HasOlder: true,
	}
	withState := func(state service.AuditState) readinessPage {
		return readinessPage{Readiness: service.Readiness{Repo: "shop", AuditState: state}, Repos: sampleRepos()}
	}
	audit := &readiness.Audit{
		Ceiling: run.L1,
		Partial: true,
		Green:   true,
		Branch:  "feature",
		Next:    []string{"a `gate`"},
		Checks:  []readiness.Check{{Points: 2, Max: 2, Measured: true}, {Points: 1, Max: 2}, {Max: 2, Fix: "Add CI."}},
	}
	failed := service.AuditState{Error: "setup failed", Audit: &readiness.Audit{Ceiling: run.L2}}
	return []sample{
		newSample("runs", runsPage{Query: url.Values{}}, "No runs match"),
		newSample("runs", fullPage, "Runs of deps", `aria-current="page">done<`, "/runs?before=", "Older runs"),
		newSample("readiness", withState(service.AuditState{Doing: "seeding"}), "Measuring: seeding", " disabled>"),
		newSample("readiness", withState(service.AuditState{Audit: audit}), "L2 needs", "<code>gate</code>", "Add CI."),
		newSample("readiness", withState(failed), "setup failed", "L3 needs", "bad configuration"),
		newSample("goal", goalPage{Repos: sampleRepos(), DefaultCap: 5 * run.Dollar}, `value="5"`),
		newSample("goal", goalPage{Repos: sampleRepos(), Form: url.Values{"repo": {"blog"}, "pr": {"on"}}, Error: "no gate"},
			"selected>blog<", " checked>", "no gate"),
		newSample("error", errorPage{Cause: "it broke", Typed: "my answer", Back: "/runs"}, "it broke", "my answer"),
	}
}

func benchSamples() []sample {
	scored := run.TaskScored{ID: "abc", Title: "Fix <b>", Trials: []run.Trial{
		{Ending: run.Success, Solved: true}, {Ending: run.Success}, {Ending: run.FailGate},
	}}
	var plan run.Benchmark
	for _, model := range []string{"a/x", "a/y", "a/z"} {
		plan.Candidates = append(plan.Candidates, run.Candidate{Worker: run.Worker{Model: model}})
	}
	record := testRecord(run.Success, run.Admitted{Spec: run.Spec{Benchmark: &plan}}, scored,
		run.TaskScored{ID: "def", Excluded: "its tests fail"})
	for _, event := range record.Events {
		record.Apply(event)
	}
	repos := []served.Repo{{Name: "shop"}}
	return []sample{
		{"bench", benchPage{Report: report.New(), Repo: "shop", Repos: repos}, []string{"shop has had no benchmark"}},
		{"bench", benchPage{Report: report.New(record.Run)}, []string{"Recommended: a/x", "Fix &lt;b&gt;", "false done"}},
		{"run", newRunPage(record, query.Surroundings{}, 0), []string{"Recommended: a/x", "is left out: its tests fail"}},
	}
}
