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
	"pawl/internal/query"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
)

// maxSurvivorsShown limits the list of surviving faults in the text output. JSON and Markdown include them all.
const maxSurvivorsShown = 20

type auditOptions struct {
	request  measure.AuditRequest
	markdown bool
	minScore int
}

func newAuditCommand(env *environment, term *terminal) *cobra.Command {
	var opts auditOptions
	cmd := &cobra.Command{
		Use:   "audit [LOOP]",
		Short: "Measure how far the gates can be trusted, and what level that allows",
		Long: `Pawl runs setup and the gates on HEAD in the sandbox, seeds small faults in the
code, and counts how many of them the gates detect. No model is called. With
LOOP, it measures that loop's gates within the loop's paths.`,
		Example: `  pawl audit --time 2m
  pawl audit --min 60 --markdown`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.request.Loop = optionalArg(args)
			return runAudit(ctx, session, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.Func("time", "measure for at most `DURATION` (default "+text.Duration(readiness.DefaultTime)+")",
		parseInto(&opts.request.Time, config.ParseDuration))
	flags.Uint64Var(&opts.request.Seed, "seed", 1, "choose the faults with the random seed `N`")
	flags.BoolVar(&opts.markdown, "markdown", false, "print the report as Markdown")
	flags.Func("min", "exit 1 if the score is below `N`", parseInto(&opts.minScore, parseScore))
	return cmd
}

func parseScore(s string) (int, error) {
	score, err := strconv.Atoi(s)
	if err != nil || score < 0 || score > 100 {
		return 0, errors.New("write a score from 0 to 100")
	}
	return score, nil
}

func runAudit(ctx context.Context, session *home.Session, term *terminal, opts auditOptions) error {
	term.detach()
	opts.request.Progress = func(activity string, done float64) { showAuditProgress(term.err, activity, done) }
	audit, err := measure.Audit(ctx, session, opts.request)
	showAuditProgress(term.err, "", 1)
	if err != nil {
		return err
	}

	if result, ok, err := query.BenchmarkResult(ctx, session, opts.request.Loop); err != nil {
		return err
	} else if ok {
		audit.Benchmark = result.Advice()
	}
	err = term.print(audit, func() {
		if opts.markdown {
			term.out.line(text.StripControl(auditMarkdown(audit)))
		} else {
			printAudit(term.out, audit)
		}
	})
	if err != nil {
		return err
	}
	if opts.request.Loop != "" {
		term.err.labelled(faint, "note",
			"this score covers only this loop's gates and paths: "+
				text.Command("list")+" shows the level that the loop runs at")
	}
	if audit.Score < opts.minScore {
		term.err.labelled(bad, "failed", fmt.Sprintf("the score is %d, and --min is %d", audit.Score, opts.minScore))
		return exitWith(exitFailed)
	}
	return nil
}

// showAuditProgress draws a progress bar in a terminal, and prints a line for each activity in a pipe.
// An empty activity erases the bar.
func showAuditProgress(s *stream, activity string, done float64) {
	switch {
	case s.isTTY && activity == "":
		fmt.Fprint(s.w, eraseLine)
	case s.isTTY:
		line := fmt.Sprintf("%s %3.0f%% %s", barChart(done), 100*min(done, 1), activity)
		fmt.Fprint(s.w, eraseLine+text.FirstLine(line, s.width()-1))
	case activity != "":
		s.labelled(faint, "audit", activity)
	}
}

func printAudit(s *stream, a readiness.Audit) {
	s.line(s.paint(bold, auditVerdict(a)))
	if a.Branch != "" {
		s.labelled(faint, "note", "this commit of "+a.Branch+" is not on the mainline, whose own audit stays in force")
	}
	for i, check := range a.Checks {
		if i == 0 {
			s.line("\n" + s.paint(headingStyle, "Measured"))
		} else if check.Measured != a.Checks[i-1].Measured {
			s.line("\n" + s.paint(headingStyle, "Read from the repository"))
		}
		printAuditCheck(s, check)
	}
	if survivors := a.Detection.Survived; len(survivors) > 0 {
		s.line("\n" + s.paint(headingStyle, "Faults that survived"))
		for _, fault := range survivors[:min(len(survivors), maxSurvivorsShown)] {
			s.line(s.paint(plain, faultLocation(fault)) + "  " + s.paint(faint, faultChange(fault)))
		}
		if more := len(survivors) - maxSurvivorsShown; more > 0 {
			s.line(s.paint(faint, fmt.Sprintf("and %d more, which --json lists", more)))
		}
	}
	s.line("\n" + nextLevelHeading(a))
	for _, need := range a.Next {
		s.line(indent("  ", "  ", s.fit(s.paint(plain, need), 2)))
	}
	if a.Benchmark != "" {
		s.line("\n" + s.fit(s.paint(plain, a.Benchmark), 0))
	}
}

func printAuditCheck(s *stream, check readiness.Check) {
	const margin = 20 // This is the width of the points and the name.
	style := caution
	switch check.Points {
	case check.Max:
		style = good
	case 0:
		style = bad
	}
	points := fmt.Sprintf("%d/%d", check.Points, check.Max)
	label := s.paint(style, fmt.Sprintf("%5s", points)) + fmt.Sprintf("  %-13s", check.Name)
	evidence := s.paint(plain, check.Evidence)
	if check.Fix != "" {
		evidence += "\n" + s.paint(faint, "fix: "+check.Fix)
	}
	s.line(indent(label, strings.Repeat(" ", margin), s.fit(evidence, margin)))
}

func faultLocation(fault mutation.Mutant) string { return fault.File + ":" + strconv.Itoa(fault.Line) }

// faultChange shows a line before and after a fault was seeded. A long line is shown from shortly before the change.
func faultChange(fault mutation.Mutant) string {
	if fault.Original == "" {
		return "the whole file is emptied"
	}
	const lead, width = 40, 70
	before, after := []rune(fault.Original), []rune(fault.Mutated)
	common := 0
	for common < min(len(before), len(after)) && before[common] == after[common] {
		common++
	}
	excerpt := func(line []rune) string {
		if common > lead {
			return text.FirstLine("…"+string(line[common-lead:]), width)
		}
		return text.FirstLine(string(line), width)
	}
	return excerpt(before) + "  ⇒  " + excerpt(after)
}

func auditVerdict(a readiness.Audit) string {
	return fmt.Sprintf("Score %d of 100 at %s. Loops may run at up to %s.", a.Score, a.Commit.Short(), a.Ceiling)
}

func nextLevelHeading(a readiness.Audit) string {
	if a.Ceiling == run.L1 {
		return "L2 still needs:"
	}
	return "L3 still needs:"
}

func auditMarkdown(a readiness.Audit) string {
	escape := func(s string) string {
		return strings.ReplaceAll(text.EscapeMarkdown(strings.Join(strings.Fields(s), " ")), "|", `\|`)
	}
	lines := []string{
		"# Readiness", "",
		"**" + auditVerdict(a) + "**", "",
		"| Check | Points | Evidence | Fix |",
		"|---|---|---|---|",
	}
	for _, c := range a.Checks {
		line := fmt.Sprintf("| %s | %d/%d | %s | %s |", c.Name, c.Points, c.Max, escape(c.Evidence), escape(c.Fix))
		lines = append(lines, line)
	}
	if len(a.Detection.Survived) > 0 {
		lines = append(lines, "", "## Faults that survived", "")
	}
	for _, fault := range a.Detection.Survived {
		lines = append(lines, "- "+text.CodeSpan(faultLocation(fault))+": "+text.CodeSpan(faultChange(fault)))
	}
	lines = append(lines, "", nextLevelHeading(a), "")
	for _, need := range a.Next {
		lines = append(lines, "- "+need)
	}
	if a.Benchmark != "" {
		lines = append(lines, "", escape(a.Benchmark))
	}
	return strings.Join(lines, "\n")
}
