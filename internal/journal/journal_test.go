package journal

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

func event(task string, iteration int, data run.EventData) run.Event {
	return run.Event{Key: run.Key{Task: task, Iteration: iteration}, Kind: data.Kind(), Data: data}
}

func replay(events ...run.Event) (s State) {
	for _, e := range events {
		s.Apply(e)
	}
	return s
}

func TestAResumedRunRepeatsOnlyTheUnfinishedStage(t *testing.T) {
	ctx, l := t.Context(), testenv.Ledger(t, time.Now)
	opts := Options{Summary: run.Run{ID: "a"}, Secrets: secret.Known{"hunter2_0123"}}
	scans, errCrash := 0, errors.New("crash")
	scan := func(context.Context) (run.Scanned, error) {
		scans++
		return run.Scanned{Findings: "the key is hunter2_0123"}, nil
	}

	for _, prepareErr := range []error{errCrash, nil} {
		r, err := Open(ctx, l, opts)
		testenv.Must(t, err)
		scanned, err := Stage(ctx, r, run.StageScan, run.Key{}, scan)
		if err != nil || !strings.HasSuffix(scanned.Findings, secret.Mark) {
			t.Fatalf("the scan returned %q, %v", scanned.Findings, err)
		}
		prepare := func(context.Context) (run.Prepared, error) { return run.Prepared{}, prepareErr }
		if _, err = Stage(ctx, r, run.StagePrepare, run.Key{}, prepare); !errors.Is(err, prepareErr) {
			t.Fatalf("prepare returned %v, want %v", err, prepareErr)
		}
		testenv.Must(t, r.Add(ctx, run.Ended{Ending: run.Interruption}))
		opts.Resume = true
		opts.Past, err = l.Events(ctx, "a", 0)
		testenv.Must(t, err)
	}

	var started []run.StageStarted
	for _, e := range opts.Past {
		if data, ok := e.Data.(run.StageStarted); ok {
			started = append(started, data)
		}
	}
	want := []run.StageStarted{
		{Stage: run.StageAdmit},
		{Stage: run.StageScan},
		{Stage: run.StagePrepare},
		{Stage: run.StagePrepare, Restarted: true},
	}
	if scans != 1 || !slices.Equal(started, want) {
		t.Errorf("got %d scans and the stages %v, want 1 and %v", scans, started, want)
	}
}

func TestADryRunStoresNothing(t *testing.T) {
	ctx, l := t.Context(), testenv.Ledger(t, time.Now)
	r, err := Open(ctx, l, Options{Summary: run.Run{ID: "a"}, Spec: run.Spec{DryRun: true}})
	testenv.Must(t, err)
	testenv.Must(t, r.Note(ctx, "once", "", "once"))
	if notes := r.Summary().Notes; !slices.Equal(notes, []string{"once"}) {
		t.Errorf("the notes are %q", notes)
	}
	if _, err := l.Find(ctx, "a"); err == nil {
		t.Error("the ledger has the dry run")
	}
}

func TestACopyOfTheStateDoesNotChange(t *testing.T) {
	events := []run.Event{
		event("main/a", 0, run.TaskOpened{Base: "base"}),
		event("main/a", 1, run.StageStarted{Stage: run.StageWork}),
		event("main/a", 1, run.Replied{Bill: run.Bill{Tokens: run.Tokens{Input: 5}}}),
		event("main/a", 1, run.StepFinished{Snapshot: run.Snapshot{Checkpoint: "one"}}),
		event("main/a", 1, run.StepFinished{Snapshot: run.Snapshot{Checkpoint: "two"}}),
		event("main/a", 1, run.Judged{Verdict: run.Verdict{Name: "x"}}),
		event("main/a", 1, run.Judged{Verdict: run.Verdict{Name: "y"}}),
		event("main/a", 0, run.TaskClosed{Ending: run.FailEval}),
		event("", 0, run.Ended{Ending: run.HaltTokens}),
		event("", 0, run.Ended{Ending: run.WaitQuestion}),
		event("", 0, run.Intervened{Action: run.HintPlan, Text: "again"}),
		event("", 0, run.Intervened{Action: run.Answer}),
	}
	var (
		state  State
		copies []State
	)
	for _, e := range events {
		state.Apply(e)
		copies = append(copies, state)
	}
	for i, got := range copies {
		if want := replay(events[:i+1]...); !reflect.DeepEqual(got, want) {
			t.Errorf("later events changed the state after event %d", i)
		}
	}
}

