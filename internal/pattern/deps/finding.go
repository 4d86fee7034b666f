package deps

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/reach"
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
	File      string              `json:"file"`
	Ecosystem ecosystem.Ecosystem `json:"ecosystem,omitzero"`
	// Moves has one element, or several if packages must be updated together.
	Moves []move `json:"moves"`
	// Why lists warnings. They may contain text from a registry, so they must be escaped in Markdown.
	Why []string `json:"why,omitempty"`
	// Command makes the update.
	Command string `json:"command,omitempty"`
	// Script makes the update unattended. It is set only for an update that the run makes at L2.
	Script string `json:"script,omitempty"`
	// WorkID is set if the update belongs in the pull request of a child run.
	WorkID string `json:"work,omitzero"`
	// riskyScript makes an update that is not safe, if the loop asks to try it.
	riskyScript string

	// Advisories are in order of severity.
	Advisories []osv.Advisory `json:"advisories,omitempty"`
	Indirect   bool           `json:"indirect,omitempty"`
	// Through lists the direct dependencies that lead to an indirect one, if they are known.
	Through []string `json:"through,omitempty"`
	// DevOnly means that the lockfile has a vulnerable package only for tests and tools.
	DevOnly bool `json:"dev_only,omitzero"`
	// Reach has govulncheck's answer for each of the Advisories of a Go module.
	Reach []reach.Result `json:"reach,omitzero"`
	// Imports lists the packages of a module that its advisories name.
	Imports []string `json:"imports,omitzero"`
	// AdvisoryDigest identifies what the advisories say.
	AdvisoryDigest string `json:"advisory_digest,omitzero"`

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
	moves := []move{{Name: pkg.Name, From: from, To: to}}
	return finding{Kind: k, File: p.File, Ecosystem: p.Ecosystem, Moves: moves, Why: nonEmpty(why...)}
}

// updateFinding returns the finding for updates that are made together. It is safe only if all of them are.
func updateFinding(p *lockfile.Project, updates ...*update) finding {
	f := finding{Kind: safe, File: p.File, Ecosystem: p.Ecosystem}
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
		f.Kind, f.riskyScript = breaking, commands.Script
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

// keyWithoutFile returns the part of a key that the same finding has in every file.
func keyWithoutFile(key string) string {
	k, rest, _ := strings.Cut(key, " ")
	_, rest, _ = strings.Cut(rest, " ")
	return k + " " + rest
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
