package attempt

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/task"
	"pawl/internal/text"
)

// candidate is the evidence about a closed attempt.
type candidate struct {
	number, rung int
	ended        run.Ended
	commit       run.Commit
	// proof is empty if there is none.
	proof        run.ProofVerdict
	evals        []run.Verdict
	changedTests []string
}

func newCandidate(a *attempt) *candidate {
	summary, state := a.journal.Summary(), a.state()
	c := &candidate{
		number:       a.number,
		rung:         state.Opened.Rung,
		ended:        state.Closed.Ended,
		commit:       task.ResultOf(a.journal).LastCheckpoint,
		evals:        summary.Evals,
		changedTests: summary.ChangedTests,
	}
	if summary.Proof != nil {
		c.proof = summary.Proof.Verdict
	}
	return c
}

// standing orders the endings of attempts, from the best to the worst.
type standing int

const (
	// standingViolation comes first, because a violation ends the run whatever the other attempts have achieved.
	standingViolation standing = iota
	standingDone
	standingAwaitsReview
	standingJudgeObjects
	standingFailed
	// standingDropped is that of an attempt that was closed before it had a result.
	standingDropped
)

func (c *candidate) standing() standing {
	switch ended := c.ended; {
	case ended.Outcome == run.Violation:
		return standingViolation
	case ended.Outcome == run.Done:
		return standingDone
	case ended.AwaitsReview():
		return standingAwaitsReview
	case ended.Ending == run.FailEval:
		return standingJudgeObjects
	case ended.Outcome == run.Failed, ended.Outcome == run.Halted, ended.QuestionKind == run.QuestionTasks:
		return standingFailed
	default:
		return standingDropped
	}
}

// passedGates reports whether the attempt's change passes the gates with its own tests.
func (c *candidate) passedGates() bool {
	return standingDone <= c.standing() && c.standing() <= standingJudgeObjects
}

// measures gathers the evidence that takes time.
type measures interface {
	// failedOthers counts the other attempts whose new tests a change fails.
	failedOthers(context.Context, *candidate) (int, error)
	// changedLines counts the lines that a change adds and removes.
	changedLines(context.Context, *candidate) (int, error)
}

// criterion is one kind of evidence. A lower score is better.
type criterion struct {
	score func(context.Context, *candidate) (int, error)
	// describe says what sets the best candidate apart from some others.
	describe func(best *candidate, others string) string
}

// choose returns the best candidate, and the reason for the choice. Each criterion is applied only to the candidates
// that the earlier ones could not tell apart.
func choose(ctx context.Context, all []*candidate, m measures) (best *candidate, why string, err error) {
	left, _ := keepLowest(ctx, all, known(func(c *candidate) int { return int(c.standing()) })) // It cannot fail.
	switch standing := left[0].standing(); {
	case standing == standingViolation:
		return left[0], "a violation in any attempt ends the run", nil
	case !left[0].passedGates():
		last := slices.MaxFunc(left, func(a, b *candidate) int { return a.rung - b.rung })
		return last, "no attempt has passed the gates", nil
	case len(all) == 1:
		return left[0], "no other model was needed", nil
	case len(left) == 1 && standing == standingDone:
		return left[0], "no other attempt has passed every check", nil
	case len(left) == 1:
		return left[0], "it is the closest to passing every check", nil
	}
	for _, next := range criteria(m) {
		before := left
		if left, err = keepLowest(ctx, before, next.score); err != nil {
			return nil, "", err
		}
		if len(left) == 1 {
			return left[0], next.describe(left[0], describeOthers(before, left[0])), nil
		}
	}
	return left[0], "the evidence is the same for " + describeOthers(left, left[0]) + ", and it is the first", nil
}

func criteria(m measures) []criterion {
	says := func(format string) func(*candidate, string) string {
		return func(_ *candidate, others string) string { return fmt.Sprintf(format, others) }
	}
	return []criterion{
		{known(proofScore), func(best *candidate, others string) string {
			return fmt.Sprintf("it is %s, which is more than the proof shows for %s", best.proof, others)
		}},
		{m.failedOthers, says("it does better than %s against the tests that the other attempts wrote")},
		{known(evalScore), says("more evals say yes to it than to %s")},
		{m.changedLines, says("its diff is smaller than that of %s, and the other evidence is the same")},
	}
}

func known(score func(*candidate) int) func(context.Context, *candidate) (int, error) {
	return func(_ context.Context, c *candidate) (int, error) { return score(c), nil }
}

// proofScore puts a change that touches no source beside an unproven one, because nothing shows that it does the task.
func proofScore(c *candidate) int {
	switch c.proof {
	case run.Proven:
		return 0
	case run.Covered:
		return 1
	default:
		return 2
	}
}

func evalScore(c *candidate) (score int) {
	for _, verdict := range c.evals {
		if verdict.Passed {
			score--
		}
	}
	return score
}

// keepLowest returns the candidates that have the lowest score.
func keepLowest(
	ctx context.Context, candidates []*candidate, score func(context.Context, *candidate) (int, error),
) (kept []*candidate, err error) {
	var lowest int
	for _, c := range candidates {
		switch n, err := score(ctx, c); {
		case err != nil:
			return nil, err
		case kept == nil || n < lowest:
			kept, lowest = []*candidate{c}, n
		case n == lowest:
			kept = append(kept, c)
		}
	}
	return kept, nil
}

func describeOthers(candidates []*candidate, except *candidate) string {
	var numbers []string
	for _, c := range candidates {
		if c != except {
			numbers = append(numbers, fmt.Sprint(c.number))
		}
	}
	if len(numbers) == 1 {
		return "attempt " + numbers[0]
	}
	return "attempts " + text.List(numbers)
}
