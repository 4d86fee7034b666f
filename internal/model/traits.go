package model

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/run"
)

// Traits say which options a model takes. The zero value is a model that Pawl does not know.
type Traits struct {
	// Known means that the other fields come from the price table.
	Known bool
	// Efforts are the values that the model takes for its effort. Some models take none.
	Efforts []string
	// AdaptiveThinking means that the model is a Claude that decides for itself how long to think.
	AdaptiveThinking bool
}

// effortScale has every vendor's values, from the lowest to the highest.
var effortScale = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Effort returns the value to send for a level of effort, or "" to send none. A known model gets the nearest value
// that it takes. An unknown model may refuse the field, so it gets a value only if the user chose the level.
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
		effort = string(run.EffortHigh) // No model has "max", and all that have levels have this one.
	}
	return strings.ToUpper(effort)
}

// ChatEffort is [Traits.Effort] for Chat Completions. Over that API, OpenAI
// refuses tools together with an effort for several models, so it gets no default.
func (e Endpoint) ChatEffort(level run.Effort, chosen bool) string {
	if e.Vendor && !chosen {
		return ""
	}
	return e.Effort(level, chosen)
}

// Forces reports whether a request should force a tool call. Claude refuses a forced call while it thinks.
func (t Traits) Forces(req Request) bool { return req.MustCall && !t.AdaptiveThinking }
