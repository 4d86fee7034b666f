// Package cli is the command line: a file for each command, and the exit codes in this one.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/text"
)

// The exit codes are a contract with scripts.
const (
	exitOK          = 0
	exitFailed      = 1
	exitUsage       = 2
	exitHalted      = 3
	exitViolation   = 4
	exitWaiting     = 5
	exitError       = 6
	exitInterrupted = 130
)

func exitCode(outcome run.Outcome) int {
	switch outcome {
	case run.Done, run.Skipped:
		return exitOK
	case run.Failed:
		return exitFailed
	case run.Halted:
		return exitHalted
	case run.Violation:
		return exitViolation
	case run.Waiting:
		return exitWaiting
	case run.Interrupted:
		return exitInterrupted
	case run.Errored, run.Running:
	}
	return exitError
}

// invocation is one use of the command line.
type invocation struct {
	environ  []string
	out, err *screen
	fleet    Fleet
	// result and progress are behind out and err once the command has detached.
	result, progress *spool

	dir  string
	json bool
	// code is the exit code of a command that returns no error.
	code int
}

// Main runs the command line, and returns its exit code. Only pawl-fleet has a fleet.
func Main(args, environ []string, stdout, stderr io.Writer, fleet Fleet) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		received := <-signals
		signal.Stop(signals) // A second one ends the process at once.
		if received == syscall.SIGINT {
			cancel(run.ErrStopped)
		}
		cancel(fmt.Errorf("its process got the signal %q", received))
	}()

	in := &invocation{environ: environ, fleet: fleet, out: newScreen(stdout, environ), err: newScreen(stderr, environ)}
	code := in.execute(ctx, args)
	switch err := in.flush(ctx); {
	case err == nil || code != exitOK:
		return code
	case ctx.Err() != nil:
		return exitInterrupted
	default:
		return exitError
	}
}

// execute carries out the command, and returns its exit code.
func (in *invocation) execute(ctx context.Context, args []string) int {
	root := in.root()
	root.SetArgs(append([]string{}, args...))
	root.SetOut(in.out.w)
	root.SetErr(in.err.w)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return in.code
	} else if cmd == root && !root.Flags().Parsed() {
		err = fmt.Errorf("%s\nSee `%[2]s --help`. A loop is started with `%[2]s run LOOP`", strings.TrimSpace(err.Error()), root.Name())
	}
	in.err.line(in.err.paint(bad, "pawl: ") + text.StripControl(strings.TrimSpace(err.Error())))
	// A mistake among the flags can come before --json is read.
	if in.json || slices.Contains(args, "--json") {
		_ = in.printJSON(map[string]string{"error": err.Error()}) // The message is on standard error too.
	}
	switch _, machine := errors.AsType[home.MachineError](err); {
	case ctx.Err() != nil:
		return exitInterrupted
	case machine:
		return exitError
	default:
		return exitUsage
	}
}

const aboutGroup = "About Pawl:"

func (in *invocation) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "pawl",
		Short: "Leave a coding agent alone with a repository",
		Long: "Pawl runs a coding agent on a private copy of a git repository, in a sandbox, under a spend cap\n" +
			"that cannot be passed. It runs the tests itself, and delivers a branch only if they pass.",
		Example: "  pawl run deps\n" +
			"  pawl ask \"where is the session cookie set?\"\n" +
			"  pawl goal \"make the date parser accept ISO weeks\" --budget 2\n" +
			"  pawl init && pawl run fixme",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	in.addVersionFlag(root)
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetHelpCommand(helpCommand())
	root.SetHelpFunc(printHelp)
	root.PersistentFlags().StringVarP(&in.dir, "directory", "C", ".", "work in `DIR`")
	root.PersistentFlags().BoolVar(&in.json, "json", false, "print one JSON value; progress goes to standard error")
	completeFlag(root, "directory", folders)
	root.SetFlagErrorFunc(flagError)
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Start a run:", []*cobra.Command{in.askCommand(), in.goalCommand(), in.grillCommand(), in.runCommand(), in.serveCommand()}},
		{"Look:", []*cobra.Command{in.runsCommand(), in.showCommand(), in.listCommand()}},
		{"Measure:", []*cobra.Command{in.auditCommand(), in.statsCommand(), in.forecastCommand(), in.calibrateCommand()}},
		{"Step in:", []*cobra.Command{
			in.resumeCommand(), in.rewindCommand(), in.answerCommand(), in.approveCommand(), in.rejectCommand(), in.fixCommand(),
			in.stopCommand(), in.pauseCommand(), in.unpauseCommand(),
		}},
		{"Set up and tidy:", []*cobra.Command{in.initCommand(), in.checkCommand(), in.skillsCommand(), in.doctorCommand(), in.gcCommand()}},
		{aboutGroup, []*cobra.Command{in.versionCommand(), in.schemaCommand(), in.completionCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	if in.fleet != nil {
		const title = "Run a fleet:"
		root.Use, root.Example = "pawl-fleet", "  pawl-fleet sync --file repos.txt\n  pawl-fleet worker\n  pawl-fleet serve"
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range []*cobra.Command{in.syncCommand(), in.workerCommand(), in.importCommand()} {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	return root
}

// newApp returns the app that starts and continues a command's runs.
func (in *invocation) newApp(session *home.Session) *app.App {
	return &app.App{Session: session, Queue: in.fleet}
}

// action gives a command its session.
func (in *invocation) action(act func(ctx context.Context, session *home.Session, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		session, err := home.NewSession(in.dir, in.environ, in.fleet)
		if err != nil {
			return err
		}
		defer session.Close()
		return session.RedactError(act(cmd.Context(), session, args))
	}
}

// arguments is cobra.RangeArgs, with a message that helps.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		names := strings.Fields(strings.NewReplacer("[", "", "]", "").Replace(cmd.Use))[1:]
		var mistake string
		switch {
		case len(args) < least && strings.Contains(names[len(args)], "|"):
			mistake = "give one of: " + strings.ReplaceAll(names[len(args)], "|", ", ")
		case len(args) < least:
			mistake = names[len(args)] + " is missing"
		case len(args) <= most:
			return nil
		case most > 0 && slices.Contains([]string{"TEXT", "QUESTION", "HINT"}, names[most-1]):
			mistake = fmt.Sprintf("%s is one argument. Put quotes around text that has spaces", names[most-1])
		default:
			mistake = fmt.Sprintf("%q is one argument too many", args[most])
		}
		return fmt.Errorf("%s\nUsage: %s\nSee `%s --help`", mistake, cmd.UseLine(), cmd.CommandPath())
	}
}

func (in *invocation) printJSON(value any) error {
	encoder := json.NewEncoder(in.out.w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// print writes a value as JSON if that was asked for, and else has show write it for people.
func (in *invocation) print(value any, show func()) error {
	if in.json {
		return in.printJSON(value)
	}
	show()
	return nil
}
