package fleet

import (
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"pawl/internal/app"
	"pawl/internal/run"
)

// Histories that are under way hold these names, and replay the code below: change its steps only behind workflow.GetVersion.
const (
	slotWorkflow, runWorkflow = "pawl.slot", "pawl.run"
	attemptActivity           = "pawl.attempt"
	wakeSignal                = "wake"
)

const (
	heartbeatTimeout = 15 * time.Second
	// lookAgain is how soon a run that waits is seen to have been ended some other way.
	lookAgain = 24 * time.Hour
)

func workflowOf(t app.Ticket) string { return "pawl-run-" + string(t.Run) }

// slot is what a schedule starts. It leaves any waiting to a workflow of the run's own, so that the loop's next slot is not held up.
func slot(ctx workflow.Context, t app.Ticket) (standing app.Standing, err error) {
	if err := workflow.SideEffect(ctx, func(workflow.Context) any { return run.NewID() }).Get(&t.Run); err != nil {
		return standing, err
	}
	if standing, err = attempt(ctx, t); err != nil || !waits(standing) {
		return standing, err
	}
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowID: workflowOf(t), ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON})
	if err = workflow.ExecuteChildWorkflow(ctx, runWorkflow, t).GetChildWorkflowExecution().Get(ctx, nil); temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return standing, nil // A person was quicker.
	}
	return standing, err
}

// carry sees a run through its waits.
func carry(ctx workflow.Context, t app.Ticket) (app.Standing, error) {
	woken := workflow.GetSignalChannel(ctx, wakeSignal)
	for {
		for woken.Len() > 0 {
			woken.Receive(ctx, nil)
		}
		standing, err := attempt(ctx, t)
		if err != nil || !waits(standing) && woken.Len() == 0 {
			return standing, err
		}
		pause := lookAgain
		if !standing.ResumeAt.IsZero() {
			pause = min(pause, max(time.Second, standing.ResumeAt.Sub(workflow.Now(ctx))))
		}
		woken.ReceiveWithTimeout(ctx, pause, nil)
	}
}

func waits(s app.Standing) bool { return s.Outcome == run.Waiting || !s.ResumeAt.IsZero() }

func attempt(ctx workflow.Context, t app.Ticket) (standing app.Standing, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// A run has its own limit of time.
		ScheduleToCloseTimeout: 7 * 24 * time.Hour, HeartbeatTimeout: heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1.2, MaximumInterval: 30 * time.Second},
	})
	err = workflow.ExecuteActivity(ctx, attemptActivity, t).Get(ctx, &standing)
	return standing, err
}
