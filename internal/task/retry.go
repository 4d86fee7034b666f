package task

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// maxRoundsWithoutProgress is how many rounds in a row may bring only files that were tried before.
	maxRoundsWithoutProgress = 2
	// maxSameFailure is how many rounds may fail in the same way.
	maxSameFailure = 3
)

// nextAssignment returns the assignment that follows a rejected result, or the error that ends the task.
func nextAssignment(
	strategy run.Strategy, state journal.TaskState, last run.Assignment, verified run.Verified,
) (run.Assignment, error) {
	failed := verified.FailedGates()
	saidNo := func(v run.Verdict) bool { return v.Blocks() && !v.Missing }
	inRounds := strategy == run.Ralph && (last.Kind == run.AssignWork || last.Kind == run.AssignRound)
	switch {
	case failed == nil && !verified.Proof.Blocks() && !slices.ContainsFunc(verified.Evals, saidNo):
		// A judge gave no verdict, so the agent has nothing to fix.
		return last, evalFailure(verified.Evals, "")
	case inRounds && !keptTestEdits(state, last.Iteration) && !stayedUnproven(state, last.Iteration):
		return nextRound(state, last.Iteration, verified)
	case last.Kind == run.AssignWork:
		return repair(last.Iteration+1, verified), nil
	case failed == nil:
		return last, rejection(verified, "after the repair, ")
	case failed[0].BaseTests:
		return last, run.WaitTestsChanged.Errorf("the change passes only with its own edits to %s, so it needs approval",
			editedTests(verified))
	case state.Intervention.Action == run.AllowRed:
		return last, run.FailGate.Errorf("still failing with allow_red: %s%s", gateNames(failed), notices(failed))
	case last.Kind == run.AssignNothing:
		return last, run.FailGate.Errorf("still failing with your fix: %s", gateNames(failed))
	default:
		return last, run.FailGate.Errorf("still failing after the repair: %s", gateNames(failed))
	}
}

// repair returns the one repair that a rejected result gets.
func repair(iteration int, verified run.Verified) run.Assignment {
	prompt := failurePrompt(verified, "This is your one repair. ")
	return run.Assignment{Iteration: iteration, Kind: run.AssignRepair, Text: prompt}
}

// nextRound applies the ralph strategy, which starts a fresh context for as long as the rounds make progress.
func nextRound(state journal.TaskState, last int, verified run.Verified) (run.Assignment, error) {
	var (
		notes, trees          []string
		withoutProgress, same int
	)
	for n := state.InterventionAfter + 1; n <= last; n++ {
		work, _ := journal.Result[run.WorkFinished](state, n)
		earlier, _ := journal.Result[run.Verified](state, n)
		earlier.Proof, _ = journal.Result[run.Proved](state, n)
		earlier.Evals = state.Verdicts(n)
		// The notes come from the journal and not from a file, so the agent can neither lose nor deliver them.
		failed := cmp.Or(gateNames(earlier.FailedGates()), "an eval")
		if earlier.Proof.Blocks() {
			failed = "the proof"
		}
		report := text.TruncateMiddle(work.Report, 1500)
		notes = append(notes, fmt.Sprintf("Try %d, after which these failed: %s\n%s", n, failed, report))
		if n <= state.ResumedAfter {
			continue
		}
		withoutProgress++
		if earlier.Tree != "" && !slices.Contains(trees, earlier.Tree) {
			withoutProgress, trees = 0, append(trees, earlier.Tree)
		}
		if failureDigest(earlier) == failureDigest(verified) {
			same++
		}
	}
	switch {
	case withoutProgress >= maxRoundsWithoutProgress:
		return run.Assignment{}, run.HaltStuck.Errorf("%d rounds in a row produced no new change", withoutProgress)
	case same >= maxSameFailure:
		return run.Assignment{}, run.HaltStuck.Errorf("the gates have failed in the same way %d times", same)
	}
	return run.Assignment{
		Iteration: last + 1,
		Kind:      run.AssignRound,
		Text:      failurePrompt(verified, ""),
		Note:      strings.Join(notes, "\n\n"),
	}, nil
}

// keptTestEdits reports whether an iteration and the one before it both passed only with the agent's own tests.
// The agent has then been asked about its edits and has kept them, so further rounds would decide nothing.
func keptTestEdits(state journal.TaskState, iteration int) bool {
	needsEdits := func(n int) bool {
		verified, _ := journal.Result[run.Verified](state, n)
		return len(verified.Gates) > 0 && verified.Gates[0].BaseTests
	}
	return needsEdits(iteration) && needsEdits(iteration-1)
}

// stayedUnproven is like keptTestEdits, for a proof that the run requires.
func stayedUnproven(state journal.TaskState, iteration int) bool {
	last, _ := journal.Result[run.Proved](state, iteration)
	before, _ := journal.Result[run.Proved](state, iteration-1)
	return last.Blocks() && before.Blocks()
}

// failureDigest is the same for results that failed in the same way.
func failureDigest(verified run.Verified) string {
	var parts []string
	for _, gate := range verified.FailedGates() {
		parts = append(parts, gate.Name, text.WithoutTimings(gate.Output))
	}
	for _, verdict := range verified.Evals {
		parts = append(parts, fmt.Sprint(verdict.Blocks()))
	}
	return text.Digest(parts...)
}

// evalFailure returns the error that ends a task because of its verdicts, or nil if none of them blocks it.
func evalFailure(verdicts []run.Verdict, when string) error {
	if lines := objections(verdicts); lines != nil {
		return run.FailEval.Errorf("%sa judge did not answer yes:\n%s", when, strings.Join(lines, "\n"))
	}
	return nil
}
