package model

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/run"
)

// Traits describe which options a model accepts. The zero value stands for a model that Pawl does not know.
type Traits struct {
	// Known means that the other fields come from the price table.
	Known bool
	// Efforts are the values that the model accepts for its effort. Some models accept none.
	Efforts []string
	// AdaptiveThinking means that the model is a version of Claude that decides for itself how long to think.
	AdaptiveThinking bool
}

// effortScale holds the effort values of all vendors, from the lowest to the highest.
var effortScale = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Effort returns the value to send for a level of effort, or "" to send none. A known model gets the nearest value
// that it accepts. An unknown model may reject the field, so it gets a value only if the user chose the level.
func (t Traits) Effort(level run.Effort, chosen bool) string {
	if !t.Known && chosen {
		return string(level)
	}
	if level == "" || len(t.Efforts) == 0 {
		return ""
	}
	wanted := slices.Index(effortScale, string(level))
	return slices.MinFunc(t.Efforts, func(a, b string) int {
		i, j := slices.Index(effortScale, a), slices.Index(effortScale, b)
		// Of two values that are equally near, the higher wins.
		return cmp.Or(cmp.Compare(max(i-wanted, wanted-i), max(j-wanted, wanted-j)), cmp.Compare(j, i))
	})
}

// ThinkingLevel is [Traits.Effort] for Gemini's API.
func (t Traits) ThinkingLevel(level run.Effort, chosen bool) string {
	effort := t.Effort(level, chosen)
	if effort == string(run.EffortMax) {
		effort = string(run.EffortHigh) // No Gemini model accepts "max", and every one that has levels accepts "high".
	}
	return strings.ToUpper(effort)
}

// ChatEffort is [Traits.Effort] for Chat Completions. For several models, OpenAI rejects a request over that API that
// has both tools and an effort, so OpenAI gets no default effort.
func (e Endpoint) ChatEffort(level run.Effort, chosen bool) string {
	if e.Vendor && !chosen {
		return ""
	}
	return e.Effort(level, chosen)
}

// ForcesCall reports whether a request should force a tool call. Claude rejects a forced call while it thinks.
func (t Traits) ForcesCall(req Request) bool { return req.MustCall && !t.AdaptiveThinking }
