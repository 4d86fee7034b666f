package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// startingLevel is the level that a loop's run is admitted at, and the reason if it can never have what it declares. The runner settles the rest.
func startingLevel(loop config.Loop) (run.Level, string) {
	if loop.Pattern == run.PatternTodos && loop.Level.Writes() {
		return run.L1, "it runs at L1, since the pattern todos only reports"
	}
	return min(loop.Level, run.L2), ""
}

// runsGates reports whether a run needs setup and gates.
func runsGates(pattern run.Pattern, level run.Level) bool {
	return level.Writes() || pattern == run.PatternCI
}

// caps returns every cap that binds a run with a budget of its own.
func (d declarations) caps(own run.Budget) []run.Cap {
	return slices.Concat(own.Caps(run.ScopeLoop), d.repoConfig.Budget.Caps(run.ScopeRepo), d.userConfig.Budget.Caps(run.ScopeUser))
}

const defaultMaxOpen = 3

var defaultRounds = map[run.Strategy]int{run.Direct: 3, run.Ralph: 20, run.Plan: 1}

// spec is what the declarations and the flags say, before the repository is looked at.
func (a *App) spec(d declarations, req Request, loop config.Loop) (run.Spec, error) {
	declared, err := json.Marshal(struct {
		config.Loop
		Repo config.Repo
	}{loop, d.repoConfig})
	loop.Limits.Rounds = cmp.Or(loop.Limits.Rounds, defaultRounds[loop.Strategy])
	network := *cmp.Or(loop.Network, d.repoConfig.Network, &config.Network{})
	if network.Packages {
		network.Hosts = slices.Concat(network.Hosts, a.machine(d.repo).RegistryHosts())
	}
	level, lowered := startingLevel(loop)
	spec := run.Spec{
		Kind: req.Kind, Repo: d.repo.Key, Root: d.repo.Root, Loop: loop.Name, Declaration: text.Digest(string(declared)),
		Pattern: loop.Pattern, Options: loop.With, Prompt: loop.Prompt, Precheck: loop.Precheck, Level: level, DeclaredLevel: loop.Level, Strategy: loop.Strategy,
		Model: cmp.Or(loop.Model, d.repoConfig.Model, d.userConfig.Model), Caps: d.caps(loop.Budget), Limits: loop.Limits,
		Effort: cmp.Or(loop.Effort, d.repoConfig.Effort, d.userConfig.Effort),
		Evals:  loop.Evals, Protect: d.repoConfig.Protect, Tests: d.repoConfig.Tests, Paths: loop.Paths, EditTests: loop.EditTests,
		Agent: loop.Agent, Network: network.All, Hosts: network.Hosts,
		OpensPullRequest: req.PR, MaxOpen: cmp.Or(loop.MaxOpen, defaultMaxOpen), Report: loop.Report,
		Plan: loop.Plan, ReviewPlan: req.ReviewPlan, Subagents: config.WithBuiltIn(loop.Subagents), MCP: loop.MCP, Sidecars: loop.Sidecars, GoTools: req.Code.toolNames(),
		Notify: loop.Notify, MaintenanceOnly: req.Tends, Force: req.Force, DryRun: req.DryRun,
	}
	// The repository's may need its setup, which a run without gates does not have.
	if loop.Sidecars == nil && runsGates(loop.Pattern, level) {
		spec.Sidecars = d.repoConfig.Sidecars
	}
	if req.Overrides.apply(&spec); lowered != "" {
		spec.Notes = []string{lowered}
	}
	if spec.Notify == nil {
		spec.Notify = d.repoConfig.Notify
	}
	spec.Notes = append(spec.Notes, a.missingWebhooks(d.userConfig, spec.Notify)...)
	for _, c := range spec.Caps {
		if req.Ceiling != nil && c.Period != run.PerRun && req.Ceiling(c) < spec.RunCap() {
			Overrides{Budget: new(req.Ceiling(c))}.apply(&spec)
			spec.Notes = append(spec.Notes, fmt.Sprintf("as the ledger may be lost, the run gets one slot's share of %s, which is %s: for more, raise that cap or run less often", c, spec.RunCap()))
		}
	}
	if err == nil {
		err = a.chooseAgent(d.userConfig, &spec, req.Model+loop.Model != "")
	}
	return spec, err
}

