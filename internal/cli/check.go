package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/doctor"
	"pawl/internal/home"
)

func newCheckCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration and the loops",
		Long: `Pawl also shows the setup and the gates, but does not run them, and calls no
model. It lists the checks and services that the repository's CI has and the
gates do not. The command exits 2 if anything is wrong.`,
		Example: "  pawl check",
		Args:    rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			report, err := doctor.Check(ctx, session)
			if err != nil {
				return err
			}
			return reportFindings(term, report, exitUsage)
		}),
	}
}

// reportFindings prints a report, and exits with failureCode if a check failed.
func reportFindings(term *terminal, report doctor.Report, failureCode int) error {
	if err := term.print(report, func() { printFindings(term, report) }); err != nil {
		return err
	}
	if !report.OK {
		return exitWith(failureCode)
	}
	return nil
}

// printFindings writes failures to standard error, like all other errors, and the rest to standard output.
func printFindings(term *terminal, report doctor.Report) {
	for _, finding := range report.Checks {
		label, line := string(finding.Status), finding.Name+": "+finding.Detail
		switch finding.Status {
		case doctor.OK:
			term.out.labelled(good, label, line)
		case doctor.Warning:
			term.out.labelled(caution, label, line)
		case doctor.Failure:
			term.err.labelled(bad, label, line)
		}
	}
	// Without this line, a report that was saved to a file would look as if every check had passed.
	if !report.OK && !term.out.isTTY {
		term.out.labelled(bad, string(doctor.Failure), "some checks failed: the failures are on standard error")
	}
}
