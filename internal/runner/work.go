package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/agent"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
	"pawl/internal/workspace"
)

const maxGuide = 32 << 10

// worker is an agent in its workspace. It is the agent's [agent.Host].
type worker struct {
	*execution
	*workspace.Workspace

	agent *agent.Agent
}

// work has the agent carry out an assignment. The first call sets up its workspace, at the run's last checkpoint.
func (e *execution) work(ctx context.Context, prompt string, assignment run.Assignment) (run.Worked, error) {
	if e.Spec.Model == "" {
		return run.Worked{}, run.ErrorProvider.Because("%s", e.Spec.NoModel)
	}
	if e.worker == nil {
		w := &worker{execution: e}
		if err := w.restore(ctx); err != nil {
			return run.Worked{}, err
		}
		if err := w.startAgent(ctx, prompt); err != nil {
			return run.Worked{}, err
		}
		e.worker = w
	}
	report, err := e.worker.agent.Do(ctx, assignment)
	return run.Worked{Report: report}, err
}

// head is the commit that holds the run's files.
func (e *execution) head() run.Commit { return cmp.Or(e.state.Checkpoint, e.Spec.Base.Commit) }

// restore makes the workspace hold the last checkpoint and setup's output, so that no command of a lost step has left a trace.
func (w *worker) restore(ctx context.Context) error {
	lease, err := w.workspaces(ctx)
	if err != nil {
		return err
	}
	if !w.Spec.Level.Writes() {
		w.Workspace = lease.Read
		w.Freeze()
		return w.Reset(ctx, w.head())
	}
	w.Workspace = lease.Work
	return w.Restore(ctx, w.head())
}

func (w *worker) startAgent(ctx context.Context, prompt string) error {
	guide, err := w.guide(ctx)
	m, writes := w.Model, w.Spec.Level.Writes()
	w.agent = agent.New(agent.Task{
		Name: mainTask, System: agent.System(w.Spec, guide), Prompt: prompt, NeedsReport: !writes, Limits: w.Spec.Limits,
		Model: w.metered(m, w.workersCaps()), Window: m.Window, MaxOutput: m.MaxOutput,
		Tools: tool.New(w.Workspace, w.Dir, writes, m.ResultLimit()), Host: w, Backoff: w.Backoff,
	}, w.memory.events)
	return err
}

// guide returns the base's AGENTS.md, or else its CLAUDE.md.
func (e *execution) guide(ctx context.Context) (string, error) {
	store, base := e.Workspaces.Store, e.Spec.Base.Commit
	tree, err := store.Tree(ctx, base)
	if err != nil {
		return "", err
	}
	var names []string
	for name := range tree {
		if strings.EqualFold(name, "AGENTS.md") || strings.EqualFold(name, "CLAUDE.md") {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a)+a, strings.ToLower(b)+b) })
	for _, name := range names {
		guide, err := store.ReadText(ctx, base, name)
		if err == nil && len(guide) > maxGuide {
			err = e.note(ctx, fmt.Sprintf("%s is over %d KiB, so the agent gets only its start and its end", name, maxGuide>>10))
		}
		if err != nil || strings.TrimSpace(guide) != "" {
			return text.Clip(guide, maxGuide), err
		}
	}
	return "", nil
}

// Checkpoint implements [agent.Host].
func (w *worker) Checkpoint(ctx context.Context, label string) (run.Saved, error) {
	saved, changed, err := w.save(ctx, label)
	if err != nil {
		return saved, err
	}
	if !w.Spec.Level.Writes() {
		if saved.Meddled = w.Meddled(); saved.Meddled || len(changed)+len(saved.Skipped) > 0 {
			err = run.ViolateReadOnly.Because("the workspace changed") // Inspection says how.
		}
		return saved, err
	}
	var notices []string
	const discarded = ". Unless you undo that before you end your turn, all your work is discarded."
	if _, files := w.forbidden(changed); len(files) > 0 {
		notices = append(notices, "You may not change "+text.List(files)+discarded)
	}
	if len(changed) > 0 {
		leaks, err := w.leaks(ctx, w.head(), saved.Checkpoint)
		if err != nil {
			return saved, err
		}
		if len(leaks) > 0 {
			notices = append(notices, "You have added what counts as a credential to "+text.List(leaks)+discarded)
		}
	}
	if !slices.Equal(w.memory.saved.Skipped, saved.Skipped) && len(saved.Skipped) > 0 {
		notices = append(notices, "Not saved, so the gates will not see it: "+text.List(saved.Skipped)+".")
	}
	notice, err := w.refresh(ctx, changed)
	if notice != "" {
		tree := saved.Tree
		saved, _, err = w.save(ctx, "setup")
		saved.Tree = cmp.Or(saved.Tree, tree)
	}
	saved.Notice = strings.TrimSpace(strings.Join(append(notices, notice), "\n"))
	return saved, err
}

// save commits the workspace, and returns the files that changed. When it returns, the commit is on disk and held.
func (w *worker) save(ctx context.Context, label string) (run.Saved, []string, error) {
	c, err := w.Workspace.Checkpoint(ctx, label)
	if err == nil && len(c.Changed) > 0 {
		err = w.Workspaces.Store.Keep(ctx, w.state.ID, len(w.memory.heads)-1, c.Commit)
	}
	return run.Saved{Checkpoint: c.Commit, Tree: c.Tree, Skipped: c.Skipped}, c.Changed, err
}

// refresh runs setup again if the agent has changed a manifest, and returns what to tell it.
func (w *worker) refresh(ctx context.Context, changed []string) (string, error) {
	ran, err := w.Refresh(ctx, changed)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		return "You changed a manifest, so dependencies were installed again, which failed:\n" + text.Fence(failed.Error()), nil
	}
	if err != nil || !ran {
		return "", err
	}
	return "You changed a manifest, so dependencies were installed again.", nil
}

// Log implements [agent.Host].
func (w *worker) Log(ctx context.Context) (string, error) {
	return w.Workspaces.Store.Log(ctx, w.Spec.Base.Commit, w.Head())
}
