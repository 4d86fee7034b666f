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
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// Request asks for a run.
type Request struct {
	Kind run.Kind
	// Text is the name of a loop, or a goal or a question.
	Text string

	Overrides
	// These are for a goal.
	Gates     []string
	Evals     []run.Eval
	EditTests bool
	PR        bool
	Strategy  run.Strategy

	Force, DryRun bool
}

// Overrides replace what is declared, where they are set.
type Overrides struct {
	Model  string
	Budget *run.Money
	Limits run.Limits
}

// apply can replace the run's own cap, but none of those above it.
func (o Overrides) apply(spec *run.Spec) {
	spec.OtherModel = spec.OtherModel || o.Model != "" && o.Model != spec.Model
	spec.Model = cmp.Or(o.Model, spec.Model)
	l := &spec.Limits
	l.Steps, l.Rounds, l.Tokens, l.Time = cmp.Or(o.Limits.Steps, l.Steps), cmp.Or(o.Limits.Rounds, l.Rounds), cmp.Or(o.Limits.Tokens, l.Tokens), cmp.Or(o.Limits.Time, l.Time)
	for i, c := range spec.Caps {
		if o.Budget != nil && c.Scope == run.ScopeLoop && c.Period == run.PerRun {
			spec.Caps[i].Amount = *o.Budget
		}
	}
}

// loop returns the declaration of a request. A goal or a question is a loop that nobody wrote down.
func (req Request) loop(root string) (config.Loop, error) {
	if req.Kind == run.KindLoop {
		return config.LoadLoop(root, req.Text)
	}
	loop := config.Loop{
		Pattern: run.PatternPrompt, Level: run.L1, Prompt: strings.TrimSpace(strings.ToValidUTF8(req.Text, "\uFFFD")), EditTests: req.EditTests,
		Budget:   run.Budget{run.PerRun: 5 * run.Dollar},
		Limits:   run.Limits{Steps: 60, Time: 2 * time.Hour},
		Strategy: cmp.Or(req.Strategy, run.Direct),
	}
	if req.Kind == run.KindGoal {
		loop.Level, loop.Gates, loop.Evals = run.L2, config.Gates(req.Gates), req.Evals
	}
	if loop.Prompt == "" {
		return loop, errors.New("the text is empty: say what you want, in quotes")
	}
	return loop, nil
}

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

var defaultRounds = map[run.Strategy]int{run.Direct: 3, run.Ralph: 20}

// spec is what the declarations and the flags say, before the repository is looked at.
func (d declarations) spec(req Request, loop config.Loop) (run.Spec, error) {
	declared, err := json.Marshal(struct {
		config.Loop
		Repo config.Repo
	}{loop, d.repoConfig})
	loop.Limits.Rounds = cmp.Or(loop.Limits.Rounds, defaultRounds[loop.Strategy])
	level, lowered := startingLevel(loop)
	spec := run.Spec{
		Kind: req.Kind, Repo: d.repo.Key, Root: d.repo.Root, Loop: loop.Name, Declaration: text.Digest(string(declared)),
		Pattern: loop.Pattern, With: loop.With, Prompt: loop.Prompt, Precheck: loop.Precheck, Level: level, Declared: loop.Level, Strategy: loop.Strategy,
		Model: cmp.Or(loop.Model, d.repoConfig.Model, d.userConfig.Model), Caps: d.caps(loop.Budget), Limits: loop.Limits,
		Evals: loop.Evals, Protect: d.repoConfig.Protect, Tests: d.repoConfig.Tests, Paths: loop.Paths, EditTests: loop.EditTests,
		Network:  cmp.Or(loop.Network, d.repoConfig.Network) == config.NetworkAll,
		Proposes: req.PR, MaxOpen: cmp.Or(loop.MaxOpen, defaultMaxOpen), Report: loop.Report,
		Force: req.Force, DryRun: req.DryRun,
	}
	if req.Overrides.apply(&spec); lowered != "" {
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
	var job runner.Job
	spec := &job.Spec
	if *spec, err = d.spec(req, loop); err != nil {
		return job, err
	}
	if err := a.chooseTarget(ctx, d, spec); err != nil {
		return job, err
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
	if runsGates(spec.Pattern, spec.Level) {
		project, err := d.project(ctx, a.store(spec.Repo), a.machine(d.repo), spec.Base.Commit, loop.Gates)
		if err == nil && len(project.Gates) == 0 {
			err = errNoGate
		}
		if err := cmp.Or(err, d.repo.CheckDeliverable(ctx)); err != nil {
			return job, err
		}
		spec.Setup, spec.Gates = project.Setup, project.Gates
	}
	err = a.equip(ctx, d, &job)
	return job, err
}

var errNoGate = fmt.Errorf("a change cannot be verified without a gate, and none is declared or detected: "+
	"give one to a goal with --gate 'COMMAND', or put `gates: {test: COMMAND}` in %s/config.yaml", config.Dir)

// chooseBase sets the spec's base, and takes that into the store.
func (a *App) chooseBase(ctx context.Context, d declarations, spec *run.Spec) error {
	err := a.use(ctx, d.repo.Key)
	if err != nil {
		return err
	}
	var start git.Start
	if spec.Kind == run.KindLoop {
		start, err = d.repo.Mainline(ctx, d.repoConfig.Base)
	} else {
		// PAWL_HOME may lie in the working tree.
		state, _ := filepath.Rel(d.repo.Root, a.stateDir)
		start, err = d.repo.Snapshot(ctx, append(slices.Clip(a.grantFor(d).Carry), state))
	}
	if err != nil {
		return err
	}
	spec.Base, spec.Notes = start.Base, append(spec.Notes, start.Notes...)
	if err := a.store(d.repo.Key).Import(ctx, d.repo, start.Commit); err != nil {
		return a.machineError(fmt.Errorf("copying %s from the repository: %w", start.Name, err))
	}
	return nil
}
