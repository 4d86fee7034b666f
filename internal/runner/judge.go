package runner

import (
	"context"
	"slices"

	"pawl/internal/agent"
	"pawl/internal/run"
)

// judge has each eval answered about an attempt's result, apart from the others. A verdict that is recorded is not paid for again.
// What the worker says of a change is no part of the evidence.
func (t *task) judge(ctx context.Context, attempt int) (verdicts []run.Verdict, err error) {
	var evidence run.Evidence
	for _, eval := range t.kind.Evals {
		if slices.ContainsFunc(t.memory.verdicts[attempt], func(v run.Verdict) bool { return v.Name == eval.Name }) {
			continue
		}
		if evidence.Task == "" {
			if evidence, err = t.evidence(ctx, attempt); err != nil {
				return nil, err
			}
		}
		judged, err := t.judgeFor(eval).Ask(ctx, eval, evidence)
		// An advisory eval stops nothing, not even by failing.
		if ended := endingOf(err); eval.Advisory && ctx.Err() == nil && (ended.Ending == run.ErrorProvider || ended.Ending == run.HaltBudget) {
			judged.Reason, err = ended.Detail, nil
		}
		if err == nil {
			_, err = t.Record(ctx, t.key(attempt), judged)
		}
		if err != nil {
			return nil, err
		}
	}
	return t.memory.verdicts[attempt], nil
}

// evidence is all that was asked for, and all that has changed for it: a follow-up is judged with what it follows.
func (t *task) evidence(ctx context.Context, attempt int) (evidence run.Evidence, err error) {
	asked, from := t.prompt, t.memory.opened.Base
	if t.isMain() {
		asked, from = asked+run.FollowUps(t.history.events), t.state.Base
	}
	evidence.Task = t.Secrets.Redact(asked)
	if _, err = t.Record(ctx, t.key(attempt), run.Began{Stage: run.StageJudge}); err == nil && t.writes() {
		evidence.Diff, err = t.Workspaces.Store.ReadableDiff(ctx, from, t.head())
		evidence.Diff = t.Secrets.Redact(evidence.Diff)
	}
	if evidence.Diff == "" {
		worked, _ := recall[run.Worked](t.memory, attempt)
		evidence.Report = worked.Report
	}
	return evidence, err
}

func (t *task) judgeFor(eval run.Eval) agent.Judge {
	m, caps := t.model(eval.Model), t.Spec.Caps
	if !t.isMain() {
		caps = t.caps()
	}
	return agent.Judge{Model: t.metered(m, caps), Window: m.Window, MaxOutput: m.MaxOutput, Retry: t.retryPolicy(m), Note: t.note}
}
