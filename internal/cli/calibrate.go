package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/measure"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/text"
)

func (in *invocation) calibrateCommand() *cobra.Command {
	var (
		label, again bool
		budget       *run.Money
	)
	cmd := &cobra.Command{
		Use:   "calibrate [LOOP]",
		Short: "Measure each eval's judge against labelled cases",
		Long: "The cases are the files under .pawl/evals/NAME/, and the past runs that you have labelled with --label.\n" +
			"Each costs a call to the judge. A loop with a blocking eval reaches L3 only once that is calibrated.",
		Example:           "  pawl calibrate tidy --label\n  pawl calibrate tidy",
		Args:              arguments(0, 1),
		ValidArgsFunction: first(in.loops),
	}
	cmd.RunE = in.action(func(ctx context.Context, session *home.Session, args []string) error {
		if label || again {
			if budget != nil {
				return errors.New("labelling calls no model, so it takes no --budget")
			}
			n, err := measure.Label(ctx, session, strings.Join(args, ""), again, in.labeller(cmd.InOrStdin()))
			if err != nil {
				return err
			}
			return in.print(map[string]int{"labelled": n}, func() {
				in.out.line("Labelled " + text.Count(n, "run") + ". `pawl calibrate` measures the judges against them.")
			})
		}
		in.detach()
		p := startProgress(in.err)
		result, err := measure.Calibrate(ctx, session, strings.Join(args, ""), budget, p.watch)
		if p.stop(); err != nil {
			return err
		}
		in.code = exitCode(result.Run.Outcome)
		defer printEnding(in.err, result.Run, p.spec)
		return in.print(result, func() {
			for _, c := range result.Evals {
				printCalibration(in.out, c)
			}
			for _, name := range result.Unlabelled {
				in.out.labelled(caution, "note", name+" has no labelled case")
			}
		})
	})
	cmd.Flags().BoolVar(&label, "label", false, "go through past runs, and say what the answer should be for each")
	cmd.Flags().BoolVar(&again, "relabel", false, "as --label, and with the runs that you have labelled too")
	cmd.Flags().Func("budget", "spend at most `USD` (default 5)", func(s string) error {
		budget = new(run.Money)
		return into(budget, run.ParseMoney)(s)
	})
	return cmd
}

// labeller asks on standard error, and takes a line for each answer, so that answers can be piped too.
func (in *invocation) labeller(input io.Reader) func(measure.Unlabelled) (*bool, bool) {
	answers := bufio.NewScanner(input)
	return func(u measure.Unlabelled) (*bool, bool) {
		in.err.line("\n" + in.err.paint(headingStyle, u.Case.Name))
		in.err.labelled(faint, "task", text.TruncateMiddle(u.Case.Task, 2000))
		in.err.labelled(faint, "result", u.Case.Diff+u.Case.Report)
		for {
			fmt.Fprint(in.err.w, in.err.paint(caution, u.Eval.Question)+" [y]es, [n]o, [s]kip, [q]uit: ")
			if !answers.Scan() {
				return nil, false
			}
			switch strings.ToLower(strings.TrimSpace(answers.Text())) {
			case "y", "yes":
				return new(true), true
			case "n", "no":
				return new(false), true
			case "s", "skip":
				return nil, true
			case "q", "quit":
				return nil, false
			}
		}
	}
}

func printCalibration(s *screen, c readiness.Calibration) {
	s.line("\n" + s.paint(headingStyle, c.Name) + s.paint(plain, fmt.Sprintf(" %s (judged by %s)", text.FirstLine(c.Question, 200), c.Model)))
	s.table([]string{"", "", ""}, [][]string{rateRow(s, "accuracy", c.Accuracy), rateRow(s, "false passes", c.FalsePasses), rateRow(s, "false fails", c.FalseFails)})
	for _, w := range c.Wrong {
		should := "fail"
		if w.ShouldPass {
			should = "pass"
		}
		s.labelled(bad, "wrong", fmt.Sprintf("%s should %s, and got %s", w.Case, should, text.FirstLine(w.Verdict, 200)))
	}
	if c.ModelLabelled > 0 {
		s.labelled(faint, "note", fmt.Sprintf("%d of the cases are model-labelled", c.ModelLabelled))
	}
	if c.Accuracy.Value < readiness.AccuracyForL3 {
		s.labelled(caution, "advice", "split the question into narrower ones, each of which the diff or the report answers on its face")
	}
	if c.Missing != "" && !c.Advisory {
		s.labelled(caution, "L3", "needs "+c.Missing)
	}
}
