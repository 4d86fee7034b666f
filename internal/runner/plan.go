package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/agent"
	"pawl/internal/deliver"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// stuckError says that a plan has run as far as it can without a person. It has a paragraph for each task that waits.
type stuckError struct {
	tasks []string
	// heads hold their changes.
	heads []run.Commit
}

func (stuckError) Error() string {
	return "a task needs a person, and all that do not depend on it are done"
}

// submit is the tool plan. It runs the plan, and leaves the supervisor with the result.
func (w *worker) submit(ctx context.Context, plan run.Planned) (string, error) {
	if plan.Call != w.memory.plan.Call && w.planBegun() {
		return "", errors.New("the plan has run, and there is no second one: do the rest yourself")
	}
	summary, err := w.carryOut(ctx, plan)
	if _, revised := errors.AsType[revision](err); revised {
		return "", err
	} else if err == nil {
		// The supervisor's own files are gone with the first task, or must go now.
		if _, err = w.Checkpoint(ctx, "before the plan's result"); err == nil && w.writes() {
			err = w.Restore(ctx, w.tip())
		}
	}
	return summary, tool.Fatal(err)
}

func (t *task) planBegun() bool {
	return t.memory.plan.Tasks != nil && t.subtask(t.memory.plan.Tasks[0].ID).isOpened()
}

// carryOut records a plan, has it approved if that is asked for, and runs each task whose predecessors are done. It returns how they ended.
func (t *task) carryOut(ctx context.Context, plan run.Planned) (string, error) {
	if t.memory.plan.Tasks == nil || plan.Call != t.memory.plan.Call {
		if _, err := t.Record(ctx, t.key(0), plan); err != nil {
			return "", err
		}
	}
	items := t.memory.plan.Tasks
	if !t.writes() && slices.ContainsFunc(items, func(item run.PlanItem) bool { return item.Gate != "" }) {
		if err := t.note(ctx, "the run changes nothing, so the gates of its plan are not run"); err != nil {
			return "", err
		}
	}
	if t.isMain() && t.Spec.ReviewPlan {
		if err := t.reviewed("plan", func() (string, error) { return t.forecast(ctx, len(items)) }); err != nil {
			return "", err
		}
	}
	var (
		summary []string
		stuck   stuckError
		done    = map[string]bool{}
	)
	for _, item := range items {
		if i := slices.IndexFunc(item.After, func(id string) bool { return !done[id] }); i >= 0 {
			summary = append(summary, fmt.Sprintf("%s: not begun, as %s is not done. Its task was: %s", item.ID, item.After[i], text.Line(item.Task, 300)))
			continue
		}
		last, err := t.tries(ctx, item)
		below, isStuck := errors.AsType[stuckError](err)
		switch closed := last.memory.closed; {
		case isStuck:
			stuck.tasks, stuck.heads = append(stuck.tasks, below.tasks...), append(stuck.heads, below.heads...)
		case err != nil:
			return "", err
		case closed.Outcome == run.Done:
			done[item.ID], summary = true, append(summary, item.ID+": done. "+text.Clip(closed.Report, t.Model.ResultLimit()/2/len(items)))
		case last.memory.leftOut():
			summary = append(summary, fmt.Sprintf("%s: a person has left it out, after it ended as %s", item.ID, closed.Ending))
		default:
			stuck.heads = append(stuck.heads, last.memory.heads[0])
			stuck.tasks = append(stuck.tasks, strings.TrimSpace(fmt.Sprintf("The task %s (%s) ended as %s: %s\n%s",
				last.label(), text.Line(item.Task, titleWidth), closed.Ending, closed.Detail, text.Clip(failures(last.memory.verified), 1500))))
		}
	}
	if stuck.tasks != nil {
		return "", t.waitFor(ctx, stuck)
	}
	return "The plan has run, and each task that is done is in the files.\n\n" + strings.Join(summary, "\n\n") + t.personsWords(), nil
}

// waitFor returns the error by which a run waits on tasks, with their changes put together for the person to see.
func (t *task) waitFor(ctx context.Context, stuck stuckError) error {
	stop := &run.StopError{
		Ending: run.WaitQuestion, Cause: stuck, Question: strings.Join(stuck.tasks, "\n\n"), QuestionKind: run.QuestionTasks,
	}
	if !t.writes() || !t.isMain() {
		return stop
	}
	stop.Aside = t.tip()
	for _, head := range stuck.heads {
		merged, err := t.Workspaces.Store.Merge(ctx, stop.Aside, head)
		if err != nil {
			return err
		} else if stop.Aside = cmp.Or(merged, stop.Aside); merged == "" {
			stop.Question += "\n\nThe changes of one such task conflict with others, and are not in the run's diff."
		}
	}
	return cmp.Or(t.keepCommit(ctx, "aside", 0, stop.Aside), error(stop))
}

func (t *task) label() string { return run.TaskLabel(t.name) }

func (e *execution) personsWords() string {
	if e.history.words == nil {
		return ""
	}
	return "\n\nWhat a person has said since the plan was made, oldest first:\n" + strings.Join(e.history.words, "\n\n")
}

// assign makes a task one of a plan.
func (t *task) assign(item run.PlanItem) {
	t.prompt, t.role, t.kind = item.Task, agent.RoleWorker, run.Subagent{Steps: t.Spec.Limits.Steps}
	if t.supervises = t.memory.opened.Splits; t.supervises {
		t.role = agent.RoleSupervisor
	}
	t.gate = gateOf(item)
	for i, question := range item.Evals {
		t.kind.Evals = append(t.kind.Evals, run.Eval{Name: fmt.Sprint(item.ID, "-", i+1), Question: question})
	}
}

// commit makes one commit of a task that is done, on top of those before it.
func (t *task) commit(ctx context.Context, report string) (commit run.Commit, green []run.Gate, err error) {
	changed, err := t.Workspaces.Store.Changed(ctx, t.tip(), t.head())
	if err != nil || len(changed) == 0 {
		return t.tip(), t.checks().added, err
	}
	if _, err := t.workspaces(ctx); err != nil {
		return "", nil, err
	}
	if green, err = t.turnedGreen(ctx); err != nil {
		return "", nil, err
	}
	message := text.Defuse(strings.TrimSpace(subject(t.prompt)+"\n\n"+text.Clip(report, maxCommitBody))) + "\n\n" + deliver.Trailer + string(t.state.ID)
	if commit, err = t.Workspaces.Store.Squash(ctx, t.tip(), t.head(), text.Plain(message), time.Now()); err != nil {
		return "", nil, err
	}
	return commit, green, t.keep(ctx, len(t.memory.heads), commit)
}

// forecast says what to expect of a plan, by this repository's runs or else by assumed rates.
func (e *execution) forecast(ctx context.Context, tasks int) (string, error) {
	tallies, err := e.Ledger.Tallies(ctx, e.owner(), time.Time{})
	if err != nil {
		return "", err
	}
	return stats.ForecastPlan(stats.Score(tallies, nil), tasks) + fmt.Sprintf(" The run cannot spend more than %s in all.", e.Spec.RunCap()), nil
}
