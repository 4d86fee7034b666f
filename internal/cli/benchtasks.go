package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/advice"
	"pawl/internal/bench"
	"pawl/internal/bench/mining"
	"pawl/internal/bench/report"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/measure"
	"pawl/internal/run"
	"pawl/internal/text"
)

func newBenchMineCommand(env *environment, term *terminal) *cobra.Command {
	var req measure.MiningRequest
	cmd := &cobra.Command{
		Use:   "mine",
		Short: "Find tasks in the history, without calling a model",
		Long: `A task is a commit, or a merged pull request, that changes source and tests, where
some tests fail before it and pass after it. Pawl examines the history of HEAD,
newest first, and runs the tests in the sandbox. It keeps what it has found, so
the same command goes on where it has stopped.`,
		Example: `  pawl bench mine --limit 40 --time 1h
  pawl bench mine --seeded`,
		Args: rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			return runMine(ctx, session, term, req)
		}),
	}
	flags := cmd.Flags()
	flags.Func("limit", fmt.Sprintf("stop at `N` tasks (default %d)", measure.DefaultMiningLimit),
		parseInto(&req.Limit, config.ParseCount))
	flags.BoolVar(&req.Seeded, "seeded", false, "if the history has too few tasks, add faults that Pawl seeds in HEAD")
	addMiningFlags(cmd, &req)
	return cmd
}

func newBenchImportCommand(env *environment, term *terminal) *cobra.Command {
	var req measure.MiningRequest
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Add tasks from a file in SWE-bench's JSON Lines format",
		Long: `Each instance whose base_commit is in the history of HEAD is checked as a mined
commit is. Pawl finds the tests that must pass by running them.`,
		Example:           `  pawl bench import instances.jsonl`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"jsonl"}, cobra.ShellCompDirectiveFilterFileExt),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			if req.File = args[0]; req.File == "" {
				return errors.New("FILE is empty: give the file that has the instances")
			}
			return runMine(ctx, session, term, req)
		}),
	}
	addMiningFlags(cmd, &req)
	return cmd
}

func addMiningFlags(cmd *cobra.Command, req *measure.MiningRequest) {
	cmd.Flags().Func("time", "search for at most `DURATION` (default "+text.Duration(measure.DefaultMiningTime)+")",
		parseInto(&req.Time, config.ParseDuration))
	cmd.Flags().BoolVar(&req.Again, "again", false,
		"forget what was examined before, as after a change to setup or the gates")
}

func runMine(ctx context.Context, session *home.Session, term *terminal, req measure.MiningRequest) error {
	term.detach()
	req.Progress = func(doing string) { term.err.labelled(faint, "mine", doing) }
	found, err := measure.Mine(ctx, session, req)
	if err != nil {
		return err
	}
	return term.print(found, func() { printFound(term.out, found, req) })
}

func printFound(s *stream, found mining.Found, req measure.MiningRequest) {
	var rows []row
	for _, t := range found.Tasks {
		day := report.Day(run.TaskScored{Date: t.Date, Seeded: t.Origin == bench.Seeded})
		rows = append(rows, newRow(plain, t.ID, day, fmt.Sprint(len(t.FailToPass)), t.Title()))
	}
	if rows != nil {
		s.table([]string{"TASK", "DATE", "FAILING TESTS", "TITLE"}, rows)
		s.line("")
	}
	s.labelled(bold, "tasks", fmt.Sprintf("%d, of which %d are new", len(found.Tasks), found.Added))
	printRejected(s, "rejected", found.Rejected)
	printRejected(s, "faults", found.RejectedFaults)
	for _, note := range found.Notes {
		s.labelled(caution, "note", note)
	}
	var next []advice.Step
	if len(found.Tasks) > 0 {
		next = append(next,
			advice.Step{Command: text.Program + " bench run --budget USD", Purpose: "measure a model on them"})
	}
	if req.File == "" && !req.Seeded && len(found.Tasks) < cmp.Or(req.Limit, measure.DefaultMiningLimit) {
		next = append(next, advice.Step{Command: text.Program + " bench mine --seeded", Purpose: "add seeded faults"})
	}
	printNextSteps(s, next)
}

// printRejected lists the reasons for rejection, the most frequent first.
func printRejected(s *stream, label string, counts map[bench.Reason]int) {
	reasons := slices.SortedFunc(maps.Keys(counts), func(a, b bench.Reason) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	parts := make([]string, len(reasons))
	for i, reason := range reasons {
		parts[i] = fmt.Sprintf("%d %s", counts[reason], reason)
	}
	if len(parts) > 0 {
		s.labelled(faint, label, strings.Join(parts, ", "))
	}
}

func newBenchExportCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:     "export",
		Short:   "Print the tasks in SWE-bench's JSON Lines format",
		Long:    "Seeded faults are left out. With --json, the instances are one array.",
		Example: `  pawl bench export > instances.jsonl`,
		Args:    rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			instances, err := measure.ExportTasks(ctx, session)
			if err != nil {
				return err
			}
			if term.json {
				return term.printJSON(instances)
			}
			encoder := json.NewEncoder(term.out.w)
			for _, instance := range instances {
				if err := encoder.Encode(instance); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}
