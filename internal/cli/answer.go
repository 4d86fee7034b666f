package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/app"
)

func (in *invocation) answerCommand() *cobra.Command {
	return in.continuer(&cobra.Command{
		Use:   "answer RUN TEXT",
		Short: "Answer a run's question, give it a hint, or ask it for more",
		Long: "A run that waits on a question goes on with the answer. One that failed, or waits on edited tests, gets\n" +
			"one more repair with the hint. One that halted is resumed with it. A goal that is done goes on with a\n" +
			"follow-up on its branch, and a question with a further one.",
		Example: `  pawl answer k3x7 "use UTC"`,
		Args:    arguments(2, 2),
	}, app.Answer)
}

func (in *invocation) approveCommand() *cobra.Command {
	return in.continuer(&cobra.Command{
		Use:   "approve RUN",
		Short: "Deliver a change that passes only with its edited tests, or say yes to a question",
		Args:  arguments(1, 1),
	}, app.Approve)
}

func (in *invocation) rejectCommand() *cobra.Command {
	return in.continuer(&cobra.Command{
		Use:   "reject RUN",
		Short: "Drop a change that passes only with its edited tests, or say no to a question",
		Long:  "A run whose change is dropped has failed, so the command exits 1.",
		Args:  arguments(1, 1),
	}, app.Reject)
}
