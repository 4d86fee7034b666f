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
	"pawl/internal/modelclient"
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
	Model func(dialect *meter.Dialect, name string) (modelclient.Model, error)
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

// agentSession is a task's agent in its workspace. It implements [agent.Host].
type agentSession struct {
	task      *task
	workspace *workspace.Workspace
	// pending is nil unless setup waits for the agent's first command.
	pending *pendingSetup
	agent   codingAgent
	// saving serializes the checkpoints of subagents that start together.
	saving   sync.Mutex
	cleanups []func()
}

func (s *agentSession) start(ctx context.Context) error {
	t, env := s.task, s.task.env
	if err := env.BeforeAgent(ctx, env.Spec.Agent); err != nil {
		return err
	}
	spec, model := t.effectiveSpec(), env.Models.Model(t.profile.Model)
	guides, err := loadGuides(ctx, env, t.prompt, model.Window)
	if err != nil {
		return err
	}
	if env.Supply != nil && t.kind == mainTask {
		if t.supplied, err = env.Supply(ctx); err != nil {
			return err
		}
	}
	if err := s.openWorkspace(ctx); err != nil {
		return err
	}
	input := agent.SystemPromptInput{Role: t.role, Guides: guides.String(), Dir: s.workspace.Dir, Now: time.Now()}
	system := agent.SystemPrompt(spec, input)
	past := journal.Conversation(env.Journal.Events(), t.name)
	if spec.Agent.Name != "" {
		s.agent = external.New(s.externalConfig(spec, system), past)
		return nil
	}

	tools, err := s.tools(ctx)
	if err != nil {
		return err
	}
	set := tool.New(s.toolWorkspace(), s.workspace.Dir, model.ResultLimit(), tools)
	s.cleanups = append(s.cleanups, set.Close)
	s.agent = agent.New(agent.Config{
		Name:           t.name,
		System:         system,
		Prompt:         taskPrompt(t),
		RequiredTool:   s.requiredTool,
		Limits:         spec.Limits,
		TaskTokenLimit: t.profile.Tokens,
		Model:          env.Models.Client(model, t.caps()),
		Window:         model.Window,
		MaxOutput:      model.MaxOutput,
		Effort:         spec.Effort,
		Retry:          env.Models.RetryPolicy(model),
		Tools:          set,
		Guides:         guides,
		Host:           s,
		MayOverlap:     func() bool { return s.workspace.IsLarge() && !s.workspace.ManifestTouched() },
	}, past)
	return nil
}

func (s *agentSession) stop() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

// openWorkspace restores the last checkpoint and the output of setup, so that the commands of a lost step leave no
// trace. Tasks that write take turns in one workspace. Each subtask that only reads has a workspace of its own.
func (s *agentSession) openWorkspace(ctx context.Context) error {
	t := s.task
	lease, err := t.env.Checkouts.Lease(ctx)
	if err != nil {
		return err
	}
	if kind := t.env.Spec.Kind; t.kind == mainTask && (kind == run.KindAsk || kind == run.KindInterview) {
		return s.openForQuestion(ctx, lease)
	}
	if !t.writes() && t.kind != mainTask {
		if lease, err = lease.AcquireSibling(); err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, lease.Release)
	}
	if t.writes() {
		s.workspace = lease.Work
		if err = s.workspace.Restore(ctx, t.head()); err == nil {
			lease.WarmCaches(ctx, s.workspace)
		}
	} else {
		s.workspace = lease.Read
		s.workspace.Freeze()
		err = s.workspace.Reset(ctx, t.head())
	}
	lease.StopOthers(s.workspace)
	if err != nil || len(t.effectiveSpec().Sidecars) == 0 {
		return err
	}
	err = s.workspace.StartSidecars(ctx)
	if _, failed := errors.AsType[*workspace.SetupError](err); failed && t.head() != t.env.Spec.Base.Commit {
		return nil // The change so far may have broken the sidecar, and the agent may be able to fix that.
	}
	return err
}

// openForQuestion opens the read-only workspace of a question or an interview. Many questions are answered by reading,
// so setup waits for the first command. An external agent and an MCP server are commands themselves.
func (s *agentSession) openForQuestion(ctx context.Context, lease *workspace.Lease) error {
	t := s.task
	s.workspace = lease.Work
	s.workspace.Freeze()
	lease.StopOthers(s.workspace)
	if err := s.workspace.ResetKeepingSetup(ctx, t.head()); err != nil {
		return err
	}
	s.pending = &pendingSetup{Workspace: s.workspace, lease: lease, journal: t.env.Journal}
	if spec := t.env.Spec; spec.Agent.Name == "" && spec.MCP == nil {
		return nil
	}
	_, err := s.pending.finish(ctx)
	return err
}

// toolWorkspace returns the workspace as the built-in agent's tools use it.
func (s *agentSession) toolWorkspace() tool.Workspace {
	if s.pending != nil {
		return s.pending
	}
	return s.workspace
}

// tools returns the run's tools that the task may use. A subagent has no tool that its parent does not have,
// and cannot start subtasks.
func (s *agentSession) tools(ctx context.Context) ([]tool.Tool, error) {
	t, spec := s.task, s.task.env.Spec
	tools := tool.Basic(t.writes())
	switch {
	case spec.Kind == run.KindInterview:
		tools = append(tools, tool.Interview, tool.Spec(s.submitSpec))
	case t.kind == mainTask:
		tools = append(tools, tool.Ask)
	}
	if t.hasPlanTool {
		tools = append(tools, tool.Plan(s.submitPlan))
	}
	if t.kind != subagentTask && spec.Subagents != nil {
		tools = append(tools, tool.Delegate(spec.Subagents, t.writes(), s.delegate))
	}
	if spec.Skills != nil {
		tools = append(tools, tool.Skill(spec.Skills, skill.Load))
	}
	for _, server := range spec.MCP {
		if !slices.ContainsFunc(server.Tools, func(name string) bool { return t.profile.HasTool(server.ToolName(name)) }) {
			continue
		}
		client := mcp.New(server, t.env.Servers[server.Name], s.workspace.Start)
		s.cleanups = append(s.cleanups, client.Close)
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
func (s *agentSession) requiredTool() string {
	switch t := s.task; {
	case t.env.Spec.Kind == run.KindInterview:
		return tool.SpecName
	case t.hasPlanTool && !(planner{t}).started():
		return tool.PlanName
	default:
		return ""
	}
}

// externalConfig describes the task to an external agent.
func (s *agentSession) externalConfig(spec run.Spec, system string) external.Config {
	t, env := s.task, s.task.env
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
	return external.Config{
		Name:             t.name,
		Prompt:           system + "\n\nThe task:\n" + taskPrompt(t),
		NeedsReport:      !t.writes(),
		Limits:           spec.Limits,
		Host:             s,
		Program:          spec.Agent,
		Workspace:        s.workspace,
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
