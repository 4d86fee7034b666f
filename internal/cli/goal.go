package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/job"
	"pawl/internal/run"
)

func newGoalCommand(env *environment, term *terminal) *cobra.Command {
	req := &job.Request{Kind: run.KindGoal}
	var questions []string
	var handover handoverOptions
	cmd := &cobra.Command{
		Use:   "goal TEXT",
		Short: "Work until the gates pass, and deliver a branch",
		Long: `The agent works on a copy of your working tree, including uncommitted changes.
Pawl then runs the gates on a clean checkout, and creates a branch under pawl/
only if they pass. There are four strategies:

- direct allows one repair if the gates fail.
- ralph retries in fresh rounds while the gates fail, instead of the one repair.
- plan has a supervisor split the work into tasks, and checks each task.
- epic makes each ## section of a spec a feature, with its own plan and branch.

By default the built-in agent works at high effort, with $5, 200 steps a round,
3 rounds, 2 hours and no limit on tokens. With ralph it has 20 rounds. With plan
or epic it has 1 round of 20 steps.

With --server, another machine does the work, from its default branch and with
its own keys and caps. The run goes on there if this command ends.`,
		Example: `  pawl goal "fix the failing test in parser"
  pawl goal "fix the failing test in parser" --dry-run
  pawl goal "remove the legacy client" --gate "go build ./..." --edit-tests
  pawl goal --spec .pawl/goals/rate-limits.md --strategy plan --review-plan
  pawl goal "fix the race" --model anthropic/claude-haiku-5-5 --escalate anthropic/claude-opus-5-5
  pawl goal "update the changelog" --pr --server https://pawl.example.com:7295`,
		Args: func(cmd *cobra.Command, args []string) error {
			if req.SpecFile != "" && len(args) == 0 {
				return nil
			}
			return rangeArgs(1, 1)(cmd, args)
		},
		// The evals are not added during parsing, because shell completion parses the flags twice.
		// Each question would then be rejected as a duplicate.
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			given := handover
			if env.fleet != nil {
				given.repo = "" // It stands for the global flag, which it hides.
			}
			if given != (handoverOptions{}) && !cmd.Flags().Changed("server") {
				return errors.New("--repo, --branch and --detach need --server")
			}
			return addEvals(req, questions)
		},
		RunE: startRun(env, term, req),
	}
	addOverrideFlags(cmd, env, &req.Overrides)
	flags := cmd.Flags()
	addGateFlag(cmd, &req.Gates)
	flags.StringArrayVar(&questions, "eval", nil,
		"after the gates, have a judge answer the yes/no `QUESTION` about the diff (repeatable)")
	flags.BoolVar(&req.EditTests, "edit-tests", false, "accept a change that passes only with its own edits to the tests")
	addAllowRedFlag(cmd, &req.Overrides)
	addProofFlag(cmd, &req.Overrides)
	addTriesFlags(cmd, env, &req.Tries)
	flags.BoolVar(&req.PR, "pr", false, "push the branch, and open a pull request")
	flags.BoolVar(&req.DryRun, "dry-run", false,
		"run setup and the gates, then show what would be spent and written; call no model")
	flags.Func("strategy", "use the strategy `NAME`: direct, ralph, plan or epic",
		parseInto(&req.Strategy, config.ParseStrategy))
	flags.BoolVar(&req.ReviewPlan, "review-plan", false, "show the plan with its forecast, and wait for your approval")
	flags.StringVar(&req.SpecFile, "spec", "",
		"read the goal from `FILE`: a spec that grill wrote, or a Markdown checklist to use as the plan")
	flags.StringVar(&handover.repo, "repo", "", "with --server, work in the served repository `NAME`, and not this one")
	flags.StringVar(&handover.branch, "branch", "", "with --server, start from the branch `NAME`")
	flags.BoolVar(&handover.detach, "detach", false, "with --server, only print the run's ID")
	addServerFlag(cmd, env, term, func(ctx context.Context, s server, args []string) error {
		req.Text = optionalArg(args)
		return s.goal(ctx, env, *req, handover)
	}, "repo", "branch", "detach", "budget", "model", "gate", "pr")
	completeFlag(cmd, "strategy", completeWords(config.Strategies))
	completeFlag(cmd, "spec", cobra.FixedCompletions([]string{"md"}, cobra.ShellCompDirectiveFilterFileExt))
	return cmd
}

// addEvals adds an eval to req for each question.
func addEvals(req *job.Request, questions []string) error {
	for _, question := range questions {
		evals, err := config.AddEval(req.Evals, run.Eval{Question: question})
		if err != nil {
			return fmt.Errorf("--eval: %w", err)
		}
		req.Evals = evals
	}
	return nil
}

func addGateFlag(cmd *cobra.Command, gates *[]run.Gate) {
	var commands []string
	const usage = "replace the repository's gates with `COMMAND`, or with the gate of that name (repeatable)"
	cmd.Flags().Func("gate", usage, func(command string) error {
		command = strings.TrimSpace(command)
		if command == "" {
			return errors.New("an empty command would pass every change. Give a command, like \"make test\"")
		}
		commands = append(commands, command)
		*gates = config.GatesFor(commands)
		return nil
	})
}
