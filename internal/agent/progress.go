package agent

import (
	"pawl/internal/run"
	"pawl/internal/text"
)

// After this many steps in a row without progress, the model is warned, and then stopped.
const warnAfter, stuckAfter = 3, 6

// progress tells work from going round in circles, of whatever length.
// Progress is a tree, or a call with its result, not seen before.
type progress struct {
	// seen holds the last round in which each fingerprint was seen.
	seen map[string]int
	// idle counts the last steps that brought nothing new to their round. A new
	// round must look at things again, so only a whole round is held against earlier ones.
	idle int
	// gainedIn is the last round that brought anything new to the task.
	gainedIn int
}

// note takes account of one step.
func (p *progress) note(round int, fingerprints ...string) {
	if p.idle++; p.seen == nil {
		p.seen = map[string]int{}
	}
	for _, fingerprint := range fingerprints {
		last, known := p.seen[fingerprint]
		if !known {
			p.gainedIn = round
		}
		if last < round {
			p.idle = 0
		}
		p.seen[fingerprint] = round
	}
}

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