func TestInterventions(t *testing.T) {
	worked := []run.Event{
		event("", 0, run.Prepared{}),
		event("main", 1, run.StageStarted{Stage: run.StageWork}),
		event("main", 1, run.StepFinished{Snapshot: run.Snapshot{Checkpoint: "agent"}}),
		event("main", 1, run.WorkFinished{Report: "report"}),
	}
	for _, test := range []struct {
		user     run.Intervened
		report   string
		head     run.Commit
		prepared bool
	}{
		{run.Intervened{Action: run.Answer}, "", "agent", true},
		{run.Intervened{Action: run.HintRepair}, "report", "agent", true},
		{run.Intervened{Action: run.Fix, Commit: "user"}, "report", "user", true},
		{run.Intervened{Action: run.FollowUp, Commit: "delivered"}, "report", "delivered", false},
	} {
		main := replay(append(slices.Clone(worked), event("", 0, test.user))...).Main()
		_, prepared := Result[run.Prepared](main, 0)
		if main.Report() != test.report || main.Head() != test.head || prepared != test.prepared {
			t.Errorf("%s: got the report %q, the head %q, and prepared = %t",
				test.user.Action, main.Report(), main.Head(), prepared)
		}
	}
}

func TestOnlyFinishedPlanTasksMoveTheTip(t *testing.T) {
	gates := []run.Gate{{Run: "true"}}
	state := replay(
		event("main/a", 0, run.TaskOpened{Base: "base"}),
		event("main/a", 0, run.TaskClosed{Ending: run.Success, Head: "a", PassingGates: gates}),
		event("main/helper@1", 0, run.TaskOpened{Base: "a", Agent: "helper"}),
		event("main/helper@1", 0, run.TaskClosed{Ending: run.Success, Head: "helper"}),
		event("main/b", 0, run.TaskOpened{Base: "a"}),
	)
	if !state.InPlan() {
		t.Error("InPlan is false while a task is open")
	}
	state.Apply(event("main/b", 0, run.TaskClosed{Ending: run.FailGate, Head: "b"}))
	if state.InPlan() || state.Plan.LastCommit != "a" || !slices.Equal(state.Plan.PassingGates, gates) {
		t.Errorf("got InPlan = %t and %+v", state.InPlan(), state.Plan)
	}
}

func TestAHaltResetsOnlyItsOwnLimit(t *testing.T) {
	reply := run.Replied{Bill: run.Bill{Tokens: run.Tokens{Input: 5}}, WorkTime: time.Second}
	for ending, want := range map[run.Ending]run.Usage{
		run.HaltTokens: {WorkTime: 2 * time.Second},
		run.HaltTime:   {Tokens: 10},
		run.HaltBudget: {Tokens: 10, WorkTime: 2 * time.Second},
	} {
		state := replay(
			event("main", 1, reply), event("main/a", 1, reply), event("main/b", 1, reply),
			event("", 0, run.Ended{Ending: ending}),
		)
		if got := state.UsageExcept("main/b"); got != want {
			t.Errorf("after %v, the usage is %+v, want %+v", ending, got, want)
		}
	}
}

func TestConversationOfASubtask(t *testing.T) {
	events := []run.Event{
		event("", 0, run.Admitted{}),
		event("", 0, run.Intervened{Action: run.HintPlan, Text: "before the task"}),
		event("main", 1, run.Replied{}),
		event("main/a", 1, run.Replied{}),
		event("", 0, run.Ended{}),
		event("", 0, run.Intervened{Action: run.Answer}),
		event("", 0, run.Intervened{Action: run.HintPlan}),
	}
	want := []run.Event{events[0], events[3], events[4], events[6]}
	if got := Conversation(events, "main/a"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestATokenThatIsMintedDuringTheRunIsRedacted(t *testing.T) {
	j, err := Open(t.Context(), testenv.Ledger(t, time.Now), Options{Summary: run.Run{ID: "a"}})
	testenv.Must(t, err)
	var minted []string
	j.FollowSecrets(func() []string { return minted })
	minted = append(minted, "minted-0123456789")
	testenv.Must(t, j.Note(t.Context(), "git says minted-0123456789"))
	if notes := j.Summary().Notes; len(notes) != 1 || notes[0] != "git says [redacted secret]" {
		t.Error(notes)
	}
}
