package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"pawl/internal/agent"
	"pawl/internal/run"
	"pawl/internal/tool"
	"pawl/internal/workspace"
)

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
	if err != nil && !errors.Is(err, errAccepted) {
		return t.keepCutShort(ctx, err)
	}
	return run.Worked{Report: report}, nil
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
	spec, m := w.terms(), w.model(w.kind.Model)
	guides, err := w.guides(ctx, m)
	if err == nil {
		err = w.restore(ctx)
	}
	if err != nil {
		return err
	}
	system := agent.System(spec, agent.Setting{Role: w.role, Guides: guides, Dir: w.Dir, Now: time.Now()})
	if spec.Agent.Name != "" {
		w.agent = w.outside(spec, system)
		return nil
	}
	tools, err := w.tools(ctx)
	set := tool.New(w.Workspace, w.Dir, m.ResultLimit(), tools)
	w.release = append(w.release, set.Close)
	w.agent = agent.New(agent.Task{
		Name: w.name, System: system, Prompt: w.briefing(), Owes: w.owes, Limits: spec.Limits, OwnTokens: w.kind.Tokens,
		Model: w.metered(m, w.caps()), Window: m.Window, MaxOutput: m.MaxOutput, Effort: spec.Effort,
		Tools: set, Host: w, Retry: w.retryPolicy(m), MayOverlap: func() bool { return w.Crowded() && !w.ManifestTouched() },
	}, w.past(w.name))
	return err
}

// terms is the run's spec as it holds for the task.
func (t *task) terms() run.Spec {
	spec := t.Spec
	spec.Effort = cmp.Or(t.kind.Effort, spec.Effort)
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
