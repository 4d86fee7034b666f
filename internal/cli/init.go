package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/offer"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/scaffold"
	"pawl/internal/text"
)

type initOptions struct {
	request   scaffold.Request
	assist    bool
	yes       bool
	overrides job.Overrides
}

func newInitCommand(env *environment, term *terminal) *cobra.Command {
	var opts initOptions
	cmd := &cobra.Command{
		Use:   "init [PATTERN…]",
		Short: "Write the repository's configuration and starter loops",
		Long: `Pawl writes .pawl/config.yaml with the setup and the gates that it detects, and
with the further checks and services that it finds in the repository's CI
definition and task files. It also writes a starter loop for each pattern. No
file is overwritten.

The patterns are deps, prompt, issues, todos and ci. The default is prompt, and
deps if the sweep can read the repository's dependencies.

With --assist, Pawl tries those commands in the sandbox. If they are not enough,
an agent proposes others, for at most $1 by default. Pawl accepts commands only
if they pass and notice a seeded fault, and writes them once you agree.`,
		Example: `  pawl init
  pawl init todos issues --ci github
  pawl init --assist`,
		ValidArgsFunction: completePatterns,
	}
	cmd.RunE = env.withSession(func(ctx context.Context, session *home.Session, patterns []string) error {
		for _, name := range patterns {
			pattern, err := config.ParsePattern(name)
			if err != nil {
				return fmt.Errorf("pattern: %w", err)
			}
			opts.request.Patterns = append(opts.request.Patterns, pattern)
		}
		if opts.assist {
			return runAssist(ctx, env.newApp(session), term, cmd.InOrStdin(), opts)
		}
		if opts.overrides.Budget != nil || opts.overrides.Model != "" {
			return errors.New("without --assist, init calls no model: add --assist, or leave out --model and --budget")
		}
		result, err := scaffold.Init(ctx, session, opts.request)
		if err != nil {
			return err
		}
		return term.print(result, func() { printInitResult(term.out, result) })
	})
	flags := cmd.Flags()
	flags.Func("ci", "also write the workflow or service file for `NAME`: github, gitlab, systemd or launchd",
		parseInto(&opts.request.CI, scaffold.ParseCITarget))
	completeFlag(cmd, "ci", completeWords(scaffold.CITargets))
	flags.BoolVar(&opts.assist, "assist", false, "try the commands, and have an agent propose others if they fail")
	flags.BoolVar(&opts.yes, "yes", false, "with --assist, write the accepted commands without asking")
	flags.Func("model", "with --assist, use the model `PROVIDER/MODEL`",
		parseInto(&opts.overrides.Model, config.ParseModel))
	flags.Func("budget", "with --assist, spend at most `USD` (default $1)",
		parseOptionalInto(&opts.overrides.Budget, run.ParseMoney))
	completeFlag(cmd, "model", completeNames(env, query.ModelNames))
	return cmd
}

// printOffers says where each offer comes from, and whether the configuration has it.
func printOffers(s *stream, offers offer.Offers, configKept bool) {
	show := func(what, source, reason string) {
		line := text.FirstLine(what, 200) + "\nfrom " + text.FirstLine(source, 200)
		switch {
		case configKept:
			s.labelled(caution, "offer", line)
		case reason == "":
			s.labelled(good, "added", line)
		default:
			s.labelled(caution, "offer", line+"; commented out because "+reason)
		}
	}
	for _, gate := range offers.Gates {
		what := "gate " + gate.Name + ": " + strings.ReplaceAll(gate.Run, "\n", "; ")
		if gate.Dir != "" {
			what += " in " + gate.Dir + "/"
		}
		show(what, gate.Source(), gate.Reason)
	}
	for _, sidecar := range offers.Sidecars {
		show("sidecar "+sidecar.Name+": in place of "+sidecar.Image, sidecar.File, sidecar.Reason)
	}
	for _, note := range offers.Notes {
		s.labelled(caution, "note", note)
	}
	if lines := scaffold.OffersYAML(offers); lines != "" && configKept {
		s.line("\nTo adopt an offer, add its lines to the configuration, beside the commands that it has:\n")
		s.line(s.paint(plain, lines))
	}
}

func printInitResult(s *stream, result scaffold.Result) {
	for _, file := range result.Written {
		s.labelled(good, "wrote", file)
	}
	for _, file := range result.Kept {
		s.labelled(faint, "kept", file)
	}
	printOffers(s, result.Offers, result.ConfigKept)
	var next []string
	switch {
	case result.CI == "":
		next = []string{
			text.Program + " check",
			text.Program + " doctor",
			text.Program + " run " + result.Loops[0] + " --dry-run",
			"commit and push " + config.Dir + "/, because scheduled loops are read from the default branch",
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
