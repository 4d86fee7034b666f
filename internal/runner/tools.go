package runner

import (
	"context"
	"slices"

	"pawl/internal/mcp"
	"pawl/internal/run"
	"pawl/internal/skill"
	"pawl/internal/tool"
)

// tools returns those of the run's that the task may have. A subagent has no more than its parent, and starts no task of its own.
func (w *worker) tools(ctx context.Context) ([]tool.Tool, error) {
	tools := tool.Basic(w.writes())
	switch {
	case w.Spec.Kind == run.KindGrill:
		tools = append(tools, tool.Interview, tool.Spec(w.propose))
	case w.isMain():
		tools = append(tools, tool.Ask)
	}
	if w.supervises {
		tools = append(tools, tool.Plan(w.submit))
	}
	if !w.isSubagent() && w.Spec.Subagents != nil {
		tools = append(tools, tool.Delegate(w.Spec.Subagents, w.writes(), w.delegate))
	}
	if w.Spec.Skills != nil {
		tools = append(tools, tool.Skill(w.Spec.Skills, skill.Load))
	}
	for _, server := range w.Spec.MCP {
		if !slices.ContainsFunc(server.Tools, func(name string) bool { return w.kind.Has(server.ToolName(name)) }) {
			continue
		}
		client := mcp.New(server, w.Servers[server.Name], w.Start)
		w.release = append(w.release, client.Close)
		served, err := client.Tools(ctx)
		if err != nil {
			return nil, run.ErrorSetup.Because("the MCP server %s: %w", server.Name, err)
		}
		tools = append(tools, served...)
	}
	return slices.DeleteFunc(append(tools, w.Tools...), func(t tool.Tool) bool { return !w.kind.Has(t.Name) }), nil
}

// owes returns the tool that the task must call before its turn may end.
func (t *task) owes() string {
	switch {
	case t.Spec.Kind == run.KindGrill:
		return tool.SpecName
	case t.supervises && !t.planBegun():
		return tool.PlanName
	default:
		return ""
	}
}
