package fleet

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/run"
)

// The histories of running workflows contain these names, and are replayed against the code in this file.
// So the names must not change, and a workflow's steps may change only behind workflow.GetVersion.
//
// No workflow waits for anything but a worker. The ledger says what is due later, and upkeep queues it then.
const (
	slotWorkflowName    = "pawl.slot"
	runWorkflowName     = "pawl.run"
	dutyWorkflowName    = "pawl.duty"
	processActivityName = "pawl.attempt"
	wakeSignal          = "wake"
)

const heartbeatTimeout = 15 * time.Second

func runWorkflowID(item Item) string { return "pawl-run-" + string(item.Run) }

// slotWorkflow is what a schedule starts.
func slotWorkflow(ctx workflow.Context, item Item) (Status, error) {
	if isVersion1(ctx) {
		return slotWorkflow1(ctx, item)
	}
	return startRun(ctx, &item)
}

// runWorkflow processes a run, and again if it has been woken in the meantime.
func runWorkflow(ctx workflow.Context, item Item) (Status, error) {
	if isVersion1(ctx) {
		return runWorkflow1(ctx, item)
	}
	wakeups := workflow.GetSignalChannel(ctx, wakeSignal)
	for {
		for wakeups.Len() > 0 {
			wakeups.Receive(ctx, nil)
		}
		if status, err := process(ctx, item); wakeups.Len() == 0 {
			return status, err
		}
	}
}

// startRun gives an item the ID of a new run, and processes the item.
func startRun(ctx workflow.Context, item *Item) (Status, error) {
	id := workflow.SideEffect(ctx, func(workflow.Context) any { return run.NewID() })
	if err := id.Get(&item.Run); err != nil {
		return Status{}, err
	}
	return process(ctx, *item)
}

// process has a worker process an item, and retries until a worker succeeds. It is also the workflow of a duty.
func process(ctx workflow.Context, item Item) (Status, error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// This is only a backstop, because each run has a time limit.
		ScheduleToCloseTimeout: 7 * 24 * time.Hour,
		HeartbeatTimeout:       heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:    time.Second,
			BackoffCoefficient: 1.2,
			MaximumInterval:    30 * time.Second,
		},
	})
	var status Status
	err := workflow.ExecuteActivity(ctx, processActivityName, item).Get(ctx, &status)
	return status, err
}
