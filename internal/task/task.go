// Package task has an agent do a piece of work, and checks the result.
//
// A task goes through iterations of work, inspect, verify, prove and judge. If one of the checks rejects the result,
// the strategy decides whether another iteration follows. The main task of a run may start subtasks: those of
// a plan, and those that it delegates to subagents. Every subtask goes through the same code as the main task.
//
// A task keeps no progress in memory. It reads its state from the run's journal, so calling [Run] again after
// a crash continues where the last event left off.
package task

import (
	"cmp"
	"context"

	"pawl/internal/agent"
	"pawl/internal/checkout"
	"pawl/internal/journal"
	"pawl/internal/mcp"
	"pawl/internal/modelclient"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/tool"
)

// Env is what all tasks of a run share. Tasks do not modify it.
type Env struct {
	Spec      run.Spec
	Journal   *journal.Recorder
	Checkouts *checkout.Provider
	Models    *modelclient.Clients
	AgentResources

	// BeforeAgent is called before each agent starts. An error prevents the start.
	BeforeAgent func(context.Context, run.Agent) error
	// Supply, if set, gathers data for the main task's agent, and returns text to add to its task.
	Supply func(context.Context) (string, error)
	// SaveCase keeps a result for calibration, with the user's word that the answer to an eval's question is yes.
	SaveCase func(ctx context.Context, question string, result run.JudgeInput) error
	// Forecast tells the user what to expect of a plan with some number of tasks.
	Forecast func(ctx context.Context, tasks int) (string, error)
}

// AgentResources is what this machine offers to the run's agents.
type AgentResources struct {
	External External
	// Servers holds the MCP servers that the user has defined, by name.
	Servers map[string]mcp.UserConfig
	// GoTools are the tools that a program has written in Go.
	GoTools []tool.Tool
}

// Run does the main task of a run. It returns nil only if the result has passed its checks and may be delivered.
// If changes is not empty, Run applies them, and calls an agent only if they fail the checks.
func Run(ctx context.Context, env *Env, prompt string, changes []pattern.ScriptedChange) (err error) {
	if env.Spec.Kind == run.KindInterview {
		return interview(ctx, env, prompt)
	}
	t := newMain(env, prompt)
	defer t.stopSession()
	// After the user has stepped in, the task continues from what the user did.
	if t.state().Intervention.Action == "" {
		if merge := env.scanned().Merge; merge != nil {
			return mergeBase(ctx, t, *merge)
		}
		if changes != nil {
			return applyChanges(ctx, t, changes)
		}
		if env.Spec.Features != nil {
			return checkEpic(ctx, t)
		}
		if env.Spec.Plan != nil {
			if t.planSummary, err = (planner{t}).run(ctx, run.Planned{Tasks: env.Spec.Plan}); err != nil {
				return err
			}
		}
	}
	return t.do(ctx)
}

// Result is what the main task has produced so far.
type Result struct {
	// LastCheckpoint is the commit that has the task's result. It is LastPlanCommit if the task has no checkpoint.
	LastCheckpoint run.Commit
	// LastPlanCommit is the last commit that a task of a plan has made, or else the base.
	LastPlanCommit run.Commit
	// Report is the agent's report, or "" if the agent did not finish.
	Report string
}

// ResultOf reads the result of a run's main task from its journal.
func ResultOf(rec *journal.Recorder) Result {
	state := rec.State()
	planCommit := cmp.Or(state.Plan.LastCommit, rec.Spec().Base.Commit)
	return Result{
		LastCheckpoint: cmp.Or(state.Main().Head(), planCommit),
		LastPlanCommit: planCommit,
		Report:         state.Main().Report(),
	}
}

// Account describes how the main task has failed, for an agent that tries again.
func Account(rec *journal.Recorder) string {
	state := rec.State()
	return describeFailure(state.Attempt.Closed.Ended, state.Main().Verified, rec.Summary().Report)
}

// kind says where a task comes from.
type kind int

const (
	mainTask kind = iota
	planTask
	subagentTask
)

