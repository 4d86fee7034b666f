package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/project"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// Continuation asks for a run that has ended to continue.
type Continuation struct {
	Run     run.ID
	Command intervention.Command
	// Wait, if set, is the state that the command is meant for.
	Wait run.Wait
	// Text is an answer, the hint of a rewind, or the git revision of a fix.
	Text string
	// Step is the step that a rewind returns to.
	Step int
	Overrides
	Code Code

	// ParentCap is set by a live run that continues this run as its child.
	ParentCap *run.Cap
	// LeavesParentCap is set by a later run of the loop that hands its place, and so its money, to this run.
	LeavesParentCap bool
}

// ContinuationFor returns the continuation that carries out a handoff.
func ContinuationFor(h run.Handoff) Continuation {
	if h.Answer != "" {
		return Continuation{Run: h.Run, Command: intervention.Answer, Text: h.Answer}
	}
	return Continuation{Run: h.Run, Command: intervention.Resume}
}

// Decide returns what the continuation means for a run, or an error that says why it does not apply.
func (c Continuation) Decide(record runlog.Record) (intervention.Decision, error) {
	if c.Command == intervention.Resume && c.AllowRed {
		return intervention.ResumeAllowingRed(record)
	}
	return intervention.Decide(record, c.Command, c.Text, c.Step)
}

// Continue returns the job that continues a run. decision is what the continuation's command means for the run.
func Continue(
	ctx context.Context, s *home.Session, record runlog.Record, c Continuation, decision intervention.Decision,
) (runner.Job, error) {
	if err := c.checkBenchmark(record.Run); err != nil {
		return runner.Job{}, err
	}
	if err := project.RestoreCommits(ctx, s, record); err != nil {
		return runner.Job{}, err
	}
	if c.Budget != nil && c.Command != intervention.Rewind && *c.Budget < record.Cost {
		return runner.Job{}, fmt.Errorf("the budget is a total for the run, which has already spent %s: "+
			"give more than that, not %s", record.Cost, *c.Budget)
	}
	j := runner.Job{Spec: decision.Past.Spec(), Past: decision.Past.Events}
	if c.Command == intervention.Rewind {
		j.Initial = []run.EventData{run.Rewound{From: record.ID, Step: c.Step}}
		j.Spec = j.Spec.WithoutAttempts() // The events are those of one attempt.
		j.Spec.Tier = ""
	} else {
		j.Resume = record.ID
	}
	p, err := project.LoadForRun(ctx, s, j.Spec)
	if err != nil {
		return runner.Job{}, err
	}
	j.Spec.Root = p.Repo.Root

	event := decision.Event
	if !event.Action.RejectsChange() { // A rejection neither calls a model nor delivers anything.
		if err := p.CheckBase(ctx, record.ID, j.Spec); err != nil {
			return runner.Job{}, err
		}
	}
	if err := c.Code.attachTo(&j); err != nil {
		return runner.Job{}, err
	}

	b := NewBuilder(s, p)
	isBenchmark := record.Kind == run.KindBench || record.Tier == run.TierTrial // Its commands are those of each task.
	if j.Resume != "" && failedInSetup(record.Run) && !isBenchmark {
		if j.Initial, err = b.correctSetup(ctx, record, &j.Spec); err != nil {
			return runner.Job{}, err
		}
	}
	j.Spec.Caps = b.currentCaps(j.Spec)
	c.applyParentCap(&j, decision.Past.Spec())
	j.Spec.Model = cmp.Or(j.Spec.Model, p.DefaultModel()) // The user may have configured a model since the run ended.
	c.Overrides.apply(&j.Spec)
	if err := b.chooseAgent(&j.Spec, c.Model != ""); err != nil {
		return runner.Job{}, err
	}
	if c.Model != "" || c.Agent.Name != "" {
		if err := b.replaceWorkers(&j.Spec, decision.Past, run.Worker{Model: c.Model, Agent: c.Agent}); err != nil {
			return runner.Job{}, err
		}
	}

	if j.Resume != "" && !event.Action.NeedsNoModel() {
		j.Halt = standingHalt(record, j.Spec, time.Now())
	}

	switch {
	case event.Action == run.Fix:
		event.Commit, err = b.importFix(ctx, record, j.Spec.Base.Commit, event.Text)
	case event.Action == run.FollowUp && record.Branch != "":
		event.Commit, err = b.rebaseOnDeliveredBranch(ctx, record.Run, &j.Spec)
	}
	if err != nil {
		return runner.Job{}, err
	}
	if event.Action != "" {
		j.Initial = append(j.Initial, event)
	}

	err = b.ResolveDependencies(ctx, &j)
	if provider.IsMissingKey(err) && !intervention.CallsModel(record.Run, j.Spec, c.Command, event.Action) {
		return j, nil
	}
	return j, err
}

