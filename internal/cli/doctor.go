package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/doctor"
	"pawl/internal/home"
)

func (in *invocation) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Test this machine: git, the state folder, the model's key, the tools and the sandbox",
		Long:  "It starts the sandbox for real, and says what that does not enforce. It calls no model.\nIt exits 6 if runs cannot work here.",
		Args:  arguments(0, 0),
		RunE: in.action(func(ctx context.Context, session *home.Session, _ []string) error {
			return in.printCheckup(doctor.Diagnose(ctx, session), exitError)
		}),
	}
}
