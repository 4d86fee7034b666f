package fleet

import (
	"testing"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

// A command that is given just as a worker is done with the run must not be lost.
func TestARunThatIsWokenMeanwhileIsProcessedAgain(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	env := suite.NewTestWorkflowEnvironment()
	calls := 0
	env.RegisterActivityWithOptions(func(Item) (Status, error) {
		if calls++; calls == 1 {
			env.SignalWorkflow(wakeSignal, nil)
		}
		return Status{Ending: run.WaitQuestion}, nil
	}, activity.RegisterOptions{Name: processActivityName})
	env.ExecuteWorkflow(runWorkflow, Item{URL: "u", Loop: "l", Run: "r"})
	testenv.Must(t, env.GetWorkflowError())
	if calls != 2 {
		t.Errorf("the run was processed %d times, want 2", calls)
	}
}
