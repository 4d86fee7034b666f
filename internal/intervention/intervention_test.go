package intervention

import (
	"testing"

	"pawl/internal/run"
	"pawl/internal/runlog"
)

func event(task string, data run.EventData) run.Event {
	e := run.Event{Kind: data.Kind(), Data: data}
	e.Task = task
	return e
}

func record(kind run.Kind, ending run.Ending, data ...run.EventData) runlog.Record {
	r := runlog.Record{Run: run.Run{ID: "r", Kind: kind, Ending: ending, Level: run.L2}}
	for _, d := range data {
		r.Events = append(r.Events, event(run.MainTask, d))
	}
	return r
}

func TestWhatEachCommandMeansInEachState(t *testing.T) {
	type actions = map[Command]run.Action // A command that is not listed does not apply.
	const none = run.Action("")
	round := run.RoundStarted{}
	checklist := run.Admitted{Spec: run.Spec{Plan: []run.PlanItem{{}}}}
	for name, c := range map[string]struct {
		record runlog.Record
		want   actions
	}{
		"finished goal":      {record(run.KindGoal, run.Success, round), actions{Answer: run.FollowUp}},
		"finished loop":      {record(run.KindLoop, run.Success, round), actions{}},
		"finished interview": {record(run.KindInterview, run.Success, round), actions{}},
		"violation":          {record(run.KindGoal, run.ViolateSecret, round), actions{}},
		"failed":             {record(run.KindGoal, run.FailGate, round), actions{Answer: run.HintRepair, Fix: run.Fix}},
		"failed checklist":   {record(run.KindGoal, run.FailGate, checklist), actions{}},
		"interrupted early":  {record(run.KindGoal, run.Interruption), actions{Resume: none}},
		"interrupted": {
			record(run.KindGoal, run.Interruption, round),
			actions{Resume: none, Answer: run.Answer, Fix: run.Fix},
		},
		"interrupted in a plan": {
			record(run.KindGoal, run.Interruption, round, run.Planned{}),
			actions{Resume: none, Answer: run.HintPlan, Fix: run.Fix},
		},
		"interrupted after a fix": {
			record(run.KindGoal, run.Interruption, round, run.Intervened{Action: run.Fix}),
			actions{Resume: none, Answer: run.HintRepair, Fix: run.Fix},
		},
		"out of quota": {
			record(run.KindGoal, run.WaitQuota, round),
			actions{Resume: none, Answer: run.Answer, Fix: run.Fix},
		},
		"question": {
			record(run.KindGoal, run.WaitQuestion, round),
			actions{Answer: run.Answer, Approve: run.Answer, Reject: run.Answer, Fix: run.Fix},
		},
		"question in a plan": {
			record(run.KindGoal, run.WaitQuestion, round, run.Planned{}),
			actions{Answer: run.HintPlan, Approve: run.Retry, Reject: run.Skip, Fix: run.Fix},
		},
		"plan to review": {
			record(run.KindGoal, run.WaitApproval, round, run.Planned{}),
			actions{Answer: run.Revise, Approve: run.ApprovePlan, Reject: run.RejectPlan, Fix: run.Fix},
		},
		"checklist to review": {
			record(run.KindGoal, run.WaitApproval, checklist),
			actions{Approve: run.ApprovePlan, Reject: run.RejectPlan},
		},
		"tests changed": {
			record(run.KindGoal, run.WaitTestsChanged, round),
			actions{Answer: run.HintRepair, Approve: run.ApproveTests, Reject: run.RejectTests, Fix: run.Fix},
		},
	} {
		for _, command := range []Command{Resume, Answer, Approve, Reject, Fix} {
			want, applies := c.want[command]
			got, err := Decide(c.record, command, "text", 0)
			if (err == nil) != applies || got.Event.Action != want || command.AppliesTo(c.record) != applies {
				t.Errorf("%s, %s: got %q, %v; want %q, applies %t", name, command, got.Event.Action, err, want, applies)
			}
		}
	}
}

func TestNoCommandAppliesToSomeRuns(t *testing.T) {
	pruned := record(run.KindGoal, run.Interruption, run.RoundStarted{})
	pruned.Pruned = true
	for name, r := range map[string]runlog.Record{
		"pruned":      pruned,
		"running":     record(run.KindGoal, run.Ending{Outcome: run.Running}, run.RoundStarted{}),
		"calibration": record(run.KindCalibrate, run.Interruption, run.RoundStarted{}),
	} {
		for _, command := range []Command{Resume, Rewind, Answer, Approve, Reject, Fix} {
			if command.AppliesTo(r) {
				t.Errorf("%s applies to a %s run", command, name)
			}
		}
	}
}

func TestAnEmptyAnswerIsRefused(t *testing.T) {
	if _, err := Decide(record(run.KindGoal, run.WaitQuestion), Answer, " \n", 0); err == nil {
		t.Error("an empty answer was accepted")
	}
}

func TestRewind(t *testing.T) {
	round, reply, finish := run.RoundStarted{}, run.Replied{}, run.StepFinished{}
	simple := record(run.KindGoal, run.Success, run.Admitted{}, round, reply, finish, reply, finish)
	followedUp := record(run.KindGoal, run.Success, round, reply, finish, run.Delivered{}, reply, finish)
	external := record(run.KindGoal, run.Success,
		run.RoundStarted{Program: "claude"}, reply, finish, reply, run.StepFinished{Exit: "0"})
	delegating := record(run.KindGoal, run.Success, round, reply)
	delegating.Events = append(delegating.Events,
		event("main/sub@1", reply), event("main/sub@1", finish), event(run.MainTask, finish))

	const refused = -1
	for name, c := range map[string]struct {
		record     runlog.Record
		step       int
		wantEvents int
	}{
		"to the start":                 {simple, 0, 2},
		"to the first step":            {simple, 1, 4},
		"to the last step":             {simple, 2, 6},
		"past the last step":           {simple, 3, refused},
		"across a delivery":            {followedUp, 2, 5},
		"to a step that delegated":     {delegating, 1, 2},
		"to a subagent's step":         {delegating, 2, 4},
		"into an external round":       {external, 1, refused},
		"to the end of external round": {external, 2, 5},
	} {
		decision, err := Decide(c.record, Rewind, "hint", c.step)
		switch {
		case c.wantEvents == refused:
			if err == nil {
				t.Errorf("%s: the rewind was accepted", name)
			}
		case err != nil || len(decision.Past.Events) != c.wantEvents || decision.Event.Action != run.Answer:
			t.Errorf("%s: got %d events, %+v, %v; want %d events and an answer",
				name, len(decision.Past.Events), decision.Event, err, c.wantEvents)
		}
	}
}
