package task

import (
	"context"
	"errors"
	"fmt"

	"pawl/internal/journal"
	"pawl/internal/sandbox"
	"pawl/internal/workspace"
)

// pendingSetup is a read-only workspace whose setup and sidecars wait for the first command.
// It implements [tool.Workspace].
type pendingSetup struct {
	*workspace.Workspace

	lease    *workspace.Lease
	journal  *journal.Recorder
	finished bool
}

// Run runs a command. The output of the first command starts with any failure of setup or of a sidecar.
func (p *pendingSetup) Run(ctx context.Context, c sandbox.Command) (sandbox.Exit, error) {
	failures, err := p.finish(ctx)
	if err != nil {
		return sandbox.Exit{}, err
	}
	if c.Stdout != nil {
		for _, failure := range failures {
			if _, err := fmt.Fprintf(c.Stdout, "[%s]\n", failure); err != nil {
				return sandbox.Exit{}, err
			}
		}
	}
	return p.Workspace.Run(ctx, c)
}

// finish runs setup and starts the sidecars, unless it has done so. The agent can still read the code if either
// fails, so such a failure is noted and returned, and is not an error.
func (p *pendingSetup) finish(ctx context.Context) (failures []*workspace.SetupError, err error) {
	if p.finished {
		return nil, nil
	}
	commit := p.Head()
	err = p.Prepare(ctx, commit)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		failures = append(failures, failed)
		err = p.Reset(ctx, commit) // What setup has left would count as the agent's change.
	}
	if err != nil {
		return nil, err
	}
	p.lease.WarmCaches(ctx, p.Workspace)
	err = p.StartSidecars(ctx)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		failures, err = append(failures, failed), nil
	}
	for _, failed := range failures {
		err = errors.Join(err, p.journal.Note(ctx, "the agent may be unable to run the code, because "+failed.Error()))
	}
	p.finished = err == nil
	return failures, err
}