// standingHalt returns the error that halts a run again at once, if a cap on a day, a week or a month has halted it
// and nothing about that has changed. Without it, the run would pay for a reply that what is left of the cap cuts off.
func standingHalt(record runlog.Record, spec run.Spec, now time.Time) error {
	before := record.Spec()
	isSame := spec.Model == before.Model && spec.Agent.Name == before.Agent.Name
	caps := record.SpentCaps(now)
	isRaised := func(c run.Cap) bool {
		return !slices.ContainsFunc(spec.Caps, func(current run.Cap) bool {
			return current.Scope == c.Scope && current.Period == c.Period && current.Amount <= c.Amount
		})
	}
	if !isSame || len(caps) == 0 || slices.ContainsFunc(caps, isRaised) {
		return nil
	}
	return &run.StopError{Ending: run.HaltBudget, Cause: errors.New(record.Detail), Until: record.ResumeAt}
}

// currentCaps returns a run's caps as they are currently declared, so that raising a cap lets a halted run continue.
// The run keeps its per-run cap. It also keeps the caps whose file is missing, because the working tree may be on
// another branch.
func (b Builder) currentCaps(spec run.Spec) []run.Cap {
	stored := func(scope run.Scope) run.Budget {
		budget := run.Budget{}
		for _, c := range spec.Caps {
			if c.Scope == scope {
				budget[c.Period] = c.Amount
			}
		}
		return budget
	}
	repoBudget := b.project.Config.Budget
	if b.project.Config.File == "" {
		repoBudget = stored(run.ScopeRepo)
	}
	loopBudget := stored(run.ScopeLoop)
	if loop, err := config.LoadLoop(b.project.Root, spec.Loop); err == nil {
		loop.Budget[run.PerRun] = loopBudget[run.PerRun]
		loopBudget = loop.Budget
	}
	return project.Caps(loopBudget, repoBudget, b.project.User.Budget)
}

// importFix copies the user's fix into the store, and checks that it builds on the agent's work.
func (b Builder) importFix(
	ctx context.Context, record runlog.Record, base run.Commit, revision string,
) (run.Commit, error) {
	// A revision such as HEAD refers to the working tree in which the command was given.
	repo := b.project.Repo
	if here, err := b.session.Home.OpenRepo(ctx, b.session.Dir); err == nil && here.Key == repo.Key {
		repo = here
	}
	commit, ok := repo.Resolve(ctx, revision)
	if !ok {
		return "", fmt.Errorf("%q is not a commit in %s", revision, repo.Root)
	}
	store := b.project.Store()
	if err := store.Import(ctx, repo, commit); err != nil {
		return "", err
	}
	if !store.Descends(ctx, commit, intervention.LastAgentCheckpoint(record.Events, base)) {
		return "", fmt.Errorf("%s (%s) is not built on the agent's last checkpoint: "+
			"%s makes a branch that is", revision, commit.Short(), text.Command("fix "+string(record.ID)))
	}
	return commit, nil
}

// rebaseOnDeliveredBranch moves a follow-up's base to the tip of the run's branch, and returns that tip.
func (b Builder) rebaseOnDeliveredBranch(ctx context.Context, r run.Run, spec *run.Spec) (run.Commit, error) {
	repo := b.project.Repo
	store := b.project.Store()
	delivered := r.Commit
	if r.URL != "" {
		pull, err := b.currentPull(ctx, r)
		if err != nil {
			return "", err
		}
		// A stacked pull request gets another target when the one below it is merged.
		r.Commit, spec.Base.Branch = pull.Commit, cmp.Or(pull.Target, spec.Base.Branch)
	}
	// The user may have added commits, or may have merged the branch and deleted it.
	localTip, _ := repo.Resolve(ctx, "refs/heads/"+r.Branch)
	tip := cmp.Or(localTip, r.Commit)
	if err := store.Import(ctx, repo, tip); err != nil {
		return "", err
	}
	if r.URL != "" && !store.Descends(ctx, tip, r.Commit) {
		tip = r.Commit // A push does not move the user's copy of the branch.
	}
	if r.URL != "" && tip != delivered {
		if err := b.followTarget(ctx, r.Base, tip, &spec.Base); err != nil {
			return "", err
		}
	}
	// If the two differ, the branch still contains uncommitted changes, and the user is warned about them again.
	if spec.Base.Head == spec.Base.Commit {
		spec.Base.Head = tip
	}
	spec.Base.UserCommit = cmp.Or(spec.Base.UserCommit, spec.Base.Commit)
	spec.Base.Commit = tip
	spec.Base.Name = r.Branch
	return tip, repo.CheckMovable(ctx, r.Branch)
}

// followTarget records where a pull request leaves its target, if the target has been merged into it since it started
// from a commit. Otherwise the proof, the judges and the diff would take the target's commits for the agent's work.
func (b Builder) followTarget(ctx context.Context, start, tip run.Commit, base *run.Base) error {
	repo, store := b.project.Repo, b.project.Store()
	target, err := repo.Mainline(ctx, base.Branch)
	if err != nil {
		return err
	}
	if err := store.Import(ctx, repo, target.Commit); err != nil {
		return err
	}
	if fork := store.MergeBase(ctx, tip, target.Commit); fork != "" && store.Descends(ctx, fork, start) {
		base.Fork = fork
	}
	return nil
}
