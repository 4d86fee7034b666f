package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/scaffold"
)

func newInitCommand(env *environment, term *terminal) *cobra.Command {
	var ci string
	cmd := &cobra.Command{
		Use:   "init [PATTERN…]",
		Short: "Write the repository's configuration and starter loops",
		Long: `Pawl writes .pawl/config.yaml with the setup and the gates that it detects, and a
starter loop for each pattern. No file is overwritten.

The patterns are deps, prompt, issues, todos and ci. The default is deps and
prompt.`,
		Example: `  pawl init
  pawl init todos issues --ci github`,
		ValidArgsFunction: completePatterns,
		RunE: env.withSession(func(ctx context.Context, session *home.Session, patterns []string) error {
			result, err := scaffold.Init(ctx, session, patterns, ci)
			if err != nil {
				return err
			}
			return term.print(result, func() { printInitResult(term.out, result) })
		}),
	}
	cmd.Flags().Func("ci", "also write the workflow or service file for `NAME`: github, gitlab, systemd or launchd",
		parseInto(&ci, scaffold.ParseCITarget))
	completeFlag(cmd, "ci", completeWords(scaffold.CITargets))
	return cmd
}

func printInitResult(s *stream, result scaffold.Result) {
	for _, file := range result.Written {
		s.labelled(good, "wrote", file)
	}
	for _, file := range result.Kept {
		s.labelled(faint, "kept", file)
	}
	var next []string
	switch {
	case result.CI == "":
		next = []string{
			"pawl check",
			"pawl run " + result.Loops[0] + " --dry-run",
			"commit and push " + config.Dir + "/, because `pawl serve` reads loops from the default branch",
		}
	case strings.HasPrefix(result.CI, ".gitlab/"):
		next = []string{
			"add `include: " + result.CI + "` to .gitlab-ci.yml, and follow the comment at the top of that file",
		}
	default:
		next = []string{
			"follow the comment at the top of " + result.CI,
			"loops run only once they are on the default branch",
		}
	}
	s.labelled(faint, "next", strings.Join(next, "\n"))
}
