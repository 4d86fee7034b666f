package runner

import (
	"context"
	"slices"

	"pawl/internal/agent"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
)

// judge has each eval answered about an attempt's result, apart from the others. A verdict that is recorded is not paid for again.
// What the worker says of a change is no part of the evidence.
func (e *execution) judge(ctx context.Context, key run.Key, task string) (verdicts []run.Verdict, err error) {
	var evidence run.Evidence
	for _, eval := range e.Spec.Evals {
		if slices.ContainsFunc(e.memory.verdicts[key.Attempt], func(v run.Verdict) bool { return v.Name == eval.Name }) {
			continue
		}
		if evidence.Task == "" {
			if evidence, err = e.evidence(ctx, key, task); err != nil {
				return nil, err
			}
		}
		judged, err := e.judgeFor(eval).Ask(ctx, eval, evidence)
		// An advisory eval stops nothing, not even by failing.
		if ended := endingOf(err); eval.Advisory && ctx.Err() == nil && (ended.Ending == run.ErrorProvider || ended.Ending == run.HaltBudget) {
			judged.Reason, err = ended.Detail, nil
		}
		if err == nil {
			_, err = e.Record(ctx, key, judged)
		}
		if err != nil {
			return nil, err
		}
	}
	return e.memory.verdicts[key.Attempt], nil
}

// evidence is all that was asked for, and all that has changed for it: a follow-up is judged with what it follows.
func (e *execution) evidence(ctx context.Context, key run.Key, task string) (run.Evidence, error) {
	evidence := run.Evidence{Task: e.Secrets.Redact(task + run.FollowUps(e.memory.events))}
	_, err := e.Record(ctx, key, run.Began{Stage: run.StageJudge})
	if err != nil || !e.Spec.Level.Writes() {
		worked, _ := recall[run.Worked](&e.memory, key.Attempt)
		evidence.Report = worked.Report
		return evidence, err
	}
	diff, err := e.Workspaces.Store.ReadableDiff(ctx, e.state.Base, e.head())
	evidence.Diff = e.Secrets.Redact(diff)
	return evidence, err
}

func (e *execution) judgeFor(eval run.Eval) agent.Judge {
	m := e.Judges[eval.Model]
	return agent.Judge{Model: e.metered(m, e.Spec.Caps), Window: m.Window, MaxOutput: m.MaxOutput, Backoff: e.Backoff}
}

// metered returns a client whose every call is reserved against some caps.
func (e *execution) metered(m Model, caps []run.Cap) model.Client {
	m.Endpoint.Transport = &meter.Meter{
		Journal: e.journal, Caps: caps,
		Dialect: m.Dialect, Model: m.Endpoint.Model, Price: m.Price, Window: m.Window,
		Timeout: m.Timeout, IdleTimeout: m.IdleTimeout,
		// The calls that it waits for may be those of a process that has died.
		HeldUp: e.Reap,
		Next:   m.Endpoint.Transport,
	}
	return flagged{m.Connect(m.Endpoint), &e.calling}
}

// workersCaps are the run's, less the judges' part: the worst case of judging a change of usual size twice, and at most half of the run's cap.
func (e *execution) workersCaps() []run.Cap {
	const usualInput, tries = 24_000, 2
	var part run.Money
	for _, eval := range e.Spec.Evals {
		part += tries * e.Judges[eval.Model].Price.Worst(usualInput, agent.VerdictTokens)
	}
	caps := slices.Clone(e.Spec.Caps)
	for i := range caps {
		caps[i].Kept = min(part, e.Spec.RunCap()/2, caps[i].Amount/2)
	}
	return caps
}
