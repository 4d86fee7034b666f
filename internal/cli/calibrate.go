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
	"pawl/internal/runlog"
	"pawl/internal/text"
)

type calibrateOptions struct {
	loop    string
	label   bool
	relabel bool
	budget  *run.Money
}

func newCalibrateCommand(env *environment, term *terminal) *cobra.Command {
	var opts calibrateOptions
	cmd := &cobra.Command{
		Use:   "calibrate [LOOP]",
		Short: "Measure each eval's judge against labelled cases",
		Long: `The cases are the files under .pawl/evals/NAME/, and the past runs that you have
labelled with --label. Each case costs one call to the judge. A loop with a
blocking eval can reach L3 only after that eval is calibrated. Without LOOP, the
evals that supervisors have written for their plans are measured too, as one.`,
		Example: `  pawl calibrate tidy --label
  pawl calibrate tidy`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
	}
	cmd.RunE = env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
		opts.loop = optionalArg(args)
		if opts.label || opts.relabel {
			return runLabel(ctx, session, term, cmd.InOrStdin(), opts)
		}
		return runCalibrate(ctx, session, term, opts)
	})
	flags := cmd.Flags()
	flags.BoolVar(&opts.label, "label", false, "go through past runs, and say what the answer should be for each")
	flags.BoolVar(&opts.relabel, "relabel", false, "like --label, but include the runs that you have already labelled")
	flags.Func("budget", "spend at most `USD` (default 5)", parseOptionalInto(&opts.budget, run.ParseMoney))
	return cmd
}

func runCalibrate(ctx context.Context, session *home.Session, term *terminal, opts calibrateOptions) error {
	term.detach()
	var result measure.Calibrated
	_, _, err := withProgress(&narrator{out: term.err}, func(watch runlog.Watcher) (run.Run, error) {
		var err error
		result, err = measure.Calibrate(ctx, session, opts.loop, opts.budget, watch)
		return result.Run, err
	})
	if err != nil {
		return err
	}
	err = term.print(result, func() {
		for _, c := range result.Evals {
			printCalibration(term.out, c)
		}
		for _, name := range result.Unlabelled {
			term.out.labelled(caution, "note", name+" has no labelled case: "+
				text.Command("calibrate --label")+" adds some")
		}
	})
	printEnding(term.err, result.Run, nil) // A calibration cannot be continued.
	if err != nil {
		return err
	}
	return exitWith(exitCode(result.Run.Outcome))
}

func runLabel(ctx context.Context, session *home.Session, term *terminal, in io.Reader, opts calibrateOptions) error {
	if opts.budget != nil {
		return errors.New("labelling calls no model, so it does not accept --budget")
	}
	count, err := measure.Label(ctx, session, opts.loop, opts.relabel, promptForLabels(term.err, in))
	if err != nil {
		return err
	}
	return term.print(map[string]int{"labelled": count}, func() {
		term.out.line("Labelled " + text.Count(count, "run") + ". " +
			text.Command("calibrate") + " measures the judges against them.")
	})
}

// promptForLabels returns a labeller that asks on s. It reads one line for each answer, so answers can be piped in.
func promptForLabels(s *stream, in io.Reader) measure.Labeller {
	answers := bufio.NewScanner(in)
	return func(u measure.Unlabelled) (shouldPass *bool, more bool) {
		s.line("\n" + s.paint(headingStyle, u.Case.Name))
		s.labelled(faint, "task", text.TruncateMiddle(u.Case.Task, 2000))
		s.labelled(faint, "result", u.Case.Diff+u.Case.Report)
		for {
			fmt.Fprint(s.w, s.paint(caution, u.Eval.Question)+" [y]es, [n]o, [s]kip, [q]uit: ")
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

func printCalibration(s *stream, c readiness.Calibration) {
	about := fmt.Sprintf(" %s (judged by %s)", text.FirstLine(c.Question, 200), c.Model)
	s.line("\n" + s.paint(headingStyle, c.Name) + s.paint(plain, about))
	s.table(nil, []row{
		rateRow(cell{text: "accuracy"}, c.Accuracy),
		rateRow(cell{text: "false passes"}, c.FalsePasses),
		rateRow(cell{text: "false fails"}, c.FalseFails),
	})
	for _, wrong := range c.Wrong {
		expected := "fail"
		if wrong.ShouldPass {
			expected = "pass"
		}
		got := text.FirstLine(wrong.Verdict, 200)
		s.labelled(bad, "wrong", fmt.Sprintf("%s should %s, and got %s", wrong.Case, expected, got))
	}
	if c.ModelLabelled > 0 {
		s.labelled(faint, "note", fmt.Sprintf("%d of the cases are model-labelled", c.ModelLabelled))
	}
	if c.Accuracy.Value < readiness.AccuracyForL3 {
		s.labelled(caution, "advice",
			"split the question into narrower ones that the diff or the report answers directly")
	}
	if c.Missing != "" && !c.Advisory {
		s.labelled(caution, "L3", "needs "+c.Missing)
	}
}
