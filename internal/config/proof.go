package config

import (
	"time"

	"pawl/internal/run"
)

// ParseProofMode parses the value of `proof`.
func ParseProofMode(s string) (run.ProofMode, error) { return parseEnum(s, run.ProofModes()...) }

// ParseProofVerdict parses a verdict on a change to source.
func ParseProofVerdict(s string) (run.ProofVerdict, error) {
	return parseEnum(s, run.Unproven, run.Covered, run.Proven)
}

func proofKey(mode *run.ProofMode, byDefault string) key {
	return key{
		name:  "proof",
		value: one(mode, enum(run.ProofModes()...)),
		about: "What follows from the proof of a change. `report` shows the verdict. `require` gives an unproven " +
			"change the repair, and then waits for your approval. `off` gathers no proof.",
		byDefault: byDefault,
	}
}

func proofTimeKey(limit *time.Duration, byDefault string) key {
	return key{
		name:      "proof_time",
		value:     one(limit, durationType),
		about:     "How long the proof of a change may take.",
		byDefault: byDefault,
		example:   "5m",
	}
}
