package fleet

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"pawl/internal/cli"
	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/service"
	"pawl/internal/text"
)

// pawlCommand matches the start of a command in the help.
var pawlCommand = regexp.MustCompile(`(^|[\s"(])pawl ([a-z-])`)

// Extend implements [cli.Fleet].
func (f *Fleet) Extend(root *cobra.Command, shell cli.Shell) {
	for _, cmd := range root.Commands() {
		cmd.Example = pawlCommand.ReplaceAllString(cmd.Example, "${1}pawl-fleet $2")
		cmd.Long = pawlCommand.ReplaceAllString(cmd.Long, "${1}pawl-fleet $2")
		suggestRepoFlag(cmd)
		if cmd.Name() == "serve" {
			makeDashboardOnly(cmd)
		}
	}
	root.Use = "pawl-fleet"
	root.PersistentFlags().String("repo", "", "work in Pawl's own clone of the fleet's repository `NAME`")
	root.Example = `  pawl-fleet sync --file repos.txt
  pawl-fleet worker
  pawl-fleet serve`
	const group = "Run a fleet:"
	root.AddGroup(&cobra.Group{ID: group, Title: group})
	for _, cmd := range []*cobra.Command{f.newSyncCommand(shell), f.newWorkerCommand(shell), newImportCommand(shell)} {
		cmd.GroupID = group
		root.AddCommand(cmd)
	}
}

// Enter implements [cli.Fleet]. It moves the session to the clone that --repo names.
func (*Fleet) Enter(cmd *cobra.Command, session *home.Session) (err error) {
	if name := cmd.Flag("repo").Value.String(); name != "" {
		session.Dir, err = findClone(cmd.Context(), session.Home, name)
	}
	return err
}

// suggestRepoFlag makes a command that finds no repository say that it needs none.
func suggestRepoFlag(cmd *cobra.Command) {
	action := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := action(cmd, args)
		if errors.Is(err, git.ErrNoWorkingTree) {
			return fmt.Errorf("%w. For a repository of the fleet, --repo NAME is enough", err)
		}
		return err
	}
}

func makeDashboardOnly(serve *cobra.Command) {
	serve.Use, serve.Short, serve.Long = "serve", "Serve the fleet's dashboard", ""
	serve.Example = "  pawl-fleet serve"
	flags := serve.Flags()
	for _, name := range []string{"once", "throwaway", "parallel"} {
		flags.Lookup(name).Hidden = true
	}
	serve.Args = func(_ *cobra.Command, dirs []string) error {
		if len(dirs) == 0 && !flags.Changed("once") && !flags.Changed("throwaway") {
			return nil
		}
		return errors.New("in a fleet, serve is only the dashboard, because Temporal runs the schedule. " +
			"Leave out the directories, --once and --throwaway, and choose the repositories with `pawl-fleet sync`")
	}
}

func (f *Fleet) newWorkerCommand(shell cli.Shell) *cobra.Command {
	opts := workerOptions{Parallel: 2, PerRepo: 2}
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Carry out the fleet's runs from Temporal, until stopped",
		Example: "  pawl-fleet worker --parallel 4",
	}
	shell.Define(cmd, 0, func(ctx context.Context, session *home.Session, _ []string) error {
		svc, err := service.New(ctx, session, service.Options{Parallel: opts.Parallel, Log: shell.Detach()})
		if err != nil {
			return err
		}
		defer svc.Close()
		return f.work(ctx, svc, opts)
	})
	flags := cmd.Flags()
	count := func(name, usage string, target *int) {
		flags.Func(name, usage, func(s string) (err error) {
			*target, err = config.ParseCount[int](s)
			return err
		})
	}
	count("parallel", "allow at most `N` runs at once on this worker (default 2)", &opts.Parallel)
	count("per-repo", "allow at most `N` runs of one repository at once in the fleet (default 2)", &opts.PerRepo)
	flags.StringVar(&opts.Listen, "listen", "", "serve /metrics and /healthz on `ADDR`, without a token")
	return cmd
}

var completeFiles = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)

func newImportCommand(shell cli.Shell) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "import [FILE]",
		Short:             "Copy an SQLite ledger into the fleet's ledger",
		Long:              "FILE defaults to this machine's ledger. The fleet's ledger must be empty.",
		Example:           "  pawl-fleet import",
		ValidArgsFunction: completeFiles,
	}
	shell.Define(cmd, 1, func(ctx context.Context, session *home.Session, args []string) error {
		file := session.Home.State().LedgerFile()
		if len(args) > 0 {
			file = session.Abs(args[0])
		}
		result, err := importLedger(ctx, session, file)
		if err != nil {
			return err
		}
		lines := []cli.Line{{Style: cli.Good, Label: "copied", Text: text.Count(result.Runs, "run")}}
		for _, left := range result.Left {
			const format = "no worker can continue run %s: %s\nTo let its loop start afresh: pawl-fleet stop %[1]s"
			lines = append(lines, cli.Line{Style: cli.Caution, Label: "left", Text: fmt.Sprintf(format, left.Run, left.Why)})
		}
		return shell.Print(result, lines)
	})
	return cmd
}
