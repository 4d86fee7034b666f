package fleet

import (
	"cmp"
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
	tendWorkflow              = "pawl.tend"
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
func slot(ctx workflow.Context, t app.Ticket) (state app.TicketState, err error) {
	if state, err = begin(ctx, &t); err == nil && waits(state) {
		err = leave(ctx, workflowOf(t), runWorkflow, t)
	}
	return state, cmp.Or(err, leaveTender(ctx, t, state))
}

// begin names a new run, and attempts it.
func begin(ctx workflow.Context, t *app.Ticket) (app.TicketState, error) {
	if err := workflow.SideEffect(ctx, func(workflow.Context) any { return run.NewID() }).Get(&t.Run); err != nil {
		return app.TicketState{}, err
	}
	return attempt(ctx, *t)
}

// leave starts a workflow that outlives this one, unless it is under way.
func leave(ctx workflow.Context, id, name string, args ...any) error {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE,
	})
	if err := workflow.ExecuteChildWorkflow(ctx, name, args...).GetChildWorkflowExecution().Get(ctx, nil); !temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return err
	}
	return nil
}

func leaveTender(ctx workflow.Context, t app.Ticket, s app.TicketState) error {
	if s.TendAt.IsZero() {
		return nil
	}
	return leave(ctx, "pawl-tend "+t.URL+" "+t.Loop, tendWorkflow, app.Ticket{URL: t.URL, Loop: t.Loop, Tends: true}, s.TendAt)
}

// tend looks after a loop's pull requests for as long as any waits for CI.
func tend(ctx workflow.Context, t app.Ticket, at time.Time) error {
	if err := workflow.Sleep(ctx, at.Sub(workflow.Now(ctx))); err != nil {
		return err
	}
	state, err := begin(ctx, &t)
	if err != nil || state.TendAt.IsZero() {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, tendWorkflow, t, state.TendAt)
}

// carry sees a run through its waits.
func carry(ctx workflow.Context, t app.Ticket) (app.TicketState, error) {
	woken := workflow.GetSignalChannel(ctx, wakeSignal)
	for {
		for woken.Len() > 0 {
			woken.Receive(ctx, nil)
		}
		state, err := attempt(ctx, t)
		if err = cmp.Or(err, leaveTender(ctx, t, state)); err != nil || !waits(state) && woken.Len() == 0 {
			return state, err
		}
		pause := lookAgain
		if !state.ResumeAt.IsZero() {
			pause = min(pause, max(time.Second, state.ResumeAt.Sub(workflow.Now(ctx))))
		}
		woken.ReceiveWithTimeout(ctx, pause, nil)
	}
}

func waits(s app.TicketState) bool { return s.Outcome == run.Waiting || !s.ResumeAt.IsZero() }

func attempt(ctx workflow.Context, t app.Ticket) (state app.TicketState, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// A run has its own limit of time.
		ScheduleToCloseTimeout: 7 * 24 * time.Hour, HeartbeatTimeout: heartbeatTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1.2, MaximumInterval: 30 * time.Second},
	})
	err = workflow.ExecuteActivity(ctx, attemptActivity, t).Get(ctx, &state)
	return state, err
}
