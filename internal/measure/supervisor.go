package measure

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"pawl/internal/home"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// A supervisor writes new questions for each plan, so no single one could ever have enough cases. They are measured
// together, as one eval whose cases each have their own question. Its name and its question are stored.
const (
	supervisorName     = "supervisors"
	supervisorQuestion = "The questions that supervisors write for the tasks of their plans"
)

func supervisorEval(p *project.Project) loopEval {
	// The eval is advisory only in that no loop's level depends on it.
	return loopEval{Eval: run.Eval{
		Name: supervisorName, Question: supervisorQuestion, Model: p.DefaultModel(), Advisory: true,
	}}
}

func (e loopEval) isSupervisors() bool { return e.Question == supervisorQuestion }

// supervisorCases returns a case for each verdict that a run has on a question of a supervisor.
func supervisorCases(ctx context.Context, s *home.Session, l *ledger.Ledger, r run.Run) (cases []pastCase, err error) {
	if r.Tasks == nil || r.Pruned {
		return nil, nil
	}
	record, err := runlog.Read(ctx, l, r.ID)
	if err != nil {
		return nil, err
	}
	var state journal.State
	for _, event := range run.OfKeptAttempt(record.Events) {
		state.Apply(event)
		task := state.Task(event.Task)
		judged, isVerdict := event.Data.(run.Judged)
		isBySupervisor := task.IsOpened() && task.Opened.Agent == "" && state.Task(path.Dir(event.Task)).Plan.Call != ""
		if !isVerdict || !isBySupervisor {
			continue
		}
		base := cmp.Or(state.Plan.LastCommit, r.Base)
		cases = append(cases, pastCase{fmt.Sprint(r.ID, " ", event.Seq), func() (run.Case, error) {
			c := run.Case{Name: fmt.Sprintf("run %s, task %s", r.ID, run.TaskLabel(event.Task)), Question: judged.Question}
			c.Task = task.Opened.Text
			if !r.Level.Writes() {
				c.Report = task.Report()
				return c, nil
			}
			secrets, err := project.CheckpointSecrets(ctx, s, record)
			if err != nil {
				return c, err
			}
			diff, err := s.Store(r.Repo).Compare(base, task.Head()).Text(ctx)
			c.Diff = secrets.Redact(diff)
			return c, err
		}})
	}
	return cases, nil
}
