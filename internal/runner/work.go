package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"pawl/internal/agent"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
	"pawl/internal/workspace"
)

const maxGuide = 32 << 10

// worker is an agent in its workspace. It is the agent's [agent.Host].
type worker struct {
	*task
	*workspace.Workspace

	agent interface {
		// Do works on an assignment until its turn ends. Said is its last text.
		Do(context.Context, run.Assignment) (report string, err error)
		Said() string
	}
	// saving is held for a checkpoint that subagents ask for.
	saving sync.Mutex
	// release lets go of what the worker holds.
	release []func()
}

// work has the agent carry out an assignment. The first call sets up its workspace, at the task's last checkpoint.
func (t *task) work(ctx context.Context, assignment run.Assignment) (run.Worked, error) {
	if !t.Spec.HasAgent() {
		return run.Worked{}, run.ErrorProvider.Because("%s", t.Spec.NoModel)
	}
	if t.worker == nil {
		t.worker = &worker{task: t}
		if err := t.worker.start(ctx); err != nil {
			t.dismissWorker()
			return run.Worked{}, err
		}
	}
	report, err := t.worker.agent.Do(ctx, assignment)
	if errors.Is(err, errAccepted) {
		err = nil
	}
	return run.Worked{Report: report}, err
}

func (t *task) dismissWorker() {
	if t.worker != nil {
		for _, release := range slices.Backward(t.worker.release) {
			release()
		}
	}
	t.worker = nil
}

func (w *worker) start(ctx context.Context) error {
	if err := w.takeLogin(ctx); err != nil {
		return err
	}
	guide, err := w.guide(ctx)
	if err == nil {
		err = w.restore(ctx)
	}
	spec, m := w.terms(), w.model(w.kind.Model)
	if err != nil {
		return err
	} else if spec.Agent.Name != "" {
		w.agent = w.outside(spec, guide)
		return nil
	}
	tools, err := w.tools(ctx)
	w.agent = agent.New(agent.Task{
		Name: w.name, System: agent.System(spec, w.role, guide), Prompt: w.briefing(), NeedsReport: !w.writes(), Owes: w.owes, Limits: spec.Limits, OwnTokens: w.kind.Tokens,
		Model: w.metered(m, w.caps()), Window: m.Window, MaxOutput: m.MaxOutput,
		Tools: tool.New(w.Workspace, w.Dir, m.ResultLimit(), tools), Host: w, Backoff: w.Backoff, SlowToSave: w.Crowded(),
	}, w.past(w.name))
	return err
}

// terms is the run's spec as it holds for the task.
func (t *task) terms() run.Spec {
	spec := t.Spec
	if !t.isMain() {
		spec.Limits.Steps, spec.Limits.Rounds = t.kind.Steps, 1
	}
	if !t.isMain() && !t.writes() {
		spec.Level, spec.Declared, spec.Sidecars = run.L1, run.L1, nil
	}
	if t.supervises {
		spec.Agent = run.Agent{} // Only the built-in one has the tool plan.
	}
	if !t.kind.Has(tool.SkillName) {
		spec.Skills = nil
	}
	return spec
}

// restore makes the workspace hold the last checkpoint and setup's output, so that no command of a lost step has left a trace.
// Tasks that write take turns in one workspace. Each that only reads has its own.
func (w *worker) restore(ctx context.Context) error {
	lease, err := w.workspaces(ctx)
	if err == nil && !w.writes() && !w.isMain() {
		if lease, err = lease.Another(); err == nil {
			w.release = append(w.release, lease.Release)
		}
	}
	if err != nil {
		return err
	}
	if w.Workspace = lease.Work; w.writes() {
		err = w.Restore(ctx, w.head())
	} else {
		w.Workspace = lease.Read
		w.Freeze()
		err = w.Reset(ctx, w.head())
	}
	if lease.Rest(w.Workspace); err != nil || len(w.terms().Sidecars) == 0 {
		return err
	}
	err = w.StartSidecars(ctx)
	if _, failed := errors.AsType[*workspace.SetupError](err); failed && w.head() != w.Spec.Base.Commit {
		return nil // The change may be what broke it, and the agent may mend that.
	}
	return err
}

// Others implements [agent.Host].
func (w *worker) Others() (used agent.Usage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, m := range w.history.tasks {
		if m != w.memory {
			used.Tokens, used.Clock = used.Tokens+m.used.Tokens, used.Clock+m.used.Clock
		}
	}
	return used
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
	if !w.writes() {
		if saved.Meddled = w.Meddled(); saved.Meddled || len(changed)+len(saved.Skipped) > 0 {
			err = run.ViolateReadOnly.Because("the workspace changed") // Inspection says how.
		}
		return saved, err
	}
	var notices []string
	const discarded = ". Unless you undo that before you end your turn, all your work is discarded."
	if _, files := w.forbidden(changed); len(files) > 0 {
		// This step may be the one that has put them back.
		differing, err := w.Workspaces.Store.Changed(ctx, w.base(), saved.Checkpoint)
		if err != nil {
			return saved, err
		}
		if _, files = w.forbidden(differing); len(files) > 0 {
			notices = append(notices, "You may not change "+text.List(files)+discarded)
		}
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
		err = w.keep(ctx, len(w.memory.heads)-1, c.Commit)
	} else if err == nil && c.Commit != w.head() {
		// Another task has made the change.
		c.Tree, err = w.Workspaces.Store.TreeID(ctx, c.Commit)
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
	return w.Workspaces.Store.Log(ctx, w.base(), w.Head())
}
