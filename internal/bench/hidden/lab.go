// Package hidden runs the tests of a task's solution on other changes.
//
// Mining and scoring use the same function for that, [Tests.Run]. What mining finds for a task's base is therefore
// exactly what scoring finds for a change that does nothing.
package hidden

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"pawl/internal/bench"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// Lab has what it takes to run a repository's tests at any commit. It is safe for concurrent use.
type Lab struct {
	Repo *git.Repo
	// Workspaces is the configuration of the repository's own workspaces, without a sandbox.
	Workspaces workspace.Config
	Sandbox    func(context.Context) (*sandbox.Sandbox, error)
	// Spec has the settings that all tasks share.
	Spec run.Spec
	// Commands returns the setup and the gates of a commit.
	Commands func(context.Context, run.Commit) (toolchain.Commands, error)

	// OnSetup, if set, is called with each setup command before it runs.
	OnSetup func(command string)

	listMachine sync.Once
	// machineFiles holds the paths of the files on this machine that a command can read, by their names.
	machineFiles fileIndex
}

// Store returns the store that holds the commits of tasks.
func (l *Lab) Store() *git.Store { return l.Workspaces.Store }

// CheckSandbox returns the sandbox, if it can keep an agent from the answers.
func (l *Lab) CheckSandbox(ctx context.Context) (*sandbox.Sandbox, error) {
	box, err := l.Sandbox(ctx)
	if err == nil && box.Mode == sandbox.None {
		err = errors.New("without a sandbox, an agent could read the answers in your repository: " +
			"remove `sandbox: none` from your configuration")
	}
	if err != nil {
		return nil, run.ErrorSandbox.Errorf("%w", err)
	}
	return box, nil
}

// Open runs the gates of a base on a solution. If names is not nil, it leaves out any other gates. It returns a
// [*bench.RejectedError] unless some tests pass. The caller must close the result.
func (l *Lab) Open(ctx context.Context, base, solution run.Commit, names []string) (*Tests, error) {
	commands, err := l.Commands(ctx, base)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), bench.Reject(bench.SetupFails, "%s", err))
	}
	spec := l.Spec
	spec.Base, spec.Setup = run.Base{Commit: base, Head: base}, commands.Setup
	spec.Gates = slices.DeleteFunc(slices.Clone(commands.Gates), func(gate run.Gate) bool {
		return names != nil && !slices.Contains(names, gate.Name)
	})
	if len(spec.Gates) == 0 {
		return nil, bench.Reject(bench.TestsFail, "no gate is declared or detected")
	}

	config := l.Workspaces
	config.UseForHiddenTests()
	config.BeforeSetup = func(_ context.Context, setup run.SetupStarted) error {
		if l.OnSetup != nil {
			l.OnSetup(setup.Run)
		}
		return nil
	}
	if config.Sandbox, err = l.CheckSandbox(ctx); err != nil {
		return nil, err
	}
	lease, _, err := workspace.Acquire(ctx, config, l.Repo, spec)
	if err != nil {
		return nil, err
	}
	t := &Tests{Setup: spec.Setup, lab: l, lease: lease, solution: solution}
	t.verifier = verify.Verifier{
		Store: l.Store(), Workspace: lease.Check, Base: base, Gates: spec.Gates, Tests: spec.Tests, KeepsGoing: true,
	}
	if err := t.runSolution(ctx); err != nil {
		t.Close()
		return nil, rejectSetupError(err)
	}
	return t, nil
}

// rejectSetupError turns an error that comes from a commit's setup into a rejection.
func rejectSetupError(err error) error {
	_, isSetup := errors.AsType[*workspace.SetupError](err)
	stop, isStop := errors.AsType[*run.StopError](err)
	if isSetup || isStop && stop.Ending == run.ErrorSetup {
		return bench.Reject(bench.SetupFails, "%s", err)
	}
	return err
}
