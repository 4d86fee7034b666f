package task

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"pawl/internal/agent"
	"pawl/internal/agent/external"
	"pawl/internal/gateway"
	"pawl/internal/journal"
	"pawl/internal/mcp"
	"pawl/internal/meter"
	"pawl/internal/metered"
	"pawl/internal/run"
	"pawl/internal/skill"
	"pawl/internal/tool"
	"pawl/internal/workspace"
)

// External is what an external agent, such as Claude Code or Codex, needs of this machine.
type External struct {
	// Readable lists the directories of the agent's installation.
	Readable []string
	// Model resolves a model that the agent asks for. The model must belong to the run's own provider.
	Model func(dialect *meter.Dialect, name string) (metered.Model, error)
	// Login is set for an agent that uses its own subscription. LoginDigest changes when that login does.
	Login       *external.Login
	LoginDigest string
}

// codingAgent is the built-in agent or an external one.
type codingAgent interface {
	// Do works on an assignment until the model ends its turn.
	Do(context.Context, run.Assignment) (report string, err error)
	// LastText returns the model's last text.
	LastText() string
}

// worker is a task's agent in its workspace. It implements [agent.Host].
type worker struct {
	task      *task
	workspace *workspace.Workspace
	agent     codingAgent
	// saving serializes the checkpoints of subagents that start together.
	saving   sync.Mutex
	cleanups []func()
}

func (w *worker) start(ctx context.Context) error {
	t, env := w.task, w.task.env
	if err := env.BeforeAgent(ctx); err != nil {
		return err
	}
	spec, model := t.effectiveSpec(), env.Models.Model(t.profile.Model)
	guides, err := loadGuides(ctx, env, t.prompt, model.Window)
	if err != nil {
		return err
	}
	if err := w.openWorkspace(ctx); err != nil {
		return err
	}
	input := agent.SystemPromptInput{Role: t.role, Guides: guides, Dir: w.workspace.Dir, Now: time.Now()}
	system := agent.SystemPrompt(spec, input)
	past := journal.Conversation(env.Journal.Events(), t.name)
	if spec.Agent.Name != "" {
		w.agent = external.New(w.externalTask(spec, system), past)
		return nil
	}

	tools, err := w.tools(ctx)
	if err != nil {
		return err
	}
	set := tool.New(w.workspace, w.workspace.Dir, model.ResultLimit(), tools)
	w.cleanups = append(w.cleanups, set.Close)
	w.agent = agent.New(agent.Task{
		Name:           t.name,
		System:         system,
		Prompt:         taskPrompt(t),
		RequiredTool:   w.requiredTool,
		Limits:         spec.Limits,
		TaskTokenLimit: t.profile.Tokens,
		Model:          env.Models.Client(model, t.caps()),
		Window:         model.Window,
		MaxOutput:      model.MaxOutput,
		Effort:         spec.Effort,
		Retry:          env.Models.RetryPolicy(model),
		Tools:          set,
		Host:           w,
		MayOverlap:     func() bool { return w.workspace.IsLarge() && !w.workspace.ManifestTouched() },
	}, past)
	return nil
}

func (w *worker) stop() {
	for _, cleanup := range slices.Backward(w.cleanups) {
		cleanup()
	}
}

// openWorkspace restores the last checkpoint and the output of setup, so that the commands of a lost step leave no
// trace. Tasks that write take turns in one workspace. Each subtask that only reads has a workspace of its own.
func (w *worker) openWorkspace(ctx context.Context) error {
	t := w.task
	lease, err := t.env.Checkouts.Lease(ctx)
	if err != nil {
		return err
	}
	if !t.writes() && t.kind != mainTask {
		if lease, err = lease.AcquireSibling(); err != nil {
			return err
		}
		w.cleanups = append(w.cleanups, lease.Release)
	}
	if t.writes() {
		w.workspace = lease.Work
		err = w.workspace.Restore(ctx, t.head())
	} else {
		w.workspace = lease.Read
		w.workspace.Freeze()
		err = w.workspace.Reset(ctx, t.head())
	}
	lease.StopOthers(w.workspace)
	if err != nil || len(t.effectiveSpec().Sidecars) == 0 {
		return err
	}
	err = w.workspace.StartSidecars(ctx)
	if _, failed := errors.AsType[*workspace.SetupError](err); failed && t.head() != t.env.Spec.Base.Commit {
		return nil // The change so far may have broken the sidecar, and the agent may be able to fix that.
	}
	return err
}

