package deps

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
)

// kind classifies a finding.
type kind string

const (
	// vulnerable is an installed package with a security advisory.
	vulnerable kind = "vulnerable"
	// deprecated is an installed package that its author has deprecated or withdrawn.
	deprecated kind = "deprecated"
	// trap is an update that looks available but should not be made.
	trap kind = "trap"
	// safe is an update that should break nothing.
	safe kind = "safe"
	// breaking is an update that may need changes to the code.
	breaking kind = "breaking"
)

// kinds lists the kinds of finding, most urgent first.
var kinds = []kind{vulnerable, deprecated, trap, safe, breaking}

// finding is one entry of the report. It is stored with the run, so its JSON names must not change.
type finding struct {
	Kind kind `json:"kind"`
	// File is the lockfile.
	File string `json:"file"`
	// Moves has one element, or several if packages must be updated together.
	Moves []move `json:"moves"`
	// Why lists warnings. They may contain text from a registry, so they must be escaped in Markdown.
	Why []string `json:"why,omitempty"`
	// Command makes the update.
	Command string `json:"command,omitempty"`
	// Script makes the update unattended. It is set only for an update that is safe.
	Script string `json:"script,omitempty"`

	// Advisories are in order of severity.
	Advisories []osv.Advisory `json:"advisories,omitempty"`
	Indirect   bool           `json:"indirect,omitempty"`
	// Through lists the direct dependencies that lead to an indirect one, if they are known.
	Through []string `json:"through,omitempty"`

	// New means that the last report did not have this finding.
	New bool `json:"new,omitempty"`
}

// move is a package with the version to update it to or, in a trap, the version to avoid.
type move struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to,omitempty"`
	// Path is the package's new name, if the new version has one.
	Path string `json:"path,omitempty"`
}

// target returns the new version, with the package's new name if it has one.
func (m move) target() string { return strings.TrimSpace(m.Path + " " + m.To) }

// newFinding returns a finding about one package, without a command. It ignores empty warnings.
func newFinding(p *lockfile.Project, k kind, pkg *lockfile.Package, to string, why ...string) finding {
	from := pkg.Version
	if p.IsStdlib(pkg) {
		from = p.Stdlib.Display(from)
	}
	return finding{Kind: k, File: p.File, Moves: []move{{Name: pkg.Name, From: from, To: to}}, Why: nonEmpty(why...)}
}

// updateFinding returns the finding for updates that are made together. It is safe only if all of them are.
func updateFinding(p *lockfile.Project, updates ...*update) finding {
	f := finding{Kind: safe, File: p.File}
	var (
		moves       []lockfile.Move
		minLanguage string
	)
	for _, u := range updates {
		moves = append(moves, u.Move)
		f.Moves = append(f.Moves, move{Name: u.Name, From: u.Version, To: u.To, Path: u.Path})
		for _, risk := range u.risks {
			if !slices.Contains(f.Why, risk) {
				f.Why = append(f.Why, risk)
			}
		}
		if ecosystem.RaisesMinimum(minLanguage, u.minLanguage) {
			minLanguage = u.minLanguage
		}
	}
	if minLanguage != "" {
		f.Why = append(f.Why, "it raises the minimum "+p.Ecosystem.Language()+" to "+minLanguage)
	}
	commands := p.Update(moves...)
	f.Command = commands.Command
	if len(f.Why) > 0 {
		f.Kind = breaking
	} else {
		f.Script = commands.Script
	}
	if commands.ManualEdit != "" {
		f.Why = append(f.Why, "first change it by hand in "+commands.ManualEdit)
	}
	if len(updates) > 1 {
		f.Why = append(f.Why, "these must move together")
	}
	return f
}

// key identifies a finding across runs. It leaves out the warnings, whose text may depend on the date.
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

// name describes the moves in plain text.
func (f finding) name() string {
	var moves []string
	for _, m := range f.Moves {
		moves = append(moves, strings.TrimSuffix(m.Name+" "+m.From+" → "+m.target(), " → "))
	}
	return strings.Join(moves, ", ")
}

// changeName is the name of the scripted change that makes the finding's update.
func (f finding) changeName() string { return f.name() + " in " + f.File }

func (f finding) severity() osv.Severity {
	if len(f.Advisories) == 0 {
		return osv.Unknown
	}
	return f.Advisories[0].Severity
}

func (f finding) isStdlib() bool { return lockfile.IsStdlib(f.File, f.Moves[0].Name) }

// byUrgency sorts the most urgent finding first.
func byUrgency(a, b finding) int {
	return cmp.Or(
		slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind),
		b.severity().Compare(a.severity()),
		falseFirst(a.isStdlib(), b.isStdlib()),
		falseFirst(a.Indirect, b.Indirect),
		cmp.Compare(a.File, b.File),
		cmp.Compare(a.Moves[0].Name, b.Moves[0].Name),
		cmp.Compare(a.Moves[0].From, b.Moves[0].From),
		cmp.Compare(a.Moves[0].To, b.Moves[0].To),
	)
}

// falseFirst compares two booleans.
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
