package fleet

import (
	"cmp"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/run"
)

// This file has the first version of the workflows, which kept their own timers for resumes and pull requests.
// Only the workflows that it has started use it, because their histories are replayed against it.

const (
	pullsWorkflowName = "pawl.tend"
	// recheckInterval is how often a waiting run is checked, in case it has been ended without a signal.
	recheckInterval = 24 * time.Hour
)

func isVersion1(ctx workflow.Context) bool {
	return workflow.GetVersion(ctx, "upkeep", workflow.DefaultVersion, 2) == workflow.DefaultVersion
}

// slotWorkflow1 leaves any waiting to another workflow, so that the loop's next slot is not held up.
func slotWorkflow1(ctx workflow.Context, item Item) (Status, error) {
	status, runErr := startRun(ctx, &item)
	if runErr == nil && isWaiting(status) {
		runErr = startDetached(ctx, runWorkflowID(item), runWorkflowName, item)
	}
	pullsErr := startPullChecks(ctx, item, status)
	return status, cmp.Or(runErr, pullsErr)
}

// runWorkflow1 sees a run through its waits. It processes the run whenever it is woken or the run is due to resume.
func runWorkflow1(ctx workflow.Context, item Item) (Status, error) {
	wakeups := workflow.GetSignalChannel(ctx, wakeSignal)
	for {
		for wakeups.Len() > 0 {
			wakeups.Receive(ctx, nil)
		}
		status, runErr := process(ctx, item)
		pullsErr := startPullChecks(ctx, item, status)
		if err := cmp.Or(runErr, pullsErr); err != nil {
			return status, err
		}
		if !isWaiting(status) && wakeups.Len() == 0 {
			return status, nil
		}
		delay := recheckInterval
		if !status.ResumeAt.IsZero() {
			delay = min(delay, max(time.Second, status.ResumeAt.Sub(workflow.Now(ctx))))
		}
		wakeups.ReceiveWithTimeout(ctx, delay, nil)
	}
}

// pullsWorkflow checks a loop's pull requests at a time, and again for as long as any is waiting for CI.
func pullsWorkflow(ctx workflow.Context, item Item, at time.Time) error {
	if err := workflow.Sleep(ctx, at.Sub(workflow.Now(ctx))); err != nil {
		return err
	}
	status, err := startRun(ctx, &item)
	if err != nil || status.CheckPullsAt.IsZero() {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, pullsWorkflowName, item, status.CheckPullsAt)
}

func isWaiting(status Status) bool {
	return status.Outcome == run.Waiting || !status.ResumeAt.IsZero()
}

// startPullChecks starts a loop's [pullsWorkflow] if one of its pull requests is waiting for CI.
func startPullChecks(ctx workflow.Context, item Item, status Status) error {
	if status.CheckPullsAt.IsZero() {
		return nil
	}
	check := Item{URL: item.URL, Loop: item.Loop, MaintenanceOnly: true}
	return startDetached(ctx, "pawl-tend "+item.URL+" "+item.Loop, pullsWorkflowName, check, status.CheckPullsAt)
}

// startDetached starts a workflow that outlives the current one, unless a workflow with that ID is already running.
func startDetached(ctx workflow.Context, id, name string, args ...any) error {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:            id,
		ParentClosePolicy:     enums.PARENT_CLOSE_POLICY_ABANDON,
		WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
	})
	err := workflow.ExecuteChildWorkflow(ctx, name, args...).GetChildWorkflowExecution().Get(ctx, nil)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return nil
	}
	return err
}