// tools returns the run's tools that the task may use. A subagent has no tool that its parent does not have,
// and cannot start subtasks.
func (w *worker) tools(ctx context.Context) ([]tool.Tool, error) {
	t, spec := w.task, w.task.env.Spec
	tools := tool.Basic(t.writes())
	switch {
	case spec.Kind == run.KindInterview:
		tools = append(tools, tool.Interview, tool.Spec(w.submitSpec))
	case t.kind == mainTask:
		tools = append(tools, tool.Ask)
	}
	if t.plans {
		tools = append(tools, tool.Plan(w.submitPlan))
	}
	if t.kind != subagentTask && spec.Subagents != nil {
		tools = append(tools, tool.Delegate(spec.Subagents, t.writes(), w.delegate))
	}
	if spec.Skills != nil {
		tools = append(tools, tool.Skill(spec.Skills, skill.Load))
	}
	for _, server := range spec.MCP {
		if !slices.ContainsFunc(server.Tools, func(name string) bool { return t.profile.HasTool(server.ToolName(name)) }) {
			continue
		}
		client := mcp.New(server, t.env.Servers[server.Name], w.workspace.Start)
		w.cleanups = append(w.cleanups, client.Close)
		served, err := client.Tools(ctx)
		if err != nil {
			return nil, run.ErrorSetup.Errorf("the MCP server %s: %w", server.Name, err)
		}
		tools = append(tools, served...)
	}
	tools = append(tools, t.env.GoTools...)
	return slices.DeleteFunc(tools, func(candidate tool.Tool) bool { return !t.profile.HasTool(candidate.Name) }), nil
}

// requiredTool returns the tool that the agent must call before its turn may end, or "".
func (w *worker) requiredTool() string {
	switch t := w.task; {
	case t.env.Spec.Kind == run.KindInterview:
		return tool.SpecName
	case t.plans && !(planner{t}).started():
		return tool.PlanName
	default:
		return ""
	}
}

// externalTask describes the task to an external agent.
func (w *worker) externalTask(spec run.Spec, system string) external.Task {
	t, env := w.task, w.task.env
	type routeKey struct {
		dialect *meter.Dialect
		model   string
	}
	// Each model keeps one meter, because the meter remembers how many tokens the server has already counted.
	routes := map[routeKey]gateway.Route{}
	route := func(dialect *meter.Dialect, name string) (gateway.Route, error) {
		key := routeKey{dialect, name}
		if _, ok := routes[key]; !ok {
			model, err := env.External.Model(dialect, name)
			if err != nil {
				return gateway.Route{}, err
			}
			routes[key] = gateway.Route{Endpoint: env.Models.Endpoint(model, t.caps()), Connect: model.Connect}
		}
		return routes[key], nil
	}
	model := env.Models.Default
	return external.Task{
		Name:             t.name,
		Prompt:           system + "\n\nThe task:\n" + taskPrompt(t),
		NeedsReport:      !t.writes(),
		Limits:           spec.Limits,
		Host:             w,
		Program:          spec.Agent,
		Workspace:        w.workspace,
		Readable:         env.External.Readable,
		Login:            env.External.Login,
		Model:            model.Endpoint.Model,
		Effort:           spec.Effort,
		Traits:           model.Endpoint.Traits,
		Retry:            env.Models.RetryPolicy(model),
		Route:            route,
		AddCallsInFlight: env.Models.AddInFlight,
		Redact:           env.Journal.RedactText,
		AddSecrets:       env.Journal.AddSecrets,
	}
}
