package fleet

import (
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/queue"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// These waits are too long for a real server, so the test uses the clock of Temporal's test environment.
func TestARunResumesWhenItsQuotaIsBackAndItsPullRequestIsChecked(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	env := suite.NewTestWorkflowEnvironment()
	start := env.Now()
	statuses := []queue.Status{
		{Ending: run.WaitQuota, ResumeAt: start.Add(5 * time.Hour)},
		{Ending: run.Success, CheckPullsAt: start.Add(6 * time.Hour)},
		{},
	}
	var (
		items []queue.Item
		hours []int
	)
	env.RegisterActivityWithOptions(func(item queue.Item) (queue.Status, error) {
		items = append(items, item)
		hours = append(hours, int(env.Now().Sub(start).Round(time.Hour).Hours()))
		return statuses[len(items)-1], nil
	}, activity.RegisterOptions{Name: processActivityName})
	env.RegisterWorkflowWithOptions(pullsWorkflow, workflow.RegisterOptions{Name: pullsWorkflowName})
	env.ExecuteWorkflow(func(ctx workflow.Context) error {
		if _, err := runWorkflow(ctx, queue.Item{URL: "u", Loop: "l", Run: "r"}); err != nil {
			return err
		}
		return workflow.Sleep(ctx, 48*time.Hour)
	})
	testenv.Must(t, env.GetWorkflowError())
	if !slices.Equal(hours, []int{0, 5, 6}) {
		t.Fatalf("items were processed at hours %d, want 0, 5 and 6", hours)
	}
	if items[1] != items[0] || !items[2].MaintenanceOnly || items[2].Run == "" {
		t.Errorf("got the items %+v, want the same run twice and then a new maintenance run", items)
	}
}
