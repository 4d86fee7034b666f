package app

import (
	"context"

	"pawl/internal/deliver"
	"pawl/internal/job"
	"pawl/internal/journal"
	"pawl/internal/pattern"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// ContinueIfAnswered continues a run that has asked a question on the forge, if a maintainer has replied there.
// Otherwise it returns a run without an ID.
func (a *App) ContinueIfAnswered(ctx context.Context, id run.ID, watch runlog.Watcher) (run.Run, error) {
	answer, err := a.answerOnForge(ctx, id)
	if err != nil || answer == "" {
		return run.Run{}, a.Session.RedactError(err)
	}
	return a.Continue(ctx, job.ContinuationFor(run.Handoff{Run: id, Answer: answer}), watch)
}

func (a *App) answerOnForge(ctx context.Context, id run.ID) (string, error) {
	record, err := readUnpruned(ctx, a.Session.Home, id)
	if err != nil || record.Ending != run.WaitQuestion {
		return "", err
	}
	spec := record.Spec()
	p, err := project.LoadForRun(ctx, a.Session, spec)
	if err != nil {
		return "", err
	}
	var state journal.State
	for _, event := range record.Events {
		state.Apply(event)
	}
	scanned, _ := journal.Result[run.Scanned](state.Main(), 0) // A run that has asked a question has scanned.
	commenter, ok := job.Pattern(a.Session.Home.Env, spec, scanned).(pattern.Commenter)
	if !ok {
		return "", nil
	}
	publisher, err := a.publisher(ctx, p, spec.Loop)
	if err != nil {
		return "", err
	}
	answer, err := commenter.Answer(ctx, publisher, id, scanned)
	return answer, deliver.WrapForgeError(err)
}
