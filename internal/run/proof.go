package run

import "strings"

// ProofMode says what follows from the proof of a change.
type ProofMode string

// The modes.
const (
	// ProofReport only reports the verdict.
	ProofReport ProofMode = "report"
	// ProofRequire does not deliver an unproven change unless the user approves it.
	ProofRequire ProofMode = "require"
	// ProofOff gathers no proof.
	ProofOff ProofMode = "off"
)

// ProofModes lists all modes.
func ProofModes() []ProofMode { return []ProofMode{ProofReport, ProofRequire, ProofOff} }

// ProofVerdict says what the checks show about a change in particular.
type ProofVerdict string

// The verdicts.
const (
	// Proven means that something fails without the change, and that the gates notice faults in it.
	Proven ProofVerdict = "proven"
	// Covered means that nothing fails without the change, but that the gates notice most faults in it.
	Covered ProofVerdict = "covered"
	// Unproven means that neither is so.
	Unproven ProofVerdict = "unproven"
	// NotNeeded means that no source has changed.
	NotNeeded ProofVerdict = "not-needed"
)

// ProofVerdicts lists all verdicts. Those on a change to source come first, from the strongest to the weakest.
func ProofVerdicts() []ProofVerdict { return []ProofVerdict{Proven, Covered, Unproven, NotNeeded} }

// Meets reports whether the verdict is at least as strong as another. A change that needs no proof meets any.
func (v ProofVerdict) Meets(least ProofVerdict) bool {
	return v == least || v == NotNeeded || v == Proven || v == Covered && least == Unproven
}

// Proof is the evidence about one change. No list that is always in its JSON is nil.
type Proof struct {
	Verdict ProofVerdict `json:"verdict"`
	// Detail gives the reason for the verdict in one sentence, which has no text from the repository.
	Detail string `json:"detail"`
	// FailedBefore names the tests that fail without the change to the source and pass with it, or the gate where its
	// tests are not known one by one.
	FailedBefore []string `json:"failed_before"`
	// PassedBefore names in the same way the new and changed tests that pass without the change too.
	PassedBefore []string `json:"passed_before"`
	// FlakyBefore names in the same way the tests that fail without the change only some of the time.
	FlakyBefore []string `json:"flaky_before,omitempty"`
	// Failures explains the first few of FailedBefore.
	Failures []ProofFailure `json:"failures,omitempty"`
	Faults   ProofFaults    `json:"faults"`
	// Notes say what was not tried.
	Notes []string `json:"notes,omitempty"`
	// Seconds is the time that the proof took, and GateSeconds is the time that the gates take on the change.
	Seconds     float64 `json:"seconds"`
	GateSeconds float64 `json:"gate_seconds"`
}

// ProofFailure is the failure of a test or a gate without the change to the source.
type ProofFailure struct {
	Name    string `json:"name"`
	Message string `json:"message"`
	// MissingName means that the test does not compile or import, which says nothing about how the code behaved.
	MissingName bool `json:"missing_name,omitempty"`
}

// ProofFaults counts the faults in the changed lines.
type ProofFaults struct {
	// Seeded counts the faults that were either noticed or survived.
	Seeded    int        `json:"seeded"`
	Noticed   int        `json:"noticed"`
	Survivors []Survivor `json:"survivors"`
	// Discarded counts the faults that only broke the build or removed a name.
	Discarded int `json:"discarded,omitempty"`
	// NotTried counts the faults for which there was no time.
	NotTried int `json:"not_tried,omitempty"`
}

// Survivor is a seeded fault that no gate has noticed.
type Survivor struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Change string `json:"change"`
}

// IsAboutSource reports whether there is a proof, of a change to source. The proof may be nil.
func (p *Proof) IsAboutSource() bool { return p != nil && p.Verdict != NotNeeded }

// Label returns the verdict as the start of a sentence.
func (p Proof) Label() string {
	if p.Verdict == NotNeeded {
		return "No proof needed"
	}
	return strings.ToUpper(string(p.Verdict[:1])) + string(p.Verdict[1:])
}

// Headline returns the verdict and its reason as one sentence.
func (p Proof) Headline() string { return p.Label() + ": " + p.Detail + "." }

// Proved is the result of the prove stage.
type Proved struct {
	Proof
	// Required means that the change must not be unproven.
	Required bool `json:"required,omitempty"`
}

// Blocks reports whether the proof keeps the change from being delivered.
func (p Proved) Blocks() bool { return p.Required && p.Verdict == Unproven }
