package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/model"
	"pawl/internal/run"
)

// SkillName is the name of the tool that loads a skill.
const SkillName = "skill"

// Skill returns the tool that loads one of some skills.
func Skill(skills []run.Skill, load func(run.Skill) (string, error)) Tool {
	return define(SkillName, "Load a skill's instructions, before work that its description fits.", `"name":{"type":"string"}`, []string{"name"},
		func(_ *Set, _ context.Context, in struct{ Name string }) (string, error) {
			i := slices.IndexFunc(skills, func(s run.Skill) bool { return strings.EqualFold(s.Name, in.Name) })
			if i < 0 {
				return "", fmt.Errorf("there is no skill %.64q in this run", in.Name)
			}
			return load(skills[i])
		})
}

// Foreign returns a tool that checks its own input: one of an MCP server, or of a program.
func Foreign(described model.Tool, fn func(ctx context.Context, input json.RawMessage) (string, error)) Tool {
	return Tool{Tool: described, run: func(_ *Set, ctx context.Context, input json.RawMessage) (string, error) { return fn(ctx, input) }}
}

// Names lists the built-in tools.
func Names() []string {
	names := []string{askName, SkillName, DelegateName, PlanName, SpecName}
	for _, t := range Basic(true) {
		names = append(names, t.Name)
	}
	return names
}
