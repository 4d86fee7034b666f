// Package query answers questions about runs and loops, for the command line and for the dashboard.
// It starts and changes no run. Its results are printed as JSON, so their JSON names must not change.
package query

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// Runs returns the latest runs that match a filter, newest first.
// They are limited to the session's repository, unless allRepos is true or the session is not in a repository.
func Runs(ctx context.Context, s *home.Session, filter RunsFilter, allRepos bool) ([]run.Run, error) {
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return nil, err
	}
	if repo, err := s.Repo(ctx); err == nil && !allRepos {
		filter.Repo = repo.Key
	}
	return l.List(ctx, filter)
}

// RunsFilter selects runs.
type RunsFilter = ledger.Filter

// Record returns the record of the run whose ID starts with prefix.
func Record(ctx context.Context, h *home.Home, prefix run.ID) (runlog.Record, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return runlog.Record{}, err
	}
	return runlog.Read(ctx, l, prefix)
}

// Follow calls watch with each of a run's events, past and future, and returns the record once the run has ended.
// In a fleet, it follows the run from one worker to the next.
func Follow(ctx context.Context, h *home.Home, prefix run.ID, watch runlog.Watcher) (runlog.Record, error) {
	r, err := h.Runner(ctx)
	if err != nil {
		return runlog.Record{}, err
	}
	return runlog.Follower{
		Interval: runlog.PollInterval,
		CatchUp: func(ctx context.Context, record *runlog.Record) error {
			if err := r.Reap(ctx); err != nil {
				return err
			}
			return runlog.CatchUp(ctx, r.Ledger, record)
		},
		WillResume: func(record runlog.Record) bool {
			if !h.InFleet() || !record.Spec().IsForWorkers() || !record.AwaitsResume(time.Now()) {
				return false
			}
			pause, err := r.Ledger.PauseStore().Active(ctx, ledger.RepoLoop{Repo: record.Repo, Loop: record.Loop})
			return pause == nil && err == nil
		},
	}.Follow(ctx, prefix, watch)
}

// WriteDiff writes the agent's change in a run, if there is one, without the secrets that Pawl knows.
func WriteDiff(ctx context.Context, s *home.Session, w io.Writer, r runlog.Record) error {
	r.Checkpoint = cmp.Or(r.PendingChanges, r.Checkpoint)
	if r.Checkpoint == "" {
		return nil
	}
	if err := r.CheckUnpruned(); err != nil {
		return err
	}
	store := s.Store(r.Repo)
	if s.Home.InFleet() && !store.Has(ctx, r.Checkpoint) {
		if err := project.RestoreCommits(ctx, s, r); err != nil {
			return err
		}
	}
	// A follow-up may have started from a branch into which its target has been merged.
	if base := r.Spec().Base; base.Commit != r.Base && base.Fork != "" && store.Descends(ctx, r.Checkpoint, base.Fork) {
		r.Base = base.Fork
	}
	secrets, err := project.CheckpointSecrets(ctx, s, r)
	if err != nil {
		return err
	}
	if len(secrets) == 0 {
		return store.Compare(r.Base, r.Checkpoint).WritePatch(ctx, w)
	}
	var patch strings.Builder
	if err := store.Compare(r.Base, r.Checkpoint).WritePatch(ctx, &patch); err != nil {
		return err
	}
	_, err = io.WriteString(w, secrets.Redact(patch.String()))
	return err
}
