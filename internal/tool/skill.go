package tool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
)

// SkillName is the name of the tool that loads a skill.
const SkillName = "skill"

// Skill returns the tool that loads one of the given skills.
func Skill(skills []run.Skill, load func(run.Skill) (string, error)) Tool {
	return define(definition{
		name:        SkillName,
		description: "Load a skill's instructions, before work that its description fits.",
		properties:  `"name":{"type":"string"}`,
		required:    []string{"name"},
	}, func(_ context.Context, _ invocation, in struct{ Name string }) (string, error) {
		i := slices.IndexFunc(skills, func(s run.Skill) bool { return strings.EqualFold(s.Name, in.Name) })
		if i < 0 {
			return "", fmt.Errorf("there is no skill %.64q in this run", in.Name)
		}
		return load(skills[i])
	})
}
