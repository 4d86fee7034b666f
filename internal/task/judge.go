package task

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/journal"
	"pawl/internal/run"
)

// judge asks each eval about an iteration's result, in a call of its own. A recorded verdict is not paid for again.
func (t *task) judge(ctx context.Context, iteration int) (verdicts []run.Verdict, err error) {
	caps := t.env.Spec.Caps // The judges of the main task may spend the part that is reserved for them.
	if t.kind != mainTask {
		caps = t.caps()
	}
	var input run.JudgeInput
	for _, eval := range t.profile.Evals {
		if slices.ContainsFunc(t.state().Verdicts(iteration), func(v run.Verdict) bool { return v.Name == eval.Name }) {
			continue
		}
		if input.Task == "" {
			if _, err := t.env.Journal.Record(ctx, t.key(iteration), run.StageStarted{Stage: run.StageJudge}); err != nil {
				return nil, err
			}
			if input, err = t.judgeInput(ctx, iteration); err != nil {
				return nil, err
			}
		}
		judged, err := t.env.Models.Judge(eval, caps).Evaluate(ctx, eval, input)
		// An advisory eval never stops a run, even if its judge cannot be asked.
		ended := run.EndOf(err)
		if eval.Advisory && ctx.Err() == nil && (ended.Ending == run.ErrorProvider || ended.Ending == run.HaltBudget) {
			judged.Reason, err = ended.Detail, nil
		}
		if err != nil {
			return nil, err
		}
		if _, err := t.env.Journal.Record(ctx, t.key(iteration), judged); err != nil {
			return nil, err
		}
	}
	return t.state().Verdicts(iteration), nil
}

// saveOverruled keeps the result of an iteration as a case that should pass, for each judge that said no to it.
func saveOverruled(ctx context.Context, t *task, iteration int) error {
	input, err := t.judgeInput(ctx, iteration)
	if err != nil {
		return err
	}
	for _, verdict := range t.state().Verdicts(iteration) {
		if !verdict.Blocks() || verdict.Missing {
			continue
		}
		if err := t.env.SaveCase(ctx, verdict.Question, input); err != nil {
			return err
		}
	}
	return nil
}

// judgeInput returns everything that the user has said and everything that has changed, so a follow-up is judged
// together with the work before it. The judge sees the agent's report only if there is no change to look at.
func (t *task) judgeInput(ctx context.Context, iteration int) (run.JudgeInput, error) {
	rec := t.env.Journal
	asked, from := t.prompt, t.state().Opened.Base
	if t.kind == mainTask {
		from = cmp.Or(t.env.Spec.Base.Fork, rec.Summary().Base)
	}
	if t.kind != subagentTask { // A subagent's task comes from its parent alone.
		asked += run.UserMessages(rec.Events(), t.kind == mainTask)
	}
	input := run.JudgeInput{Task: rec.RedactText(asked)}
	if t.writes() {
		diff, err := t.env.Checkouts.Store().Compare(from, t.head()).Text(ctx)
		if err != nil {
			return input, err
		}
		input.Diff = rec.RedactText(diff)
	}
	if input.Diff == "" {
		work, _ := journal.Result[run.WorkFinished](t.state(), iteration)
		input.Report = work.Report
	}
	return input, nil
}
