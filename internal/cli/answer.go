package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/intervention"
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
	}, intervention.Answer)
}

func (in *invocation) approveCommand() *cobra.Command {
	return in.continuer(&cobra.Command{
		Use:   "approve RUN",
		Short: "Say yes to a run that waits",
		Long:  "A change that passes only with its edited tests is delivered, a plan is run, a spec is saved,\nand a question is answered with yes.",
		Args:  arguments(1, 1),
	}, intervention.Approve)
}

func (in *invocation) rejectCommand() *cobra.Command {
	return in.continuer(&cobra.Command{
		Use:   "reject RUN",
		Short: "Say no to a run that waits",
		Long:  "A change that passes only with its edited tests, a plan or a spec is dropped. The run has then failed,\nso the command exits 1. A question is answered with no, and the run goes on.",
		Args:  arguments(1, 1),
	}, intervention.Reject)
}
