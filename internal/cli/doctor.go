package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/doctor"
	"pawl/internal/home"
)

func newDoctorCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Test whether runs can work on this machine",
		Long: `Pawl tests git, the state directory and its ledger, the model's key, the
project's tools, the forge and the sandbox. It starts a real sandbox, and says
what that sandbox does not enforce. No model is called. The command exits 6 if
runs cannot work here.`,
		Example: "  pawl doctor",
		Args:    rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			return reportFindings(term, doctor.Diagnose(ctx, session), exitError)
		}),
	}
}
