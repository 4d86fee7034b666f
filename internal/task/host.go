package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"pawl/internal/protect"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// Record implements [agent.Host].
func (s *agentSession) Record(ctx context.Context, key run.Key, data run.EventData) (run.EventData, error) {
	if step, ok := data.(run.StepFinished); ok {
		step.Apart = s.task.env.Journal.State().IsApart(s.task.name)
		data = step
	}
	return s.task.env.Journal.Record(ctx, key, data)
}

// Redact implements [agent.Host].
func (s *agentSession) Redact(data run.EventData) (run.EventData, error) {
	return s.task.env.Journal.Redact(data)
}

// OthersUsage implements [agent.Host].
func (s *agentSession) OthersUsage() run.Usage {
	return s.task.env.Journal.State().UsageExcept(s.task.name)
}

// Log implements [agent.Host].
func (s *agentSession) Log(ctx context.Context) (string, error) {
	return s.task.env.Checkouts.Store().Log(ctx, s.task.base(), s.workspace.Head())
}

// Checkpoint implements [agent.Host].
func (s *agentSession) Checkpoint(ctx context.Context, label string) (run.Snapshot, error) {
	if s.pending != nil && !s.pending.finished {
		// No command has run. A setup that the time limit has cut off may have left files, which are not the agent's.
		return run.Snapshot{}, nil
	}
	snapshot, changed, err := s.save(ctx, label)
	if err != nil {
		return snapshot, err
	}
	if !s.task.writes() {
		snapshot.HistoryChanged = s.workspace.AgentRepoChanged()
		if snapshot.HistoryChanged || len(changed)+len(snapshot.Skipped) > 0 {
			err = run.ViolateReadOnly.Errorf("the workspace changed") // The inspection that follows gives the details.
		}
		return snapshot, err
	}
	notices, err := s.warnings(ctx, snapshot, changed)
	if err != nil {
		return snapshot, err
	}
	notice, err := s.reinstall(ctx, changed)
	if notice != "" {
		// Setup may have updated a lockfile, which is then part of this step's change.
		tree := snapshot.Tree
		snapshot, _, err = s.save(ctx, "setup")
		snapshot.Tree = cmp.Or(snapshot.Tree, tree)
		notices = append(notices, notice)
	}
	snapshot.Notice = strings.TrimSpace(strings.Join(notices, "\n"))
	return snapshot, err
}

// save commits the workspace, and returns the files that changed. When it returns, the commit is on disk and kept.
func (s *agentSession) save(ctx context.Context, label string) (run.Snapshot, []string, error) {
	t := s.task
	c, err := s.workspace.Checkpoint(ctx, label)
	switch {
	case err != nil:
	case len(c.Changed) > 0:
		err = t.env.Checkouts.Keep(ctx, t.name, t.state().CurrentChain(), c.Commit)
	case c.Commit != t.head():
		// A subtask has changed the files.
		c.Tree, err = t.env.Checkouts.Store().TreeID(ctx, c.Commit)
	}
	return run.Snapshot{Checkpoint: c.Commit, Tree: c.Tree, Skipped: c.Skipped}, c.Changed, err
}

// warnings tells the agent what the inspection would object to, while the agent can still undo it.
func (s *agentSession) warnings(
	ctx context.Context, snapshot run.Snapshot, changed []string,
) (notices []string, err error) {
	const consequence = ". Unless you undo that before you end your turn, all your work is discarded."
	t := s.task
	if _, files := protect.Forbidden(t.env.Spec, changed); len(files) > 0 {
		// This step may be the one that restored those files.
		differing, err := t.env.Checkouts.Store().Compare(t.base(), snapshot.Checkpoint).Files(ctx)
		if err != nil {
			return nil, err
		}
		if _, files = protect.Forbidden(t.env.Spec, differing); len(files) > 0 {
			notices = append(notices, "You may not change "+text.List(files)+consequence)
		}
	}
	if len(changed) > 0 {
		leaks, err := t.env.Checkouts.Leaks(ctx, t.head(), snapshot.Checkpoint)
		if err != nil {
			return nil, err
		}
		if len(leaks) > 0 {
			notices = append(notices, "You have added what looks like a credential to "+text.List(leaks)+consequence)
		}
	}
	if len(snapshot.Skipped) > 0 && !slices.Equal(t.state().Snapshot.Skipped, snapshot.Skipped) {
		notices = append(notices, "Not saved, so the gates will not see it: "+text.List(snapshot.Skipped)+".")
	}
	return notices, nil
}

// reinstall runs setup again if the agent has changed a manifest, and returns the notice for the agent.
func (s *agentSession) reinstall(ctx context.Context, changed []string) (string, error) {
	const reinstalled = "You changed a manifest, so dependencies were installed again"
	ran, err := s.workspace.Refresh(ctx, changed)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		return reinstalled + ", which failed:\n" + text.CodeBlock(failed.Error()), nil
	}
	if err != nil || !ran {
		return "", err
	}
	return reinstalled + ".", nil
}
