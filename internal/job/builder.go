// Package job resolves a request into a [runner.Job]: a run's spec, with everything on this machine that the run needs.
//
// Everything that can be wrong in a run's configuration is found here, before the run exists, so that a mistake costs
// nothing. [New] builds the job of a new run, and [Continue] builds the job of a run that has ended.
package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/project"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/sandbox"
	"pawl/internal/skill"
)

// ErrNoGate says that a run would change files, but has no gate to verify the change with.
var ErrNoGate = errors.New("a change cannot be verified without a gate, and none is declared or detected: " +
	"give one to a goal with --gate 'COMMAND', or put `gates: {test: COMMAND}` in " + config.Dir + "/config.yaml")

// Builder has the methods that build a job for one project. It keeps no state between them.
// Commands that inspect or measure a project call single methods, so that they see what a run would see.
//
// A goal is built as a [config.Loop] too: its flags take the place of the loop's file, so that --budget is the loop's
// budget and --gate gives the loop's gates.
type Builder struct {
	session *home.Session
	project *project.Project
}

// NewBuilder returns the builder for a project that was loaded in a session.
func NewBuilder(s *home.Session, p *project.Project) Builder { return Builder{session: s, project: p} }

// New returns the job for a new run in the session's repository.
func New(ctx context.Context, s *home.Session, req Request) (runner.Job, error) {
	// The repository's identity is recorded in the state directory, so the first run must create that first.
	if err := s.Home.MakeStateDir(); err != nil {
		return runner.Job{}, err
	}
	p, err := project.Load(ctx, s)
	if err != nil {
		return runner.Job{}, err
	}
	var (
		loop       config.Loop
		addedGates []run.Gate
	)
	if req.Kind == run.KindLoop {
		loop, err = config.LoadLoop(p.Root, req.Text)
	} else {
		loop, addedGates, err = req.goalLoop(s.Abs(req.SpecFile))
	}
	if err != nil {
		return runner.Job{}, err
	}

	b := NewBuilder(s, p)
	j := runner.Job{ID: req.ID}
	if req.Kind != run.KindLoop || loop.Precheck != "" {
		j.Sandbox = b.startSandboxCheck(ctx)
	}
	if !req.Slot.At.IsZero() {
		j.Slot = &req.Slot
	}
	if j.Spec, err = b.completeSpec(ctx, req, loop, addedGates); err != nil {
		return runner.Job{}, err
	}
	if req.Kind == run.KindGoal {
		j.Spec.Origin = &run.GoalOrigin{Gates: req.Gates, MoreGates: req.MoreGates}
		if req.SpecFile != "" {
			j.Spec.Origin.File = s.Abs(req.SpecFile)
		}
	}
	if err := req.Code.attachTo(&j); err != nil {
		return runner.Job{}, err
	}
	if req.Kind == run.KindLoop {
		names, err := config.LoopNames(p.Root)
		if err != nil {
			return runner.Job{}, err
		}
		j.IsDeclared = func(loop string) bool { return slices.Contains(names, loop) }
	}
	err = b.ResolveDependencies(ctx, &j)
	if req.Kind == run.KindGoal && req.DryRun && provider.IsUnavailable(err) {
		// The user may want to know that the repository works before getting a key.
		j.Spec.NoModelReason = err.Error()
		j.Spec.Notes = append(j.Spec.Notes, "a real run would not start, because "+err.Error())
	} else if err != nil && (!req.OnWorker || req.HandedOver == nil || !provider.IsMissingKey(err)) {
		return runner.Job{}, err // The machine that queues a fleet's goal needs no key.
	}
	return j, nil
}

