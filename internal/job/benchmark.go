package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"pawl/internal/bench"
	"pawl/internal/bench/hidden"
	"pawl/internal/bench/report"
	"pawl/internal/disk"
	"pawl/internal/home"
	"pawl/internal/pattern"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

const (
	// By default, the cap of a trial is the share of the budget that lets at least minBenchmarkTasks tasks run.
	minBenchmarkTasks = 5
	// defaultBenchmarkWidth is the number of tasks that run at once.
	defaultBenchmarkWidth = 2
)

// BenchmarkRequest asks for a benchmark. It has a candidate for each combination of a model, an agent and an effort.
// An empty list stands for what a goal would get.
type BenchmarkRequest struct {
	Models  []string
	Agents  []run.Agent
	Efforts []run.Effort
	// Overrides apply to every candidate. Their budget is that of the whole benchmark, and their number of parallel
	// tasks counts the benchmark's tasks.
	Overrides
	// TrialBudget, if set, is the cap of each trial.
	TrialBudget *run.Money
	// Limit, if set, is the most tasks to use.
	Limit  int
	DryRun bool
}

// NewBenchmark returns the job for a benchmark on the tasks that the session's repository has.
func NewBenchmark(ctx context.Context, s *home.Session, req BenchmarkRequest) (j runner.Job, err error) {
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return j, err
	}
	p, err := project.Load(ctx, s)
	if err != nil {
		return j, err
	}
	catalog := bench.Catalog{Ledger: l, Repo: p.Key}
	tasks, err := catalog.Tasks(ctx)
	if err != nil {
		return j, err
	}
	if len(tasks) == 0 {
		return j, errors.New("this repository has no tasks yet: find some with " + text.Command("bench mine"))
	}
	plan := run.Benchmark{Parallel: cmp.Or(req.Parallel, defaultBenchmarkWidth)}
	for _, task := range tasks[:min(len(tasks), cmp.Or(req.Limit, len(tasks)))] {
		plan.Tasks = append(plan.Tasks, task.ID)
	}

	b := NewBuilder(s, p)
	if j.Spec, err = b.benchmarkSpec(ctx, req.Overrides); err != nil {
		return j, err
	}
	if plan.Candidates, err = b.chooseCandidates(ctx, j.Spec, req); err != nil {
		return j, err
	}
	if err := divideBudget(&plan, j.Spec.RunCap(), req.TrialBudget); err != nil {
		return j, err
	}
	j.Spec.Kind, j.Spec.Benchmark, j.Spec.DryRun = run.KindBench, &plan, req.DryRun
	j.Spec.Prompt = fmt.Sprintf("benchmark of %s on %s",
		text.Count(len(plan.Candidates), "candidate"), text.Count(len(plan.Tasks), "task"))
	estimate, err := estimateCost(ctx, catalog, plan)
	if err != nil {
		return j, err
	}
	j.Spec.Notes = append(j.Spec.Notes, describeCost(plan, j.Spec.RunCap())+estimate)
	err = b.ResolveDependencies(ctx, &j)
	return j, err
}

// benchmarkSpec returns the settings that all trials share. They are those of a goal, without anything through which
// an agent could learn about later commits.
func (b Builder) benchmarkSpec(ctx context.Context, o Overrides) (run.Spec, error) {
	spec, err := b.goalSpecFor(o)
	if err != nil {
		return spec, err
	}
	spec.OpenNetwork, spec.Hosts, spec.MCP = false, nil, nil
	spec.Commit = run.CommitStyle{} // No commit is delivered.
	if err := b.chooseSkills(&spec, nil); err != nil {
		return spec, err
	}
	spec.Skills = slices.DeleteFunc(spec.Skills, func(s run.Skill) bool { return disk.Within(spec.Root, s.File) })
	start, err := b.importBase(ctx, b.project.Repo.Head)
	spec.Base = start.Base
	return spec, err
}

// goalSpecFor returns the settings of a goal that has some flags, and nothing else.
func (b Builder) goalSpecFor(o Overrides) (run.Spec, error) {
	req := Request{Kind: run.KindGoal, Text: "benchmark", Overrides: o}
	loop, _, err := req.goalLoop("")
	if err != nil {
		return run.Spec{}, err
	}
	return b.DeclaredSpec(req, loop)
}

func (b Builder) chooseCandidates(ctx context.Context, shared run.Spec, req BenchmarkRequest) ([]run.Candidate, error) {
	var candidates []run.Candidate
	o := req.Overrides
	for _, o.Model = range orDefault(req.Models) {
		for _, o.Agent = range orDefault(req.Agents) {
			for _, o.Effort = range orDefault(req.Efforts) {
				spec, err := b.goalSpecFor(o)
				if err != nil {
					return nil, err
				}
				j, err := b.trialJob(ctx, shared.WithCandidate(spec.Candidate()))
				if err != nil {
					return nil, err
				}
				c := j.Spec.Candidate()
				if slices.ContainsFunc(candidates, func(other run.Candidate) bool { return other.String() == c.String() }) {
					return nil, fmt.Errorf("%s is given twice: leave one out", c)
				}
				candidates = append(candidates, c)
			}
		}
	}
	return candidates, nil
}

// orDefault returns a list, or one zero value if the list is empty.
func orDefault[T any](values []T) []T {
	if len(values) == 0 {
		return make([]T, 1)
	}
	return values
}

