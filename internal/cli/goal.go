package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/job"
	"pawl/internal/run"
)

func (in *invocation) goalCommand() *cobra.Command {
	req := &job.Request{Kind: run.KindGoal}
	cmd := in.launcher(&cobra.Command{
		Use:   "goal TEXT",
		Short: "Work until the gates pass, and deliver a branch",
		Long: "The agent works on a copy of what you see, uncommitted changes included. Pawl then runs the gates\n" +
			"on a clean checkout, allows one repair, and makes a branch pawl/… only if they pass.\n" +
			"By default it has $5, 200 steps a round, 3 rounds and 2 hours.",
		Example: "  pawl goal \"fix the failing test in parser\"\n" +
			"  pawl goal \"remove the legacy client\" --gate \"go build ./...\" --gate \"go test ./api/...\" --edit-tests\n" +
			"  pawl goal --spec .pawl/goals/rate-limits.md --strategy plan --review-plan",
	}, req)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if req.SpecFile != "" && len(args) == 0 {
			return nil
		}
		return arguments(1, 1)(cmd, args)
	}
	var commands []string
	cmd.Flags().Func("gate", "judge the goal by `COMMAND`, in place of the repository's gates (repeatable)", func(command string) error {
		if commands = append(commands, strings.TrimSpace(command)); strings.TrimSpace(command) == "" {
			return errors.New("an empty command would pass whatever the change")
		}
		req.Gates = config.GatesFor(commands)
		return nil
	})
	questions := cmd.Flags().StringArray("eval", nil, "after the gates, have a judge answer the yes/no `QUESTION` about the diff (repeatable)")
	// Not as the flag is read: a completion reads the flags twice, and would find each question doubled.
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		for _, question := range *questions {
			if req.Evals, err = config.AddEval(req.Evals, run.Eval{Question: question}); err != nil {
				return fmt.Errorf("--eval: %w", err)
			}
		}
		return nil
	}
	cmd.Flags().BoolVar(&req.EditTests, "edit-tests", false, "accept a change that passes only with its own edits to the tests")
	cmd.Flags().BoolVar(&req.PR, "pr", false, "push the branch, and open a pull request")
	cmd.Flags().Func("strategy", "work by `NAME`: direct has one repair, ralph up to 20 fresh rounds, plan a supervisor and checked tasks", into(&req.Strategy, config.ParseStrategy))
	cmd.Flags().BoolVar(&req.ReviewPlan, "review-plan", false, "show the plan with its forecast, and wait for your approval")
	cmd.Flags().StringVar(&req.SpecFile, "spec", "", "take the goal from `FILE`: a spec that grill wrote, or a Markdown checklist as a ready plan")
	completeFlag(cmd, "strategy", words(config.Strategies))
	completeFlag(cmd, "spec", cobra.FixedCompletions([]string{"md"}, cobra.ShellCompDirectiveFilterFileExt))
	return cmd
}
