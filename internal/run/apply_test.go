package run

import (
	"encoding/json"
	"slices"
	"testing"
	"time"
)

// apply applies events to r, and checks after each one that an earlier copy of r has not changed.
func apply(t *testing.T, r *Run, events []Event) {
	t.Helper()
	for _, event := range events {
		earlier := *r
		before := toJSON(t, earlier)
		r.Apply(event)
		if toJSON(t, earlier) != before {
			t.Errorf("%T changed an earlier copy of the run", event.Data)
		}
	}
}

func toJSON(t *testing.T, r Run) string {
	t.Helper()
	data, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func eventsOf(task string, data ...EventData) []Event {
	var events []Event
	for _, d := range data {
		events = append(events, Event{Key: Key{Task: task}, Data: d})
	}
	return events
}

func reply(text string, cost Money) Replied {
	return Replied{Reply: Reply{Stop: StopEndTurn, Text: text}, Bill: Bill{Cost: cost}}
}

func TestApply(t *testing.T) {
	main := func(data ...EventData) []Event { return eventsOf(MainTask, data...) }
	failing := []GateResult{{Name: "test", BaseTests: true, Output: "FAIL"}, {Name: "vet", Passed: true}}
	running := Ending{Outcome: Running}
	later := time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		name        string
		start, want Run
		events      []Event
	}{
		{
			name: "admission copies the settings",
			events: main(Admitted{Spec{
				Level:  L2,
				Model:  "a/b",
				Base:   Base{Commit: "base"},
				Caps:   []Cap{{Period: PerRun, Amount: 3}, {Period: PerDay, Amount: 1}},
				Limits: Limits{Steps: 20},
				Evals:  []Eval{{}},
			}}),
			want: Run{Level: L2, Model: "a/b", Base: "base", Cap: 3, RoundUsage: RoundUsage{StepLimit: 20}, HasEvals: true},
		},
		{
			name:   "a follow-up keeps the base of a delivered change",
			start:  Run{Base: "old", Branch: "b"},
			events: main(Admitted{Spec{Base: Base{Commit: "new"}}}),
			want:   Run{Base: "old", Branch: "b", Cap: MaxMoney},
		},
		{
			name:   "an unmetered agent has no model",
			events: main(Admitted{Spec{Model: "a/b", Agent: Agent{Name: "max", Unmetered: true}}}),
			want:   Run{Agent: "max", Unmetered: true, Cap: MaxMoney},
		},
		{
			name:   "a skipped run has a known cost",
			start:  Run{Unmetered: true},
			events: main(Ended{Ending: SkipNoWork}),
			want:   Run{Ending: SkipNoWork},
		},
		{
			name: "the report is the last complete reply from the run's model",
			events: main(
				reply(" Done. ", 1),
				reply("", 2),
				CallFailed{Bill: Bill{Cost: 4}},
				Replied{Reply: Reply{Stop: StopMaxTokens, Text: "Cut"}},
				Replied{Reply: Reply{Stop: StopEndTurn, Text: "A title"}, Model: "other"},
			),
			want: Run{Report: "Done.", Cost: 7, Steps: 4, RoundUsage: RoundUsage{InRound: 4}},
		},
		{
			name:   "the agent does not replace a rule-based report",
			events: main(Reported{Text: "2 updates", Findings: []string{"a"}}, WorkFinished{Report: "Mine"}),
			want:   Run{Report: "2 updates", PawlWroteReport: true, Findings: []string{"a"}},
		},
		{
			name:   "the load is the peak over all rounds",
			start:  Run{RoundUsage: RoundUsage{StepLimit: 4, Window: 400}},
			events: main(Replied{Bill: Bill{Tokens: Tokens{Input: 75}}}, Replied{}, RoundStarted{}, Replied{}),
			want:   Run{Steps: 3, RoundUsage: RoundUsage{Steps: 0.5, Context: 0.25, StepLimit: 4, Window: 400, InRound: 1}},
		},
		{
			name: "only a step that changes the tree moves the checkpoint",
			events: main(
				StepFinished{Snapshot: Snapshot{Checkpoint: "one", Tree: "tree"}},
				StepFinished{Snapshot: Snapshot{Checkpoint: "two"}},
			),
			want: Run{Checkpoint: "one"},
		},
		{
			name:   "a repair clears earlier results, and counts once across a resume",
			start:  Run{Gates: failing, Evals: []Verdict{{}}, ChangedTests: []string{"a"}, CutShort: "steps"},
			events: main(StageStarted{Stage: StageRepair}, StageStarted{Stage: StageRepair, Restarted: true}),
			want:   Run{Gates: []GateResult{}, Repairs: 1},
		},
		{
			name:   "a verdict replaces the earlier one for its eval",
			start:  Run{Evals: []Verdict{{Name: "a"}, {Name: "b"}}},
			events: main(Judged{Verdict{Name: "a", Passed: true}, 2}),
			want:   Run{Evals: []Verdict{{Name: "b"}, {Name: "a", Passed: true}}, Cost: 2},
		},
		{
			name:   "a calibration keeps only the cost of its verdicts",
			start:  Run{Kind: KindCalibrate},
			events: main(Judged{Cost: 2}),
			want:   Run{Kind: KindCalibrate, Cost: 2},
		},
		{
			name:   "approval passes the gates",
			events: main(Verified{Gates: failing}, Intervened{Action: ApproveTests}),
			want: Run{
				Gates:         []GateResult{{Name: "test", Passed: true, Approved: true}, {Name: "vet", Passed: true}},
				Interventions: 1,
			},
		},
		{
			name:   "a fix completes work that was cut short",
			events: main(WorkFinished{CutShort: &Ended{Ending: HaltSteps}}, Intervened{Action: Fix, Commit: "mine"}),
			want:   Run{Checkpoint: "mine", Interventions: 1},
		},
		{
			name:   "an empty delivery keeps the earlier one",
			events: main(Delivered{Branch: "b", Commit: "c", URL: "u"}, EndDecided{}, Delivered{}),
			want:   Run{Branch: "b", Commit: "c", URL: "u"},
		},
		{
			name:   "a question becomes the report",
			events: main(Ended{Ending: WaitQuestion, Question: "Which?", Until: later}),
			want:   Run{Ending: WaitQuestion, Question: "Which?", Report: "Which?", ResumeAt: later},
		},
		{
			name: "a resume clears the ending",
			events: main(
				Ended{Ending: WaitQuestion, Detail: "d", Question: "Which?", Until: later, PendingChanges: "p"},
				Resumed{},
			),
			want: Run{Ending: running, Resumes: 1},
		},
		{
			name:   "a rewind resets the counters",
			start:  Run{Cost: 1, Steps: 2, Repairs: 3, Interventions: 4, Resumes: 5, Undelivered: true},
			events: main(Rewound{From: "other", Step: 2}),
			want:   Run{From: "other", InheritedSteps: 2},
		},
		{
			name: "a subtask counts for itself and for the run",
			events: eventsOf("main/a",
				TaskOpened{Text: "First\nSecond"},
				reply("Not the run's report", 3),
				StageStarted{Stage: StageRepair},
				TaskClosed{Ending: Success, Head: "head"},
			),
			want: Run{
				Tasks: []Task{
					{Name: "main/a", Title: "First", Ending: Success, Steps: 1, Repairs: 1, Cost: 3, Commit: "head"},
				},
				Steps:      1,
				Repairs:    1,
				Cost:       3,
				Checkpoint: "head",
			},
		},
		{
			name:   "a revised plan replaces the tasks that have not started",
			start:  Run{Tasks: []Task{{Name: "main/a", Ending: Success}, {Name: "main/b"}}},
			events: main(Planned{Tasks: []PlanItem{{ID: "c", Task: "Work"}}}),
			want:   Run{Tasks: []Task{{Name: "main/a", Ending: Success}, {Name: "main/c", Title: "Work"}}},
		},
		{
			name:   "skipping omits only the failed tasks of a plan",
			start:  Run{Tasks: []Task{{Ending: Success}, {Ending: FailGate}, {Ending: FailGate, Agent: "a"}, {}}},
			events: main(Intervened{Action: Skip}),
			want: Run{
				Tasks:         []Task{{Ending: Success}, {Ending: FailGate, Omitted: true}, {Ending: FailGate, Agent: "a"}, {}},
				Interventions: 1,
			},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			apply(t, &c.start, c.events)
			if got, want := toJSON(t, c.start), toJSON(t, c.want); got != want {
				t.Errorf("\n got %s\nwant %s", got, want)
			}
		})
	}
}

func TestTasksAreListedAsATree(t *testing.T) {
	var r Run
	for _, name := range []string{"main/a", "main/ab", "main/a/x", "main/a#2", "main/a#2/y", "main/a/z", "main/a#3"} {
		apply(t, &r, eventsOf(name, TaskOpened{}))
	}
	var got []string
	for _, task := range r.Tasks {
		got = append(got, TaskLabel(task.Name))
	}
	if want := []string{"a", "a/x", "a/z", "a#2", "a#2/y", "a#3", "ab"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