// trialJob returns the job for the spec of a trial.
func (b Builder) trialJob(ctx context.Context, spec run.Spec) (runner.Job, error) {
	for _, worker := range slices.Concat(spec.Rungs()...) {
		if agent := spec.With(worker).Agent; agent.Unmetered {
			return runner.Job{}, fmt.Errorf("%s uses its own login, so Pawl could neither cap its cost nor keep it from "+
				"searching the web for the answers: use a metered agent", agent.Name)
		}
	}
	j := runner.Job{Spec: spec}
	err := b.ResolveDependencies(ctx, &j)
	return j, err
}

// divideBudget sets the cap of each trial.
func divideBudget(plan *run.Benchmark, budget run.Money, trialBudget *run.Money) error {
	tasks, candidates := len(plan.Tasks), len(plan.Candidates)
	if tasks*candidates > run.MaxTrials {
		return fmt.Errorf("%d candidates on %d tasks make %d trials, and the limit is %d: use fewer tasks with --limit",
			candidates, tasks, tasks*candidates, run.MaxTrials)
	}
	share := budget / run.Money(candidates*min(tasks, minBenchmarkTasks))
	if share > run.Cent {
		share -= share % run.Cent
	}
	plan.TrialCap = *cmp.Or(trialBudget, new(min(share, DefaultCap)))
	if plan.TrialCap > budget/run.Money(candidates) {
		return fmt.Errorf("a cap of %s does not cover one task, on which each of %s may spend %s: "+
			"lower --trial-budget, or raise the cap", budget, text.Count(candidates, "candidate"), plan.TrialCap)
	}
	return nil
}

func describeCost(plan run.Benchmark, budget run.Money) string {
	tasks := len(plan.Tasks)
	most := min(budget, run.Money(tasks)*plan.TaskCap())
	cost := fmt.Sprintf("it may spend at most %s in all, and %s on each trial", most, plan.TrialCap)
	if sure := int(budget / max(plan.TaskCap(), 1)); plan.TaskCap() > 0 && sure < tasks {
		cost += fmt.Sprintf(". That is sure to cover %d of the %d tasks, and more as trials cost less", sure, tasks)
	}
	return cost
}

// estimateCost returns a sentence about the likely cost, if the last benchmark has had every candidate.
func estimateCost(ctx context.Context, catalog bench.Catalog, plan run.Benchmark) (string, error) {
	last, ok, err := catalog.Latest(ctx)
	if !ok {
		return "", err
	}
	results := report.New(last).Main()
	var perTask run.Money
	for _, c := range plan.Candidates {
		i := slices.IndexFunc(results, func(r report.Result) bool { return r.Name == c.String() })
		if i < 0 {
			return "", nil
		}
		perTask += results[i].Cost / run.Money(results[i].Tasks)
	}
	total := perTask * run.Money(len(plan.Tasks))
	return fmt.Sprintf(". By the last benchmark, all the tasks would cost about %s", total), nil
}

// resolveBenchmark is [Builder.ResolveDependencies] for a benchmark, which calls no model itself.
func (b Builder) resolveBenchmark(ctx context.Context, j *runner.Job) (err error) {
	j.Spec = j.Spec.WithCandidate(run.Candidate{Worker: run.Worker{Agent: run.Agent{Name: run.BuiltInAgent}}})
	if j.Lab, err = b.newLab(ctx, j); err != nil {
		return err
	}
	j.Pattern = func(run.Spec) pattern.Pattern { return pattern.Prompt{} }
	var mu sync.Mutex // The session is for one goroutine at a time.
	j.TrialJob = func(ctx context.Context, spec run.Spec) (runner.Job, error) {
		mu.Lock()
		defer mu.Unlock()
		return b.trialJob(ctx, spec)
	}
	return nil
}

// Lab returns what runs the tests of the project's tasks. Its spec has HEAD as its base, with the gates that it
// has there.
func (b Builder) Lab(ctx context.Context) (*hidden.Lab, error) {
	if _, err := b.session.Home.Ledger(ctx); err != nil {
		return nil, err
	}
	spec, err := b.benchmarkSpec(ctx, Overrides{})
	if err != nil {
		return nil, err
	}
	commands, err := b.project.Commands(ctx, spec.Base.Commit, nil)
	if err != nil {
		return nil, err
	}
	j := runner.Job{Spec: spec}
	j.Spec.Gates = commands.Gates
	return b.newLab(ctx, &j)
}

func (b Builder) newLab(ctx context.Context, j *runner.Job) (*hidden.Lab, error) {
	if err := b.ResolveWorkspaces(ctx, j); err != nil {
		return nil, err
	}
	chooseSandbox := j.Sandbox
	box := sync.OnceValues(func() (*sandbox.Sandbox, error) { return chooseSandbox(ctx) })
	return &hidden.Lab{
		Repo:       j.Repo,
		Workspaces: j.Workspaces,
		Sandbox:    func(context.Context) (*sandbox.Sandbox, error) { return box() },
		Spec:       j.Spec,
		Commands: func(ctx context.Context, commit run.Commit) (toolchain.Commands, error) {
			return b.project.Commands(ctx, commit, nil)
		},
	}, nil
}

// checkBenchmark refuses whatever would make the trials of a benchmark differ from each other.
func (c Continuation) checkBenchmark(r run.Run) error {
	changesSettings := c.Model != "" || c.Agent.Name != "" || c.Effort != "" || c.Limits != run.Limits{} ||
		c.AllowRed || c.Proof != ""
	switch {
	case r.Tier == run.TierTrial && c.ParentCap == nil:
		return fmt.Errorf("run %s is a trial of a benchmark, which only %s continues",
			r.ID, text.Command("resume "+string(r.Parent)))
	case r.Kind == run.KindBench && changesSettings:
		return errors.New("a benchmark keeps its settings, so that its results can be compared: give only --budget")
	default:
		return nil
	}
}
