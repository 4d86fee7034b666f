package cli

import (
	"context"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"pawl/internal/doctor"
	"pawl/internal/home"
)

func (in *invocation) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration and the loops",
		Long:  "It runs none of their commands, and calls no model. It exits 2 if anything is wrong.",
		Args:  arguments(0, 0),
		RunE: in.action(func(ctx context.Context, session *home.Session, _ []string) error {
			checkup, err := doctor.Check(ctx, session)
			if err != nil {
				return err
			}
			return in.printCheckup(checkup, exitUsage)
		}),
	}
}

// printCheckup shows findings, and sets the exit code if one is a failure.
// Failures go to standard error, like every other error, so the last line keeps a saved report from reading as a good one.
func (in *invocation) printCheckup(checkup doctor.Report, failureCode int) error {
	if !checkup.OK {
		in.code = failureCode
	}
	styles := map[doctor.Status]lipgloss.Style{doctor.OK: good, doctor.Warning: caution, doctor.Failure: bad}
	return in.print(checkup, func() {
		for _, finding := range checkup.Checks {
			s := in.out
			if finding.Status == doctor.Failure {
				s = in.err
			}
			s.labelled(styles[finding.Status], string(finding.Status), finding.Name+": "+finding.Detail)
		}
		if !checkup.OK && !in.out.terminal {
			in.out.labelled(bad, string(doctor.Failure), "not all is well: the failures are on standard error")
		}
	})
}
