package app

import (
	"context"

	"pawl/internal/deliver"
	"pawl/internal/job"
	"pawl/internal/journal"
	"pawl/internal/ledger"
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
	commenter, ok := job.Pattern(a.Session.Home.Env, spec).(pattern.Commenter)
	if !ok {
		return "", nil
	}
	settings := deliver.Config{Repo: p.Repo, Owner: ledger.RepoLoop{Repo: spec.Repo, Loop: spec.Loop}}
	if settings.Ledger, err = a.Session.Home.Ledger(ctx); err != nil {
		return "", err
	}
	if settings.Forge, err = p.ConnectForge(ctx, project.EnvOrGH); err != nil {
		return "", err
	}
	var state journal.State
	for _, event := range record.Events {
		state.Apply(event)
	}
	scanned, _ := journal.Result[run.Scanned](state.Main(), 0) // A run that has asked a question has scanned.
	answer, err := commenter.Answer(ctx, deliver.New(settings), id, scanned)
	return answer, deliver.WrapForgeError(err)
}
