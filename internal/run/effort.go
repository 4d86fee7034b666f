package run

// Effort is how hard a model thinks before it answers.
type Effort string

// The levels of effort.
const (
	EffortLow    Effort = "low"
	EffortMedium Effort = "medium"
	EffortHigh   Effort = "high"
	EffortMax    Effort = "max"
)

// DefaultEffort applies where the user chooses none. The vendors recommend it for coding.
const DefaultEffort = EffortHigh

// Efforts lists the levels from the lowest to the highest.
func Efforts() []Effort { return []Effort{EffortLow, EffortMedium, EffortHigh, EffortMax} }
