package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/text"
)

func newSkillsCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "skills",
		Short: "List the skills that agents can load, and check them",
		Long: `A skill is a directory that contains a SKILL.md. Pawl looks under .agents/skills
and .claude/skills, in the repository and in your home directory, and where
other agents keep a repository's skills. The command exits 2 if a skill does not
load.`,
		Example: "  pawl skills",
		Args:    rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			return runSkills(ctx, session, term)
		}),
	}
}

func runSkills(ctx context.Context, session *home.Session, term *terminal) error {
	skills := query.Skills(ctx, session)
	err := term.print(skills, func() {
		s := term.out
		if len(skills) == 0 {
			s.line("No skills yet. To add one, write .agents/skills/NAME/SKILL.md, here or in your home directory.")
		}
		for _, skill := range skills {
			s.line(s.paint(headingStyle, skill.Name) + "  " + s.paint(faint, skill.File))
			switch {
			case skill.Error != "":
				s.labelled(bad, "failed", skill.Error)
			case skill.HiddenBy != "":
				s.labelled(caution, "hidden", "by "+skill.HiddenBy)
			default:
				s.labelled(good, "ok", text.FirstLine(skill.Description, s.width()-labelWidth))
			}
			if skill.OnlyIfNamed {
				s.labelled(caution, "limited", "a run gets it only if a loop or a spec names it")
			}
			for _, warning := range skill.Warnings {
				s.labelled(caution, "warning", warning)
			}
		}
	})
	if err != nil {
		return err
	}
	for _, skill := range skills {
		if skill.Error != "" {
			return exitWith(exitUsage)
		}
	}
	return nil
}