// completeSpec returns the declared spec together with what depends on the repository: skills, target, base and gates.
func (b Builder) completeSpec(
	ctx context.Context, req Request, loop config.Loop, addedGates []run.Gate,
) (run.Spec, error) {
	spec, err := b.DeclaredSpec(req, loop)
	if err != nil {
		return spec, err
	}
	if err := b.chooseSkills(&spec, loop.Skills); err != nil {
		return spec, err
	}
	if err := b.ChooseTarget(ctx, &spec); err != nil {
		return spec, err
	}
	if req.OnWorker && spec.Level.Writes() && !spec.OpensPullRequest {
		spec.Notes = append(spec.Notes,
			"with no forge, a branch stays in its worker's clone: `pawl-fleet show RUN --diff` has the change")
	}
	if err := b.chooseBase(ctx, &spec); err != nil {
		return spec, err
	}
	if req.PR && req.HandedOver == nil { // A server's goal is merged into the branch that it starts from.
		if err := b.setPRTarget(ctx, &spec); err != nil {
			return spec, err
		}
	}
	if err := b.checkConfigIsCheckedOut(ctx, spec); err != nil {
		return spec, err
	}
	err = b.chooseGates(ctx, &spec, loop.Gates, addedGates)
	return spec, err
}

// startSandboxCheck tests the sandbox in the background, while a run that is sure to need it is being prepared.
// It returns a function that waits for the result.
func (b Builder) startSandboxCheck(ctx context.Context) func(context.Context) (*sandbox.Sandbox, error) {
	grant := b.project.Grant()
	choose := sync.OnceValues(func() (*sandbox.Sandbox, error) {
		return project.ChooseSandbox(ctx, b.session.Home.Env, b.project.User, grant)
	})
	b.session.Go(func() { _, _ = choose() }) // The run gets the result from its own call.
	return func(context.Context) (*sandbox.Sandbox, error) { return choose() }
}

// chooseSkills sets a spec's skills. A broken skill that the loop does not ask for by name only adds a note.
func (b Builder) chooseSkills(spec *run.Spec, names []string) error {
	found := skill.Find(spec.Root, b.session.Home.Env["HOME"])
	for _, f := range found {
		if f.Error != "" && names == nil {
			spec.Notes = append(spec.Notes, fmt.Sprintf("the skill %s is left out: %s", f.Name, f.Error))
		}
	}
	var err error
	spec.Skills, err = skill.Choose(found, names)
	return err
}

// chooseGates sets the setup and the gates of a spec that needs them.
// overrideGates replace the repository's gates, and addedGates are added to either.
func (b Builder) chooseGates(ctx context.Context, spec *run.Spec, overrideGates, addedGates []run.Gate) error {
	if spec.Kind == run.KindAsk || spec.Kind == run.KindInterview {
		spec.Sidecars = b.project.Config.Sidecars
	}
	if spec.Kind == run.KindAsk {
		b.chooseQuestionSetup(ctx, spec)
		return nil
	}
	if !RunsGates(spec.Pattern, spec.Level) && spec.Kind != run.KindInterview {
		return nil
	}
	commands, err := b.project.Commands(ctx, spec.Base.Commit, overrideGates)
	if err != nil {
		return err
	}
	spec.Notes = append(spec.Notes, commands.Notes...)
	spec.Gates = slices.Clone(commands.Gates)
	for _, added := range addedGates {
		// A command may also be just the name of a gate that is already there.
		isSame := func(g run.Gate) bool { return g.Command() == added.Command() && g.Run != "" || g.Name == added.Run }
		if !slices.ContainsFunc(commands.Gates, isSame) {
			spec.Gates = append(spec.Gates, added)
		}
	}
	spec.Setup = commands.SetupWith(spec.Gates)
	b.requireGoalGates(ctx, spec)
	switch {
	case spec.Kind == run.KindInterview:
		return nil
	case len(spec.Gates) == 0:
		return ErrNoGate
	default:
		return b.project.Repo.CheckDeliverable(ctx)
	}
}

// chooseQuestionSetup sets the setup of a question. A question can be answered without one, so nothing here fails.
func (b Builder) chooseQuestionSetup(ctx context.Context, spec *run.Spec) {
	commands, err := b.project.Commands(ctx, spec.Base.Commit, []run.Gate{})
	if err != nil {
		spec.Notes = append(spec.Notes, "the agent's commands run without setup: "+err.Error())
		return
	}
	spec.Setup = commands.Setup
}
