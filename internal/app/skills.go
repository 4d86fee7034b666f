package app

import (
	"context"
	"fmt"

	"pawl/internal/run"
	"pawl/internal/skill"
)

// Skills returns the skills of this repository, if there is one, and of the user.
func (a *App) Skills(ctx context.Context) []skill.Found {
	root := ""
	if repo, err := a.repository(ctx); err == nil {
		root = repo.Root
	}
	return append([]skill.Found{}, skill.Find(root, a.env["HOME"])...)
}

// chooseSkills sets a spec's skills. One that is not asked for by name, and does not load, is only noted.
func (a *App) chooseSkills(spec *run.Spec, names []string) (err error) {
	found := skill.Find(spec.Root, a.env["HOME"])
	for _, f := range found {
		if f.Error != "" && names == nil {
			spec.Notes = append(spec.Notes, fmt.Sprintf("the skill %s is left out: %s", f.Name, f.Error))
		}
	}
	spec.Skills, err = skill.Choose(found, names)
	return err
}