// task is one agent's piece of a run.
type task struct {
	env  *Env
	name string
	kind kind
	// prompt says what to do. goal is the prompt of the main task.
	prompt, goal string
	// role is the start of the agent's system prompt.
	role string
	// profile holds the agent's model, tools, limits and checks. Every task has a profile, which has the same fields as
	// a subagent's declaration. Only the profile of a real subagent has a name.
	profile run.Subagent
	// hasPlanTool is true if the agent has the plan tool.
	hasPlanTool bool
	// item is the ID of the plan's item that the task works on, if any.
	item string
	// ownGates holds the gate that a plan has given to the task, if any.
	ownGates []run.Gate
	// planSummary says how the tasks of the user's checklist have ended.
	planSummary string
	// supplied describes the data that the pattern has supplied to the agent.
	supplied string
	// rejoin is set for a parallel task. It waits for the plan's head, and moves the task to the plan's workspaces.
	rejoin func() error

	// session is nil until the agent has work to do.
	session *agentSession
}

func newMain(env *Env, prompt string) *task {
	spec := env.Spec
	t := &task{
		env:     env,
		name:    run.MainTask,
		prompt:  prompt,
		goal:    prompt,
		role:    agent.RoleSolo,
		profile: run.Subagent{Steps: spec.Limits.Steps, Evals: spec.Evals},
	}
	switch {
	case spec.Kind == run.KindInterview:
		t.role = agent.RoleInterviewer
	case spec.Plan != nil, spec.Features != nil:
		t.role = agent.RoleChecklistFinisher
	case spec.Strategy == run.Plan:
		t.role, t.hasPlanTool = agent.RoleSupervisor, true
	}
	return t
}

func (t *task) state() journal.TaskState { return t.env.Journal.State().Task(t.name) }

func (t *task) key(iteration int) run.Key { return run.Key{Task: t.name, Iteration: iteration} }

func (t *task) writes() bool { return t.env.Spec.Level.Writes() && t.profile.Writes() }

// lastPlanCommit returns the last commit that a task of a plan has made, or else the run's base.
func (t *task) lastPlanCommit() run.Commit {
	return cmp.Or(t.env.Journal.State().Plan.LastCommit, t.env.Spec.Base.Commit)
}

// base returns the commit from which the task's own change starts.
func (t *task) base() run.Commit {
	switch {
	case t.kind == mainTask:
		return t.env.Spec.Base.Commit
	case t.kind == subagentTask, t.state().WorksApart():
		return t.state().Opened.Base
	default:
		return t.lastPlanCommit()
	}
}

// head returns the commit that holds the task's files.
func (t *task) head() run.Commit { return cmp.Or(t.state().Head(), t.lastPlanCommit()) }

// caps returns the caps for the calls of the task's agent.
func (t *task) caps() []run.Cap {
	caps := t.env.Models.AgentCaps(t.env.Spec)
	if attempt := t.env.Journal.State().Attempt; attempt.Opened.SpendLimit != nil && !attempt.IsKept {
		caps = append(caps, run.Cap{Scope: run.ScopeRung, Period: run.PerRun, Amount: *attempt.Opened.SpendLimit})
	}
	if own := t.state().Opened.Budget; own != nil {
		name := t.env.Journal.StoredName(t.name)
		caps = append(caps, run.Cap{Scope: run.ScopeTask, Period: run.PerRun, Amount: *own, Task: name})
	}
	return caps
}

// effectiveSpec returns the run's spec with the task's own limits and restrictions.
func (t *task) effectiveSpec() run.Spec {
	spec := t.env.Spec
	spec.Effort = cmp.Or(t.profile.Effort, spec.Effort)
	if t.kind != mainTask {
		spec.Limits.Steps, spec.Limits.Rounds = t.profile.Steps, 1
		if !t.writes() {
			spec.Level, spec.DeclaredLevel, spec.Sidecars = run.L1, run.L1, nil
		}
	}
	if t.hasPlanTool {
		spec.Agent = run.Agent{} // Only the built-in agent has the plan tool.
	}
	if !t.profile.HasTool(tool.SkillName) {
		spec.Skills = nil
	}
	return spec
}
