package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/bench/report"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

func newBenchCommand(env *environment, term *terminal) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure models and agents on this repository's own history",
		Long: `Past commits that fixed something and brought a test are the tasks. Each candidate
starts from the commit before the fix, and the tests that it has not seen judge
its change. That shows which model solves your kind of work, at what cost, and
how often a run is done although its change is wrong.`,
		Example: `  pawl bench mine
  pawl bench run --budget 10 --model anthropic/claude-haiku-5-5 --model anthropic/claude-opus-5-5`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newBenchMineCommand(env, term),
		newBenchRunCommand(env, term),
		newBenchReportCommand(env, term),
		newBenchImportCommand(env, term),
		newBenchExportCommand(env, term),
	)
	return cmd
}

func newBenchRunCommand(env *environment, term *terminal) *cobra.Command {
	var req job.BenchmarkRequest
	var markdown bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Give the tasks to each candidate, and compare the results",
		Long: `There is a candidate for each combination of --model, --agent and --effort. Each
gets each task as a goal, which has no network and delivers nothing. A task starts
only if the money that is left covers it for every candidate. Use resume to
continue a benchmark that has halted or was interrupted.`,
		Example: `  pawl bench run --budget 5 --dry-run
  pawl bench run --budget 10 --agent pawl --agent claude`,
		Args: rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			return runBenchmark(ctx, env.newApp(session), term, req, markdown)
		}),
	}
	flags := cmd.Flags()
	flags.Func("budget", "spend at most `USD` on the whole benchmark (required)",
		parseOptionalInto(&req.Budget, run.ParseMoney))
	flags.Func("trial-budget",
		"let one candidate spend at most `USD` on one task (default: so that 5 tasks are sure to run)",
		parseOptionalInto(&req.TrialBudget, run.ParseMoney))
	flags.Func("model", "measure the model `PROVIDER/MODEL` (repeatable)", parseAndAppend(&req.Models, config.ParseModel))
	flags.Func("agent", "measure the agent `NAME` (repeatable)", parseAndAppend(&req.Agents, config.ParseAgent))
	flags.Func("effort", "measure the reasoning effort `EFFORT` (repeatable)",
		parseAndAppend(&req.Efforts, config.ParseEffort))
	addTriesFlags(cmd, env, &req.Tries)
	flags.Lookup("parallel").Usage = "work on up to `N` tasks at once (default 2)"
	addLimitFlags(cmd, &req.Limits)
	addProofFlag(cmd, &req.Overrides)
	flags.Func("limit", "use only the newest `N` tasks", parseInto(&req.Limit, config.ParseCount))
	flags.BoolVar(&req.DryRun, "dry-run", false, "only say what it may cost")
	flags.BoolVar(&markdown, "markdown", false, "print the report as Markdown")
	completeFlag(cmd, "model", completeNames(env, query.ModelNames))
	completeFlag(cmd, "effort", completeWords(run.Efforts))
	completeFlag(cmd, "agent", completeNames(env, query.AgentNames))
	return cmd
}

func runBenchmark(ctx context.Context, a *app.App, term *terminal, req job.BenchmarkRequest, markdown bool) error {
	switch {
	case markdown && term.json:
		return errMarkdownAndJSON
	case req.Budget == nil:
		return errors.New("say what the benchmark may cost, like --budget 5")
	}
	term.detach()
	result, spec, err := withProgress(&narrator{out: term.err}, func(watch runlog.Watcher) (run.Run, error) {
		return a.Benchmark(ctx, req, watch)
	})
	if err != nil {
		return err
	}
	if err := showBenchmark(term, report.New(result), markdown); err != nil {
		return err
	}
	printOutcome(term.err, result, newAdvisor(a.Session.Home).Next(ctx, result, spec))
	return exitWith(exitCode(result.Outcome))
}