// newJob decides everything about a run that can be wrong in its configuration, so that a mistake costs nothing.
func (a *App) newJob(ctx context.Context, req Request) (runner.Job, error) {
	// The first run makes the state, in which its repository is then noted.
	if err := a.makeState(); err != nil {
		return runner.Job{}, err
	}
	d, err := a.declarations(ctx)
	if err != nil {
		return runner.Job{}, err
	}
	loop, err := req.loop(d.root, a.dir)
	if err != nil {
		return runner.Job{}, err
	}
	job := runner.Job{ID: req.id}
	if req.Kind != run.KindLoop || loop.Precheck != "" {
		job.Sandbox = a.earlySandbox(ctx, d)
	}
	if !req.Slot.At.IsZero() {
		job.Slot = &req.Slot
	}
	spec := &job.Spec
	if *spec, err = a.spec(d, req, loop); err != nil {
		return job, err
	}
	if err := a.chooseSkills(spec, loop.Skills); err != nil {
		return job, err
	}
	if err := a.chooseTarget(ctx, d, spec); err != nil {
		return job, err
	}
	if a.worker && spec.Level.Writes() && !spec.OpensPullRequest {
		spec.Notes = append(spec.Notes, "with no forge, a branch stays in its worker's clone: `pawl-fleet show RUN --diff` has the change")
	}
	if err := a.chooseBase(ctx, d, spec); err != nil {
		return job, err
	}
	if req.PR {
		if err := d.aimGoal(ctx, spec); err != nil {
			return job, err
		}
	}
	if err := d.checkSeen(ctx, a.store(spec.Repo), *spec); err != nil {
		return job, err
	}
	if err := a.chooseGates(ctx, d, spec, loop.Gates, req.MoreGates); err != nil {
		return job, err
	}
	if err := req.Code.give(&job); err != nil {
		return job, err
	}
	err = a.equip(ctx, d, &job)
	return job, err
}

// chooseGates sets the setup and the gates of a spec that needs them. own replace the repository's, and more add to either.
func (a *App) chooseGates(ctx context.Context, d declarations, spec *run.Spec, own, more []run.Gate) error {
	if !runsGates(spec.Pattern, spec.Level) && spec.Kind != run.KindGrill {
		return nil
	}
	project, err := d.project(ctx, a.store(spec.Repo), a.machine(d.repo), spec.Base.Commit, own)
	spec.Setup, spec.Gates = project.Setup, slices.Clone(project.Gates)
	for _, gate := range more {
		// As in own, a bare word may name one of the repository's.
		if !slices.ContainsFunc(project.Gates, func(g run.Gate) bool { return g.Run == gate.Run && g.Run != "" || g.Name == gate.Run }) {
			spec.Gates = append(spec.Gates, gate)
		}
	}
	switch {
	case err != nil, spec.Kind == run.KindGrill:
		return err
	case len(spec.Gates) == 0:
		return errNoGate
	default:
		return d.repo.CheckDeliverable(ctx)
	}
}

var errNoGate = fmt.Errorf("a change cannot be verified without a gate, and none is declared or detected: "+
	"give one to a goal with --gate 'COMMAND', or put `gates: {test: COMMAND}` in %s/config.yaml", config.Dir)

// chooseBase sets the spec's base, and takes that into the store. The ledger opens meanwhile.
func (a *App) chooseBase(ctx context.Context, d declarations, spec *run.Spec) error {
	var opening errgroup.Group
	opening.Go(func() error {
		_, err := a.open(ctx)
		return err
	})
	err := a.takeBase(ctx, d, spec)
	return cmp.Or(opening.Wait(), err)
}

func (a *App) takeBase(ctx context.Context, d declarations, spec *run.Spec) error {
	err := a.hold(ctx, d.repo.Key)
	if err != nil {
		return err
	}
	var start git.Start
	if spec.Kind == run.KindLoop {
		start, err = d.repo.Mainline(ctx, d.repoConfig.Base)
	} else {
		start, err = d.repo.Head(ctx)
	}
	if err != nil {
		return err
	}
	if err := a.store(d.repo.Key).Import(ctx, d.repo, start.Commit); err != nil {
		return a.machineError(fmt.Errorf("copying %s from the repository: %w", start.Name, err))
	}
	if spec.Kind != run.KindLoop {
		spec.Base = start.Base
		// PAWL_HOME may lie in the working tree.
		state, _ := filepath.Rel(d.repo.Root, a.stateDir)
		leave := append(slices.Clip(a.grantFor(d).Carry), state, state+usedSuffix)
		start, err = a.store(d.repo.Key).Snapshot(ctx, d.repo, start, leave, a.detector(ctx, d, *spec))
	}
	spec.Base, spec.Notes = start.Base, append(spec.Notes, start.Notes...)
	return err
}
