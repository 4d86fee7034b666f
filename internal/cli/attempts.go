package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/text"
)

// addTriesFlags adds the flags that give a new run more than one agent.
func addTriesFlags(cmd *cobra.Command, env *environment, tries *config.Tries) {
	flags := cmd.Flags()
	flags.Func("escalate", "try `MODEL`, or an agent, if those before it are not enough (repeatable)", tries.AddEscalation)
	flags.Func("attempts", "make `N` attempts at once, or one for each in a list of models, and deliver the best",
		tries.SetAttempts)
	flags.Func("parallel", "run up to `N` independent tasks of a plan at once", tries.SetParallel)
	completeFlag(cmd, "escalate", completeNames(env, query.ModelNames))
}

// printAttempts lists a run's attempts, and says why one of them was kept.
func printAttempts(s *stream, r run.Run) {
	if len(r.Attempts) == 0 {
		return
	}
	rows := make([]row, len(r.Attempts))
	for i, a := range r.Attempts {
		state := a.Ending.String()
		if a.Outcome == run.Running && r.Outcome != run.Running {
			state = "unfinished"
		}
		if a.Proof != "" && a.Ending != run.WaitUnproven {
			state += ", " + string(a.Proof)
		}
		rows[i] = row{
			{text: fmt.Sprint(a.Number)},
			{text: a.WorkerName()},
			{text: state, style: outcomeStyle(a.Outcome)},
			{text: text.Count(a.Steps, "step") + ", " + a.Spend(), style: faint},
		}
	}
	s.labelled(faint, "attempts", "")
	s.table(nil, rows)
	if kept := r.KeptAttempt(); kept != nil {
		s.labelled(faint, "kept", fmt.Sprintf("attempt %d, because %s", kept.Number, kept.Why))
	}
}

// ladder prints the workers that a run may pay apart from its own.
func (n *narrator) ladder() {
	if !n.spec.HasAttempts() {
		return
	}
	for i, rung := range n.spec.Rungs() {
		if len(rung) > 1 {
			n.say("attempts", fmt.Sprint(len(rung), " at once"))
		}
		for _, worker := range rung {
			label, billing := "attempt", worker.Billing
			if i > 0 {
				label = "escalate"
			}
			if worker.Agent.Unmetered {
				billing = "unmetered: it runs on its own login, which it and its commands can read"
			}
			if !worker.IsZero() {
				n.say(label, worker.String()+": "+billing)
			}
		}
	}
}
