package job

import (
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/subagent"
)

// completeSubagents gives each of a loop's subagents that has no instructions of its own the definition in the
// repository's file for it, and then checks them all.
func (b Builder) completeSubagents(loop *config.Loop, goTools []string) error {
	tools := slices.Concat(config.SubagentTools(loop.MCP), goTools)
	loop.Subagents = slices.Clone(loop.Subagents)
	for i, agent := range loop.Subagents {
		if agent.Instructions != config.NewSubagent(agent.Name).Instructions {
			continue
		}
		file, err := subagent.Find(b.project.Root, agent.Name)
		if err != nil {
			return fmt.Errorf("the subagent %s: %w", agent.Name, err)
		}
		if file != nil {
			var notes []string
			loop.Subagents[i], notes = file.Apply(agent, tools, loop.MCP)
			loop.Notes = slices.Concat(loop.Notes, notes)
		}
	}
	return config.CheckSubagents(loop.Subagents, tools)
}
