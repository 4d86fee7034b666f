package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// Request asks for a run.
type Request struct {
	Kind run.Kind
	// Text is the name of a loop, or a goal or a question.
	Text string

	// These override the declaration where they are set.
	Model     string
	Budget    *run.Money
	Limits    run.Limits
	Gates     []string
	EditTests bool

	Force, DryRun bool
}

// loop returns the declaration of a request. A goal or a question is a loop that nobody wrote down.
func (req Request) loop(root string) (config.Loop, error) {
	if req.Kind == run.KindLoop {
		return config.LoadLoop(root, req.Text)
	}
	loop := config.Loop{
		Level: run.L1, Prompt: strings.TrimSpace(strings.ToValidUTF8(req.Text, "\uFFFD")), EditTests: req.EditTests,
		Budget: run.Budget{run.PerRun: 5 * run.Dollar},
		Limits: run.Limits{Steps: 60, Rounds: 3, Time: 2 * time.Hour},
	}
	if req.Kind == run.KindGoal {
		loop.Level, loop.Gates = run.L2, config.Gates(req.Gates)
	}
	if loop.Prompt == "" {
		return loop, errors.New("the text is empty: say what you want, in quotes")
	}
	return loop, nil
}

// effectiveLevel is the level that a loop runs at, and the reason if that is lower than it declares.
func effectiveLevel(declared run.Level) (run.Level, string) {
	if declared == run.L3 {
		return run.L2, "it declares L3 and runs at L2, since this version of Pawl merges nothing"
	}
	return declared, ""
}

// caps returns every cap that binds a loop. A flag can replace the loop's own, but not those above it.
func (d declarations) caps(loop config.Loop) []run.Cap {
	return slices.Concat(loop.Budget.Caps(run.ScopeLoop), d.repoConfig.Budget.Caps(run.ScopeRepo), d.userConfig.Budget.Caps(run.ScopeUser))
}

// spec is what the declarations and the flags say, before the repository is looked at.
func (d declarations) spec(req Request, loop config.Loop) (run.Spec, error) {
	declared, err := json.Marshal(struct {
		config.Loop
		Repo config.Repo
	}{loop, d.repoConfig})
	if req.Budget != nil {
		loop.Budget[run.PerRun] = *req.Budget
	}
	level, lowered := effectiveLevel(loop.Level)
	spec := run.Spec{
		Kind: req.Kind, Repo: d.repo.Key, Loop: loop.Name, Declaration: text.Digest(string(declared)),
		Prompt: loop.Prompt, Precheck: loop.Precheck, Level: level,
		Model: cmp.Or(req.Model, loop.Model, d.repoConfig.Model, d.userConfig.Model),
		Caps:  d.caps(loop),
		Limits: run.Limits{
			Steps: cmp.Or(req.Limits.Steps, loop.Limits.Steps), Rounds: cmp.Or(req.Limits.Rounds, loop.Limits.Rounds),
			Tokens: cmp.Or(req.Limits.Tokens, loop.Limits.Tokens), Time: cmp.Or(req.Limits.Time, loop.Limits.Time),
		},
		Protect: d.repoConfig.Protect, Tests: d.repoConfig.Tests, Paths: loop.Paths, EditTests: loop.EditTests,
		Network: cmp.Or(loop.Network, d.repoConfig.Network) == config.NetworkAll,
		Force:   req.Force, DryRun: req.DryRun,
	}
	if lowered != "" {
		spec.Notes = []string{lowered}
	}
	return spec, err
}

// plan settles everything about a run that can be wrong in its configuration, so that a mistake costs nothing.
func (a *App) plan(ctx context.Context, req Request) (runner.Job, error) {
	d, err := a.declarations(ctx)
	if err != nil {
		return runner.Job{}, err
	}
	loop, err := req.loop(d.repo.Root)
	if err != nil {
		return runner.Job{}, err
	}
	job := runner.Job{Repo: d.repo}
	spec := &job.Spec
	if *spec, err = d.spec(req, loop); err != nil {
		return job, err
	}
	chosen, err := a.model(d.userConfig, spec.Model)
	if err != nil {
		return job, err
	}
	job.Model, spec.Model, spec.Billing = chosen.Model, chosen.name, chosen.billing
	job.Pattern = pattern.Prompt{Text: spec.Prompt, Precheck: spec.Precheck, Limit: chosen.ResultLimit()}

	grant := a.grantFor(d)
	job.Sandbox = func(ctx context.Context) (*sandbox.Sandbox, error) { return a.sandbox(ctx, d.userConfig, grant) }
	if job.Workspaces, err = a.workspaces(ctx, d, grant, spec); err != nil {
		return job, err
	}
	job.Workspaces.Secrets = job.Workspaces.Grant.Secrets.With(chosen.Endpoint.Key)
	if !spec.Level.Writes() {
		return job, nil
	}
	project, err := d.project(ctx, job.Workspaces.Store, job.Workspaces.Machine, spec.Base.Commit, loop.Gates)
	if err != nil {
		return job, err
	}
	spec.Setup, spec.Gates = project.Setup, project.Gates
	if len(spec.Gates) == 0 {
		return job, errNoGate
	}
	return job, d.repo.CheckDeliverable(ctx)
}

var errNoGate = fmt.Errorf("a change cannot be verified without a gate, and none is declared or detected: "+
	"give one to a goal with --gate 'COMMAND', or put `gates: {test: COMMAND}` in %s/config.yaml", config.Dir)

// workspaces chooses the spec's base, takes it into the store, and gathers what its checkouts get from this machine.
func (a *App) workspaces(ctx context.Context, d declarations, grant config.Grant, spec *run.Spec) (workspace.Config, error) {
	if _, err := a.open(ctx); err != nil {
		return workspace.Config{}, err
	}
	c := workspace.Config{Dir: a.repoDir(d.repo.Key), Store: a.store(d.repo.Key), Machine: a.machine(d.repo)}
	var (
		start git.Start
		err   error
	)
	if spec.Kind == run.KindLoop {
		start, err = d.repo.Mainline(ctx, d.repoConfig.Base)
	} else {
		// PAWL_HOME may lie in the working tree.
		state, _ := filepath.Rel(d.repo.Root, a.stateDir)
		start, err = d.repo.Snapshot(ctx, append(slices.Clip(grant.Carry), state))
	}
	if err != nil {
		return c, err
	}
	spec.Base, spec.Notes = start.Base, append(spec.Notes, start.Notes...)
	if err := c.Store.Import(ctx, d.repo, start.Commit); err != nil {
		return c, MachineError{fmt.Errorf("copying %s from the repository: %w", start.Name, err)}
	}
	c.Grant, err = a.granted(ctx, d.repo, grant, c.Store, start.Commit)
	return c, err
}