func newBenchReportCommand(env *environment, term *terminal) *cobra.Command {
	var markdown bool
	cmd := &cobra.Command{
		Use:   "report [RUN]...",
		Short: "Show the results of a benchmark again",
		Long: `Without RUN, this shows the repository's last benchmark. With several, it compares
all their candidates on the tasks that they have in common.`,
		Example: `  pawl bench report --markdown
  pawl bench report k3x7 m2q9`,
		ValidArgsFunction: completeRuns(env, query.AnyRun),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			if markdown && term.json {
				return errMarkdownAndJSON
			}
			ids := make([]run.ID, len(args))
			for i, arg := range args {
				ids[i] = run.ID(arg)
			}
			r, err := query.BenchmarkReport(ctx, session, ids)
			if err != nil {
				return err
			}
			return showBenchmark(term, r, markdown)
		}),
	}
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the report as Markdown")
	return cmd
}

func showBenchmark(term *terminal, r report.Report, markdown bool) error {
	return term.print(r, func() {
		if markdown {
			term.out.line(text.StripControl(strings.TrimSpace(r.Markdown())))
		} else {
			printBenchmark(term.out, r)
		}
	})
}

func printBenchmark(s *stream, r report.Report) {
	if len(r.Tasks) == 0 {
		if len(r.Runs) > 1 {
			s.line("These benchmarks have no task in common.")
		}
		return
	}
	sentence := func(style lipgloss.Style, content string) { s.line(s.fit(s.paint(style, content), 0)) }
	headers := []string{"DATE", "TASK"}
	for _, result := range r.Results {
		headers = append(headers, result.Name)
	}
	var rows []row
	for _, task := range r.Tasks {
		cells := row{{text: report.Day(task), style: faint}, {text: task.ID}}
		for _, trial := range task.Trials {
			cells = append(cells, cell{text: trial.Verdict(), style: trialStyle(trial)})
		}
		rows = append(rows, append(cells, cell{text: text.FirstLine(task.Title, 50), style: faint}))
	}
	s.line("\n" + s.paint(headingStyle, "Tasks by date"))
	s.table(append(headers, "TITLE"), rows)

	for _, section := range r.Sections() {
		rows = nil
		for _, result := range section.Results {
			rows = append(rows, newRow(plain, result.Name, result.Chart(), result.Rate().String(), result.DescribeCost(),
				result.DescribeTime(), result.DescribeFalseDone()))
		}
		s.line("\n" + s.paint(headingStyle, section.Title))
		s.table([]string{"CANDIDATE", "INTERVAL", "SOLVED", "COST FOR EACH", "TIME", "FALSE DONE"}, rows)
	}
	s.line("")
	for _, c := range r.Comparisons {
		sentence(plain, c.String())
	}
	for _, note := range r.Notes {
		sentence(faint, note)
	}
	s.line("")
	if c := r.Recommended; c != nil {
		sentence(bold, "Recommended: "+c.Name)
		sentence(plain, c.Why+" In a loop's file:")
		s.line(indent("  ", "  ", s.paint(codeStyle, strings.TrimSpace(c.Config))) + "\n")
	} else {
		sentence(bold, "No candidate has solved a task, so none is recommended.\n")
	}
}

func trialStyle(t run.Trial) lipgloss.Style {
	switch {
	case t.Solved:
		return good
	case t.IsFalseDone():
		return bad
	default:
		return caution
	}
}

// benchmark prints who a benchmark may pay.
func (n *narrator) benchmark(b run.Benchmark) {
	for _, c := range b.Candidates {
		n.say("model", c.String()+": "+c.Billing)
		for _, other := range slices.Concat(c.Attempts, c.Escalate) {
			if !other.IsZero() {
				n.say("", other.String()+": "+other.Billing)
			}
		}
	}
	n.say("limits", describeLimits(n.spec))
}

func (n *narrator) scored(r run.Run, task run.TaskScored) {
	line := fmt.Sprintf("%s, which is %d of %d", task.ID, len(r.Scores.Tasks), len(n.spec.Benchmark.Tasks))
	if task.Excluded != "" {
		n.out.labelled(caution, "task", line+", is left out: "+task.Excluded)
		return
	}
	line += fmt.Sprintf(" [%s]: %s", spendAndCap(r), task.Title)
	for i, trial := range task.Trials {
		line += fmt.Sprintf("\n%s: %s, for %s (run %s)", r.Scores.Candidates[i], trial.Verdict(), trial.Cost, trial.Run)
	}
	n.say("task", line)
}
