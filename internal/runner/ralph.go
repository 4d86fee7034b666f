package runner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// The ralph strategy is stuck after this many rounds in a row with no new tree, or this many with the same failure.
const maxIdleRounds, maxSameFailure = 2, 3

// nextRalphRound begins a fresh context from the goal, the progress note, the log and the last failure.
func (t *task) nextRalphRound(attempt int, verified run.Verified) (run.Assignment, error) {
	var (
		note, trees []string
		idle, same  int
	)
	for n := t.memory.personAt + 1; n <= attempt; n++ {
		worked, _ := recall[run.Worked](t.memory, n)
		earlier, _ := recall[run.Verified](t.memory, n)
		earlier.Evals = t.memory.verdicts[n]
		// The note is the runner's, and is in no file: the agent can neither lose it nor deliver it.
		note = append(note, fmt.Sprintf("Try %d, after which these failed: %s\n%s", n, cmp.Or(names(failing(earlier)), "an eval"), text.Clip(worked.Report, 1500)))
		if n <= t.memory.pardoned {
			continue
		}
		if idle++; earlier.Tree != "" && !slices.Contains(trees, earlier.Tree) {
			idle, trees = 0, append(trees, earlier.Tree)
		}
		if failure(earlier) == failure(verified) {
			same++
		}
	}
	switch {
	case idle >= maxIdleRounds:
		return run.Assignment{}, run.HaltStuck.Because("%d rounds in a row brought no change that had not been tried", idle)
	case same >= maxSameFailure:
		return run.Assignment{}, run.HaltStuck.Because("the gates have failed in the same way %d times", same)
	}
	return run.Assignment{Attempt: attempt + 1, Kind: run.AssignRound, Text: complaint(verified, ""), Note: strings.Join(note, "\n\n")}, nil
}

// keptItsTests reports whether an attempt, like the one before it, passed only with its own tests.
// The agent has then been asked and has kept its edits, and more rounds would not decide that.
func (t *task) keptItsTests(attempt int) bool {
	needsItsTests := func(n int) bool {
		verified, _ := recall[run.Verified](t.memory, n)
		return len(verified.Gates) > 0 && verified.Gates[0].BaseTests
	}
	return needsItsTests(attempt) && needsItsTests(attempt-1)
}

// failure identifies the way in which gates failed.
func failure(v run.Verified) string {
	var parts []string
	for _, gate := range failing(v) {
		parts = append(parts, gate.Name, text.WithoutTimings(gate.Output))
	}
	for _, verdict := range v.Evals {
		parts = append(parts, fmt.Sprint(verdict.Blocks()))
	}
	return text.Digest(parts...)
}
