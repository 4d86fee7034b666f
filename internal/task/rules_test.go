package task

import (
	"slices"
	"strings"
	"testing"

	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/tool"
)

func failing(tree, output string) run.Verified {
	return run.Verified{Tree: tree, Gates: []run.GateResult{{Name: "test", Run: "make test", Output: output}}}
}

var needsOwnTests = run.Verified{Gates: []run.GateResult{{Name: "test", BaseTests: true}}, ChangedTests: []string{"a"}}

// stateAfter returns the state of a main task whose iterations had some results. Other data is added as it is.
func stateAfter(results ...run.EventData) journal.TaskState {
	var state journal.State
	iteration := 0
	for _, data := range results {
		if _, ok := data.(run.Verified); ok {
			iteration++
			state.Apply(run.Event{Key: run.Key{Iteration: iteration}, Data: run.StageStarted{Stage: run.StageVerify}})
		}
		state.Apply(run.Event{Key: run.Key{Iteration: iteration}, Data: data})
	}
	return state.Main()
}

func TestWhatFollowsARejectedResult(t *testing.T) {
	var (
		saidNo    = run.Verified{Evals: []run.Verdict{{Name: "a"}}}
		noVerdict = run.Verified{Evals: []run.Verdict{{Name: "a", Missing: true}}}
	)
	for _, test := range []struct {
		name     string
		last     run.AssignmentKind
		verified run.Verified
		want     run.Ending // Success stands for a repair.
	}{
		{"a gate fails", run.AssignWork, failing("a", ""), run.Success},
		{"a judge says no", run.AssignWork, saidNo, run.Success},
		{"a judge gives no verdict", run.AssignWork, noVerdict, run.FailEval},
		{"the tests were edited", run.AssignWork, needsOwnTests, run.Success},
		{"a gate fails after the repair", run.AssignRepair, failing("a", ""), run.FailGate},
		{"a judge says no after the repair", run.AssignRepair, saidNo, run.FailEval},
		{"the repair keeps the edited tests", run.AssignRepair, needsOwnTests, run.WaitTestsChanged},
		{"the user's fix fails", run.AssignNothing, failing("a", ""), run.FailGate},
	} {
		last := run.Assignment{Iteration: 1, Kind: test.last}
		next, err := nextAssignment(run.Direct, stateAfter(test.verified), last, test.verified)
		if got := run.EndOf(err).Ending; got != test.want {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		} else if err == nil && (next.Kind != run.AssignRepair || next.Iteration != 2) {
			t.Errorf("%s: the next assignment is %+v, want a repair", test.name, next)
		}
	}
}

func TestWhenRalphIsStuck(t *testing.T) {
	resumed := run.Ended{Ending: run.HaltStuck}
	for _, test := range []struct {
		name    string
		results []run.EventData
		want    run.Ending // Success stands for another round.
	}{
		{"progress", []run.EventData{failing("a", "x"), failing("b", "y"), failing("c", "z")}, run.Success},
		{"one repeated tree", []run.EventData{failing("a", "x"), failing("a", "y")}, run.Success},
		{
			"alternating trees",
			[]run.EventData{failing("a", "w"), failing("b", "x"), failing("a", "y"), failing("b", "z")},
			run.HaltStuck,
		},
		{
			"the same failure",
			[]run.EventData{failing("a", "x 1.2s"), failing("b", "x 3.4s"), failing("c", "x 5.6s")},
			run.HaltStuck,
		},
		{"after a resume", []run.EventData{failing("a", "x"), failing("b", "x"), resumed, failing("c", "x")}, run.Success},
		{"edited tests, twice", []run.EventData{needsOwnTests, needsOwnTests}, run.WaitTestsChanged},
	} {
		state := stateAfter(test.results...)
		last := run.Assignment{Iteration: state.Iteration, Kind: run.AssignRound}
		next, err := nextAssignment(run.Ralph, state, last, state.Verified)
		if got := run.EndOf(err).Ending; got != test.want {
			t.Errorf("%s: got %v, want %v", test.name, got, test.want)
		} else if err == nil && (next.Kind != run.AssignRound || strings.Count(next.Note, "Try ") != state.Iteration) {
			t.Errorf("%s: the next assignment is %+v, want a round with a note on each earlier one", test.name, next)
		}
	}
}

func TestWhichEndingsOfASubtaskStopTheRun(t *testing.T) {
	for ending, want := range map[run.Ending]struct{ plan, subagent bool }{
		run.FailGate:         {false, false},
		run.HaltSteps:        {false, false},
		run.WaitTestsChanged: {false, false},
		run.HaltBudget:       {true, false},
		run.HaltTime:         {true, false},
		run.ViolateSecret:    {true, true},
		run.WaitQuota:        {true, true},
		run.ErrorProvider:    {true, true},
	} {
		if stopsRun(planTask, ending) != want.plan || stopsRun(subagentTask, ending) != want.subagent {
			t.Errorf("%v: want %+v", ending, want)
		}
	}
}

func TestSubagentBudget(t *testing.T) {
	calls := []run.ToolCall{{Name: tool.DelegateName}, {Name: "read"}, {Name: tool.DelegateName}}
	for _, test := range []struct {
		own  *run.Money
		want run.Money
	}{{nil, run.Dollar}, {new(2 * run.Dollar), 2 * run.Dollar}, {new(9 * run.Dollar), 3 * run.Dollar}} {
		if got := subagentBudget(run.Subagent{Budget: test.own}, 3*run.Dollar, calls); got != test.want {
			t.Errorf("with its own budget %v: got %v, want %v", test.own, got, test.want)
		}
	}
}

func TestAPlainFailureComesBeforeEditedTests(t *testing.T) {
	for _, both := range []run.Verified{combine(needsOwnTests, failing("", "")), combine(failing("", ""), needsOwnTests)} {
		if len(both.Gates) != 2 || both.Gates[0].BaseTests || !slices.Equal(both.ChangedTests, []string{"a"}) {
			t.Errorf("got %+v", both)
		}
	}
}

func TestAPlanCannotReplaceAGate(t *testing.T) {
	var gates gateSet
	gates.addExisting(run.Gate{Name: "test", Run: "make test"}, run.GateResult{Base: run.Green, Passed: true})
	gates.addNew([]run.Gate{{Name: "other", Run: "make test"}, {Name: "test", Run: "true"}})
	if len(gates.existing) != 1 || !slices.Equal(gates.added, []run.Gate{{Name: "test", Run: "true"}}) {
		t.Errorf("got %+v", gates)
	}
}
