package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/text"
)

func (in *invocation) skillsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "skills",
		Short: "List the skills that agents can load, and check them",
		Long: "A skill is a folder with a SKILL.md, under .agents/skills or .claude/skills, in the repository or your home folder.\n" +
			"The command exits 2 if one does not load.",
		Args: arguments(0, 0),
		RunE: in.action(func(ctx context.Context, session *home.Session, _ []string) error {
			skills := query.Skills(ctx, session)
			for _, s := range skills {
				if s.Error != "" {
					in.code = exitUsage
				}
			}
			return in.print(skills, func() {
				if len(skills) == 0 {
					in.out.line("There is no skill. To add one, write .agents/skills/NAME/SKILL.md, here or in your home folder.")
				}
				for _, s := range skills {
					in.out.line(in.out.paint(headingStyle, s.Name) + "  " + in.out.paint(faint, s.File))
					switch {
					case s.Error != "":
						in.out.labelled(bad, "failed", s.Error)
					case s.HiddenBy != "":
						in.out.labelled(caution, "hidden", "by "+s.HiddenBy)
					default:
						in.out.labelled(good, "ok", text.FirstLine(s.Description, in.out.width()-labelWidth))
					}
					for _, warning := range s.Warnings {
						in.out.labelled(caution, "warning", warning)
					}
				}
			})
		}),
	}
}
