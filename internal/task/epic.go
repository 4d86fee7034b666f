package task

import (
	"context"

	"pawl/internal/run"
)

// checkEpic checks what the features of an epic have made together. The agent is called only for the repair.
func checkEpic(ctx context.Context, t *task) error {
	verified, err := t.iterate(ctx, run.Assignment{Iteration: 1})
	if err != nil || !verified.Failed() {
		return err
	}
	next, err := t.nextAfterFailure(run.Assignment{Iteration: 1, Kind: run.AssignWork}, verified)
	if err != nil {
		return err
	}
	return t.iterateFrom(ctx, next)
}
