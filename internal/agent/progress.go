package agent

import (
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// warnAfter is the number of steps in a row without progress after which the model is warned.
	warnAfter = 3
	// stuckAfter is the number of steps in a row without progress after which the run halts.
	stuckAfter = 6
)

// progress detects an agent that repeats itself, in a cycle of any length.
// A step makes progress if it produces a new git tree, or a new combination of a tool call and its result.
type progress struct {
	// seen holds the last round in which each fingerprint was seen.
	seen map[string]int
	// idleSteps counts the latest steps in a row that produced nothing new to their round. A new round has to read the
	// same files again, so only a round as a whole is compared with earlier rounds.
	idleSteps int
	// lastProductiveRound is the last round that produced anything new to the task.
	lastProductiveRound int
}

// addStep counts a step that produced the given fingerprints.
func (p *progress) addStep(round int, fingerprints ...string) {
	if p.seen == nil {
		p.seen = map[string]int{}
	}
	p.idleSteps++
	for _, fingerprint := range fingerprints {
		last, known := p.seen[fingerprint]
		if !known {
			p.lastProductiveRound = round
		}
		if last < round {
			p.idleSteps = 0
		}
		p.seen[fingerprint] = round
	}
}

// fingerprints identifies what a step produced: its tree, if that changed, and each call with its result.
func fingerprints(tree string, calls []run.ToolCall, results []run.ToolResult) []string {
	var all []string
	if tree != "" {
		all = append(all, tree)
	}
	for i, call := range calls {
		all = append(all, text.Digest(call.Name, string(call.Input), text.WithoutTimings(results[i].Output)))
	}
	return all
}
