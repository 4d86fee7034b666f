package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/measure"
	"pawl/internal/mutation"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
)

// survivorsShown bounds the list for people. JSON has them all.
const survivorsShown = 20

func (in *invocation) auditCommand() *cobra.Command {
	var (
		req      = measure.AuditRequest{Progress: in.err.bar}
		markdown bool
		least    int
	)
	cmd := &cobra.Command{
		Use:   "audit [LOOP]",
		Short: "Measure how far the gates can be trusted, and what level that allows",
		Long: "It runs setup and the gates on HEAD in the sandbox, seeds small faults, and counts how many the gates notice.\n" +
			"It calls no model. With a loop, it measures that loop's gates inside its paths.",
		Example:           "  pawl audit --time 2m\n  pawl audit --min 60 --markdown",
		Args:              arguments(0, 1),
		ValidArgsFunction: first(in.loops),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			req.Loop = strings.Join(args, "")
			in.detach()
			audit, err := measure.Audit(ctx, session, req)
			in.err.bar("", 1)
			if err != nil {
				return err
			}
			err = in.print(audit, func() {
				if markdown {
					in.out.line(text.StripControl(auditMarkdown(audit)))
				} else {
					printAudit(in.out, audit)
				}
			})
			if req.Loop != "" {
				in.err.labelled(faint, "note", "that is for this loop's gates and paths alone: `pawl list` gives the level that it runs at")
			}
			if audit.Score < least {
				in.code = exitFailed
				in.err.labelled(bad, "failed", fmt.Sprintf("the score is %d, and --min is %d", audit.Score, least))
			}
			return err
		}),
	}
	cmd.Flags().Func("time", "measure for at most `DURATION` (default "+text.Duration(readiness.DefaultTime)+")", into(&req.Time, config.ParseDuration))
	cmd.Flags().Uint64Var(&req.Seed, "seed", 1, "pick the faults by `N`")
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print Markdown")
	cmd.Flags().Func("min", "exit 1 if the score is below `N`", into(&least, parseScore))
	return cmd
}

func parseScore(s string) (int, error) {
	if score, err := strconv.Atoi(s); err == nil && score >= 0 && score <= 100 {
		return score, nil
	}
	return 0, errors.New("write a score from 0 to 100")
}

func printAudit(s *screen, a readiness.Audit) {
	for i, c := range a.Checks {
		if i == 0 {
			s.line(s.paint(headingStyle, "Measured"))
		} else if c.Measured != a.Checks[i-1].Measured {
			s.line("\n" + s.paint(headingStyle, "Read"))
		}
		style := caution
		switch c.Points {
		case c.Max:
			style = good
		case 0:
			style = bad
		}
		const indent = 20
		words := s.paint(plain, c.Evidence)
		if c.Fix != "" {
			words += "\n" + s.paint(faint, "fix: "+c.Fix)
		}
		words = s.fit(words, indent)
		s.line(hang(s.paint(style, fmt.Sprintf("%5s", fmt.Sprintf("%d/%d", c.Points, c.Max)))+fmt.Sprintf("  %-13s", c.Name), strings.Repeat(" ", indent), words))
	}
	if survivors := a.Detection.Survived; len(survivors) > 0 {
		s.line("\n" + s.paint(headingStyle, "Faults that survived"))
		for _, f := range survivors[:min(len(survivors), survivorsShown)] {
			s.line(s.paint(plain, place(f)) + "  " + s.paint(faint, becomes(f)))
		}
		if more := len(survivors) - survivorsShown; more > 0 {
			s.line(s.paint(faint, fmt.Sprintf("and %d more, which --json lists", more)))
		}
	}
	s.line("\n" + s.paint(emphasis[2], verdict(a)))
	s.line(nextLevel(a))
	for _, need := range a.Next {
		s.line(hang("  ", "  ", s.fit(s.paint(plain, need), 2)))
	}
}

func place(f mutation.Mutant) string { return f.File + ":" + strconv.Itoa(f.Line) }

func becomes(f mutation.Mutant) string {
	if f.Original == "" {
		return "the whole file is emptied"
	}
	// A long line is shown from near the change.
	was, now, same := []rune(f.Original), []rune(f.Mutated), 0
	for same < min(len(was), len(now)) && was[same] == now[same] {
		same++
	}
	if skip := same - 40; skip > 0 {
		f.Original, f.Mutated = "…"+string(was[skip:]), "…"+string(now[skip:])
	}
	return text.FirstLine(f.Original, 70) + "  ⇒  " + text.FirstLine(f.Mutated, 70)
}

func verdict(a readiness.Audit) string {
	return fmt.Sprintf("Score %d of 100 at %s. Loops may run at up to %s.", a.Score, a.Commit.Short(), a.Ceiling)
}

func nextLevel(a readiness.Audit) string {
	if a.Ceiling == run.L1 {
		return "L2 still needs:"
	}
	return "L3 still needs:"
}

func auditMarkdown(a readiness.Audit) string {
	cell := func(s string) string {
		return strings.ReplaceAll(text.EscapeMarkdown(strings.Join(strings.Fields(s), " ")), "|", `\|`)
	}
	lines := []string{"# Readiness", "", "| Check | Points | Evidence | Fix |", "|---|---|---|---|"}
	for _, c := range a.Checks {
		lines = append(lines, fmt.Sprintf("| %s | %d/%d | %s | %s |", c.Name, c.Points, c.Max, cell(c.Evidence), cell(c.Fix)))
	}
	for i, f := range a.Detection.Survived {
		if i == 0 {
			lines = append(lines, "", "## Faults that survived", "")
		}
		lines = append(lines, "- "+text.CodeSpan(place(f))+": "+text.CodeSpan(becomes(f)))
	}
	lines = append(lines, "", "**"+verdict(a)+"** "+nextLevel(a), "")
	for _, need := range a.Next {
		lines = append(lines, "- "+need)
	}
	return strings.Join(lines, "\n")
}
