package cli

import (
	"github.com/spf13/cobra"

	"pawl/internal/intervention"
)

func newAnswerCommand(env *environment, term *terminal) *cobra.Command {
	return asIntervention(env, term, intervention.Answer, &cobra.Command{
		Use:   "answer RUN TEXT",
		Short: "Answer a run's question, give it a hint, or ask it for more",
		Long: `The effect depends on the state of the run:

- A run that asked a question continues with your answer.
- A run that failed, or is waiting because it edited tests, gets one more
  repair with your hint.
- A run that halted resumes with your hint.
- A finished goal makes a follow-up change on the same branch.
- A finished ask answers your follow-up question.`,
		Example: `  pawl answer k3x7 "use UTC"`,
		Args:    rangeArgs(2, 2),
	})
}

func newApproveCommand(env *environment, term *terminal) *cobra.Command {
	return asIntervention(env, term, intervention.Approve, &cobra.Command{
		Use:   "approve RUN",
		Short: "Say yes to a waiting run, or overrule a judge",
		Long: `Depending on what the run is waiting for, Pawl delivers a change that passes
only with its edited tests, runs a plan, saves a spec, or answers a question
with yes.

If the run has failed only because of its evals, Pawl delivers the result as it
is, without a model call. The commit says so, and the result is kept as a case
for "pawl calibrate".`,
		Example: "  pawl approve k3x7",
		Args:    rangeArgs(1, 1),
	})
}

func newRejectCommand(env *environment, term *terminal) *cobra.Command {
	return asIntervention(env, term, intervention.Reject, &cobra.Command{
		Use:   "reject RUN",
		Short: "Say no to a waiting run",
		Long: `Pawl discards the plan, the spec, or the change that passes only with its edited
tests. The run then counts as failed, so the command exits 1. If the run asked a
question, the answer is no and the run continues.`,
		Example: "  pawl reject k3x7",
		Args:    rangeArgs(1, 1),
	})
}
