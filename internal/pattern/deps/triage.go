package deps

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/registry"
)

// triage sorts the packages of one project.
type triage struct {
	*survey
	*lockfile.Project
	lookup registry.Lookup

	// direct are the direct dependencies that are not ignored, and named all of them by name.
	direct []*dependency
	named  map[string][]*lockfile.Package
	// peerOf holds the packages that have a peer range for a name.
	peerOf map[string][]*lockfile.Package
}

// dependency is a direct dependency, and the releases that it could move to.
type dependency struct {
	*lockfile.Package
	// listing is nil if the look-up failed.
	listing *registry.Listing
	// safe is the highest update that should break nothing, top a higher one, and successor a new Go module. Any may be nil.
	safe, top, successor *update
	traps                []finding
}

// update is a move, with what is known of its release.
type update struct {
	lockfile.Move
	peers map[string]string
	// breaks says why it is not safe, apart from floor: the version of the language that it newly needs.
	breaks []string
	floor  string
}

func (u *update) isSafe() bool { return len(u.breaks) == 0 && u.floor == "" }

func newTriage(s *survey, p *lockfile.Project, lookup registry.Lookup) *triage {
	t := &triage{survey: s, Project: p, lookup: lookup, named: map[string][]*lockfile.Package{}, peerOf: map[string][]*lockfile.Package{}}
	for _, pkg := range p.Packages {
		for name := range pkg.Peers {
			t.peerOf[name] = append(t.peerOf[name], pkg)
		}
		if pkg.Direct() {
			t.named[pkg.Name] = append(t.named[pkg.Name], pkg)
		}
		if pkg.Direct() && !s.ignore.name(p.Ecosystem, pkg.Name) {
			t.direct = append(t.direct, &dependency{Package: pkg})
		}
	}
	return t
}

func (t *triage) findings(ctx context.Context) []finding {
	each(t.direct, func(d *dependency) {
		var err error
		if d.listing, err = t.lookup(ctx, d.Package); d.listing != nil {
			err = cmp.Or(t.choose(ctx, d), err)
		}
		t.failedFor(d.Package, err)
	})
	exposed := t.vulnerabilities(ctx)
	t.dropExposed(ctx)
	updates := t.updates()
	var findings []finding
	for _, x := range exposed {
		fix := x.finding.Moves[0]
		// An update that is the fix is listed as that, and not again. A fix that cannot be made alone takes its group's command.
		updates = slices.DeleteFunc(updates, func(f finding) bool { return slices.Equal(f.Moves, []move{fix}) && !x.needsOthers })
		if x.needsOthers {
			x.finding.Command = ""
			for _, f := range slices.SortedFunc(slices.Values(updates), byUrgency) {
				if f.Kind != trap && slices.ContainsFunc(f.Moves, func(m move) bool { return m.Name == fix.Name && t.Ecosystem.Compare(m.To, fix.To) >= 0 }) {
					x.finding.Command = cmp.Or(x.finding.Command, f.Command)
				}
			}
		}
		findings = append(findings, x.finding)
	}
	findings = append(findings, updates...)
	for _, d := range t.direct {
		findings = append(findings, d.traps...)
		if d.listing != nil && d.listing.Deprecated+d.listing.Installed.Withdrawn != "" {
			findings = append(findings, t.withdrawn(d))
		}
	}
	return findings
}

func (t *triage) failedFor(pkg *lockfile.Package, err error) {
	if err != nil {
		t.fail("the "+string(t.Ecosystem)+" registry", err, pkg.Name)
	}
}

func (t *triage) withdrawn(d *dependency) finding {
	f := t.about(deprecated, d.Package, "", d.listing.Installed.Withdrawn, d.listing.Deprecated)
	if cmp.Or(d.safe, d.top, d.successor) == nil {
		f.Why = append(f.Why, "there is no later release to move to")
	}
	return f
}

// about returns a finding about one package, with no command.
func (t *triage) about(k kind, pkg *lockfile.Package, to string, why ...string) finding {
	from := pkg.Version
	if t.isStdlib(pkg) {
		from = stdlibVersion(from)
	}
	return finding{Kind: k, File: t.File, Moves: []move{{Name: pkg.Name, From: from, To: to}}, Why: slices.DeleteFunc(why, func(s string) bool { return s == "" })}
}

// advise returns the finding for updates that go together. They are as risky as the worst of them.
func (t *triage) advise(updates ...*update) finding {
	f := finding{Kind: safe, File: t.File}
	moves, floor := make([]lockfile.Move, len(updates)), ""
	for i, u := range updates {
		moves[i], f.Moves = u.Move, append(f.Moves, move{Name: u.Name, From: u.Version, To: u.To, Path: u.Path})
		for _, why := range u.breaks {
			if !slices.Contains(f.Why, why) {
				f.Why = append(f.Why, why)
			}
		}
		if ecosystem.Raises(floor, u.floor) {
			floor = u.floor
		}
	}
	if floor != "" {
		f.Why = append(f.Why, "it raises the minimum "+t.Ecosystem.Language()+" to "+floor)
	}
	if len(f.Why) > 0 {
		f.Kind = breaking
	}
	how := t.Update(moves...)
	if f.Command = how.Command; f.Kind == safe {
		f.Script = how.Script
	}
	if how.ByHand != "" {
		f.Why = append(f.Why, "first change it by hand in "+how.ByHand)
	}
	if len(updates) > 1 {
		f.Why = append(f.Why, "these must move together")
	}
	return f
}
