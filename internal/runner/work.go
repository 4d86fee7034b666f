package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/agent"
	"pawl/internal/git"
	"pawl/internal/meter"
	"pawl/internal/text"
	"pawl/internal/tool"
	"pawl/internal/workspace"
)

const maxGuide = 32 << 10

// errChanged stops a read-only agent at its first change. Inspection says what that was.
var errChanged = errors.New("the workspace changed")

// worker is an agent in its workspace. It is the agent's [agent.Host].
type worker struct {
	*execution
	*workspace.Workspace

	agent *agent.Agent
	// skipped are the changed files that the last checkpoint left out.
	skipped []string
}

func (e *execution) newWorker(ctx context.Context, prompt string) (*worker, error) {
	w := &worker{execution: e, Workspace: e.lease.Work}
	writes, prepare := e.Spec.Level.Writes(), e.lease.Work.Prepare
	if !writes {
		w.Workspace, prepare = e.lease.Read, e.lease.Read.Reset
		w.Freeze()
	}
	if err := prepare(ctx, e.Spec.Base.Commit); err != nil {
		return nil, err
	}
	guide, err := e.guide(ctx)
	m := e.Model
	m.Endpoint.Transport = &meter.Meter{
		Journal: e.journal, Caps: e.Spec.Caps,
		Dialect: m.Dialect, Model: m.Endpoint.Model, Price: m.Price, Window: m.Window,
		Timeout: m.Timeout, IdleTimeout: m.IdleTimeout,
		// The calls that it waits for may be those of a process that has died.
		HeldUp: e.Reap,
		Next:   m.Endpoint.Transport,
	}
	w.agent = agent.New(agent.Task{
		Name: mainTask, System: agent.System(e.Spec, guide), Prompt: prompt, NeedsReport: !writes, Limits: e.Spec.Limits,
		Model: m.Connect(m.Endpoint), Window: m.Window, MaxOutput: m.MaxOutput,
		Tools: tool.New(w.Workspace, w.Dir, writes, m.ResultLimit()), Secrets: w.Secrets(), Host: w, Backoff: e.Backoff,
	})
	return w, err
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
func (w *worker) Checkpoint(ctx context.Context, label string) (agent.Checkpoint, error) {
	known := w.skipped
	saved, err := w.save(ctx, label)
	var notices []string
	switch {
	case err != nil, ctx.Err() != nil:
	case !w.Spec.Level.Writes():
		if len(saved.Changed)+len(saved.Skipped) > 0 || w.Meddled() {
			err = errChanged
		}
	default:
		if _, files := w.forbidden(saved.Changed); len(files) > 0 {
			notices = append(notices, "You may not change "+text.List(files)+". If that differs from the original when you end your turn, all your work is discarded.")
		}
		if !slices.Equal(known, saved.Skipped) && len(saved.Skipped) > 0 {
			notices = append(notices, "Not saved, so the gates will not see it: "+text.List(saved.Skipped)+".")
		}
		var notice string
		if notice, err = w.refresh(ctx, saved.Changed); notice != "" {
			notices = append(notices, notice)
			saved, err = w.save(ctx, "setup")
		}
	}
	checkpoint := agent.Checkpoint{Tree: saved.Tree, Notice: strings.Join(notices, "\n")}
	if w.Head() != w.Spec.Base.Commit {
		checkpoint.Commit = w.Head()
	}
	return checkpoint, err
}

// save commits the workspace, even if the run is being interrupted.
func (w *worker) save(ctx context.Context, label string) (git.Checkpoint, error) {
	ctx = context.WithoutCancel(ctx)
	// In a read-only run, a file that git ignores is a change like any other.
	saved, err := w.Workspace.Checkpoint(ctx, w.Secrets().Redact(label), !w.Spec.Level.Writes())
	if w.skipped = saved.Skipped; err != nil || len(saved.Changed) == 0 {
		return saved, err
	}
	return saved, w.Workspaces.Store.Keep(ctx, w.state.ID, saved.Commit)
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
