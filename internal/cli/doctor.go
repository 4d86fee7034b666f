package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/doctor"
	"pawl/internal/home"
	"pawl/internal/run"
)

func newDoctorCommand(env *environment, term *terminal) *cobra.Command {
	var opts doctor.Options
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Test whether runs can work on this machine",
		Long: `Pawl tests git, the state directory and its ledger, the model's key, the forge
and the sandbox, and says what that sandbox does not enforce. It then runs setup
and the gates on your working tree, as a goal would. For a red gate it shows
what fails, and the setting that may fix that.

No model is called. The command exits 6 if runs cannot work here. A red gate is
only a warning.`,
		Example: `  pawl doctor
  pawl doctor --quick`,
		Args: rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			if term.err.isTTY {
				opts.Watch = func(_ run.Run, event run.Event) { announceRehearsal(term.err, event) }
			}
			if env.fleet != nil {
				opts.ProbeQueue = env.fleet.Probe
			}
			report := doctor.Diagnose(ctx, session, opts)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return reportFindings(term, report, exitError)
		}),
	}
	cmd.Flags().BoolVar(&opts.Quick, "quick", false, "do not run setup and the gates; only look for their programs")
	return cmd
}

// announceRehearsal tells the user why the command may take minutes.
func announceRehearsal(s *stream, event run.Event) {
	if _, started := event.Data.(run.SandboxChosen); started {
		s.line(s.paint(faint, "Running setup and the gates. --quick leaves them out."))
	}
}
