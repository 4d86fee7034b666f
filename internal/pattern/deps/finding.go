package deps

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/osv"
)

// scanResult is all that a scan found. It is stored with the run, so its JSON names never change.
type scanResult struct {
	Findings []finding `json:"findings"`
	Unread   []unread  `json:"unread,omitempty"`
	// Remarks say what was passed over by choice.
	Remarks  []string `json:"remarks,omitempty"`
	Files    []string `json:"files"`
	Packages int      `json:"packages"`
	// Since is when the last report was made, and Gone counts its findings that no longer hold.
	Since time.Time `json:"since,omitzero"`
	Gone  int       `json:"gone,omitempty"`
}

// unread is a source that could not be read, so that findings may be missing.
type unread struct {
	Source string `json:"source"`
	Cause  string `json:"cause"`
	// Packages are those that it could not be asked about, where that is not all of them.
	Packages []string `json:"packages,omitempty"`
}

type kind string

// The kinds of finding.
const (
	vulnerable kind = "vulnerable"
	deprecated kind = "deprecated"
	trap       kind = "trap"
	safe       kind = "safe"
	breaking   kind = "breaking"
)

// kinds are in order of urgency.
var kinds = []kind{vulnerable, deprecated, trap, safe, breaking}

// finding is one entry of the report.
type finding struct {
	Kind kind   `json:"kind"`
	File string `json:"file"`
	// Moves has more than one where packages must move together.
	Moves []move `json:"moves"`
	// Why says what to beware of. Text from a registry is in it, so it is not Markdown.
	Why []string `json:"why,omitempty"`
	// Command makes the update. Script is its unattended form, and is set only for an update that is safe.
	Command string `json:"command,omitempty"`
	Script  string `json:"script,omitempty"`

	// Advisories are in order of severity.
	Advisories []osv.Advisory `json:"advisories,omitempty"`
	Indirect   bool           `json:"indirect,omitempty"`
	// Through are the direct dependencies that bring an indirect one in, where they are known.
	Through []string `json:"through,omitempty"`

	New bool `json:"new,omitempty"`
}

// move is a package, and the version that it should go to or, in a trap, should not.
type move struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// Path is the module that holds To, where that is not Name.
	Path string `json:"path,omitempty"`
}

// key is the same for the same finding in any run. It leaves out words that change with the day.
func (f finding) key() string {
	parts := []string{string(f.Kind), f.File}
	for _, m := range f.Moves {
		parts = append(parts, m.Name, strings.TrimSuffix(m.From+"→"+m.To, "→"))
	}
	var ids []string
	for _, a := range f.Advisories {
		ids = append(ids, a.IDs[0]+":"+string(a.Severity))
	}
	slices.Sort(ids)
	return strings.Join(append(parts, ids...), " ")
}

func (f finding) severity() osv.Severity {
	if len(f.Advisories) == 0 {
		return osv.Unknown
	}
	return f.Advisories[0].Severity
}

func (f finding) isStdlib() bool {
	return f.Moves[0].Name == ecosystem.Stdlib && strings.HasSuffix(f.File, "go.mod")
}

// byUrgency puts the most urgent finding first.
func byUrgency(a, b finding) int {
	return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), b.severity().Compare(a.severity()),
		falseFirst(a.isStdlib(), b.isStdlib()), falseFirst(a.Indirect, b.Indirect),
		cmp.Compare(a.File, b.File), cmp.Compare(a.Moves[0].Name, b.Moves[0].Name), cmp.Compare(a.Moves[0].From, b.Moves[0].From), cmp.Compare(a.Moves[0].To, b.Moves[0].To))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
