package deps

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
)

type exposure struct {
	*lockfile.Package
	advisories []osv.Advisory
	finding    finding
	// needsOthers means that its fix cannot be made without other updates.
	needsOthers bool
}

// advisories returns those of a version of a package that are not ignored.
func (t *triage) advisories(matches osv.Matches, name, version string) []osv.Advisory {
	id := osv.Package{Ecosystem: t.Ecosystem, Name: name, Version: version}
	return slices.DeleteFunc(osv.Merge(id, matches[id]), t.ignore.advisory)
}

// brought returns the advisories that a version has, and that are not among some that are known.
func (t *triage) brought(matches osv.Matches, name, version string, known []osv.Advisory) []osv.Advisory {
	return slices.DeleteFunc(t.advisories(matches, name, version), func(a osv.Advisory) bool {
		return slices.ContainsFunc(known, func(k osv.Advisory) bool { return slices.Contains(k.IDs, a.IDs[0]) })
	})
}

// dropExposed makes a trap of each update that would bring in a vulnerability.
func (t *triage) dropExposed(ctx context.Context) {
	var targets []osv.Package
	for _, d := range t.direct {
		for _, u := range []*update{d.safe, d.top, d.successor} {
			if u != nil {
				targets = append(targets, osv.Package{Ecosystem: t.Ecosystem, Name: cmp.Or(u.Path, u.Name), Version: u.To})
			}
		}
	}
	installed := t.installed()
	matches := t.match(ctx, targets...)
	for _, d := range t.direct {
		for _, place := range []**update{&d.safe, &d.top, &d.successor} {
			if u := *place; u != nil {
				if brought := t.brought(matches, cmp.Or(u.Path, u.Name), u.To, t.advisories(installed, u.Name, u.Version)); len(brought) > 0 {
					*place, d.traps = nil, append(d.traps, t.about(trap, d.Package, u.To, "it would bring in "+brought[0].IDs[0]))
				}
			}
		}
	}
}

// vulnerabilities returns each package that has advisories, with its finding.
func (t *triage) vulnerabilities(ctx context.Context) (exposed []*exposure) {
	for _, pkg := range t.Packages {
		if advisories := t.advisories(t.installed(), pkg.Name, pkg.Version); len(advisories) > 0 {
			exposed = append(exposed, &exposure{Package: pkg, advisories: advisories})
		}
	}
	if t.Ecosystem == ecosystem.Go {
		t.linkModules(ctx, exposed)
	}
	each(exposed, func(x *exposure) { x.finding = t.remedy(ctx, x) })
	return exposed
}

func (t *triage) isStdlib(pkg *lockfile.Package) bool {
	return t.Ecosystem == ecosystem.Go && pkg.Name == ecosystem.Stdlib
}

func stdlibVersion(v string) string {
	return "go" + strings.TrimSuffix(strings.TrimPrefix(v, "v"), lockfile.AnyPatch)
}

// remedy finds the lowest version that fixes all that can be fixed, and says what stands in the way of it.
func (t *triage) remedy(ctx context.Context, x *exposure) finding {
	listing := &registry.Listing{}
	if !t.isStdlib(x.Package) {
		l, err := t.lookup(ctx, x.Package)
		listing = cmp.Or(l, listing)
		t.failedFor(x.Package, err)
	}
	f := t.about(vulnerable, x.Package, "")
	fix, unfixed := t.cleanFix(ctx, x, listing)
	if fix.Version != "" {
		u, young, err := t.weigh(ctx, x.Package, listing, listing, fix)
		t.failedFor(x.Package, err)
		conflict := ""
		if _, why := t.needs(u, nil); why != "" && x.Direct() {
			x.needsOthers, conflict = true, "alone, "+strings.TrimSuffix(why, ", which has no update to match")
		}
		if t.Held(u.Move) {
			conflict = "what brings it in does not allow that version, so update that if you can, or else force it"
		}
		if t.isStdlib(x.Package) {
			u.breaks, young = []string{"what counts is the Go that builds it, and go.mod allows this one"}, ""
		}
		u.breaks = slices.DeleteFunc(append(u.breaks, young, conflict), func(why string) bool { return why == "" })
		f = t.advise(u)
	}
	if t.isStdlib(x.Package) && fix.Version != "" {
		f.Moves[0].From, f.Moves[0].To = stdlibVersion(x.Version), stdlibVersion(fix.Version)
	}
	if len(unfixed) > 0 {
		f.Why = append(f.Why, "no fixing version is known for "+text.List(unfixed))
	}
	f.Kind, f.Advisories, f.Indirect = vulnerable, x.advisories, !x.Direct() && !t.isStdlib(x.Package)
	if f.Indirect {
		for _, root := range x.Through() {
			if !slices.Contains(f.Through, root.Name) {
				f.Through = append(f.Through, root.Name)
			}
		}
	}
	return f
}

// cleanFix returns the lowest fix that brings in no other advisory.
func (t *triage) cleanFix(ctx context.Context, x *exposure, l *registry.Listing) (fix registry.Release, unfixed []string) {
	var avoid []osv.Advisory
	for {
		if fix, unfixed = t.lowestFix(x, l, avoid); fix.Version == "" {
			return fix, unfixed
		}
		matches := t.match(ctx, osv.Package{Ecosystem: t.Ecosystem, Name: x.Name, Version: fix.Version})
		brought := t.brought(matches, x.Name, fix.Version, slices.Concat(x.advisories, avoid))
		if len(brought) == 0 {
			return fix, unfixed
		}
		avoid = append(avoid, brought...)
	}
}

// lowestFix returns the lowest release that leaves the fewest advisories, and those that it leaves.
// It moves nobody from a release to a prerelease.
func (t *triage) lowestFix(x *exposure, l *registry.Listing, avoid []osv.Advisory) (best registry.Release, unfixed []string) {
	e, releases := t.Ecosystem, slices.Clone(l.Later)
	for _, a := range x.advisories {
		unfixed = append(unfixed, a.IDs[0])
	}
	for _, a := range slices.Concat(x.advisories, avoid) {
		for _, v := range a.Fixes {
			// Only a Go proxy has versions that it does not list. Elsewhere the records stand in for a registry that did not answer.
			if (e == ecosystem.Go || l.Latest == "") && e.Compare(v, x.Version) > 0 && !slices.ContainsFunc(releases, func(r registry.Release) bool { return e.Compare(r.Version, v) == 0 }) {
				releases = append(releases, registry.Release{Version: v})
			}
		}
	}
	slices.SortFunc(releases, func(a, b registry.Release) int {
		return cmp.Or(falseFirst(a.Withdrawn != "", b.Withdrawn != ""), e.Compare(a.Version, b.Version))
	})
	installed := identify(t.Project, x.Package)
	for _, r := range releases {
		candidate := osv.Package{Ecosystem: e, Name: x.Name, Version: r.Version}
		if t.ruledOut(x.Name, r.Version) || slices.ContainsFunc(avoid, func(a osv.Advisory) bool { return a.Affects(candidate) }) {
			continue
		}
		// npm's authors deprecate old releases wholesale, and those can still be installed.
		if len(unfixed) == 0 || r.Withdrawn != "" && e != ecosystem.NPM || e.IsPrerelease(r.Version) && !e.IsPrerelease(x.Version) {
			continue
		}
		var left []string
		for _, a := range x.advisories {
			// A record that does not say which versions it is about gives no reason to trust any.
			if !a.Affects(installed) || a.Affects(candidate) {
				left = append(left, a.IDs[0])
			}
		}
		if len(left) < len(unfixed) {
			best, unfixed = r, left
		}
	}
	return best, unfixed
}

// linkModules works out what brings in the indirect modules that are exposed, which go.mod does not say.
// The direct ones mostly tell, so the others are asked only if those do not.
func (t *triage) linkModules(ctx context.Context, exposed []*exposure) {
	byName := map[string]*lockfile.Package{}
	for _, pkg := range t.Packages {
		byName[pkg.Name] = pkg
	}
	type asked struct {
		*lockfile.Package
		requires []string
	}
	for _, direct := range []bool{true, false} {
		if !slices.ContainsFunc(exposed, func(x *exposure) bool { return !x.Direct() && !t.isStdlib(x.Package) && x.Through() == nil }) {
			return
		}
		var modules []*asked
		for _, pkg := range t.Packages {
			if pkg.Direct() == direct && !t.isStdlib(pkg) {
				modules = append(modules, &asked{Package: pkg})
			}
		}
		// If this fails, the finding only says less.
		each(modules, func(m *asked) { m.requires, _ = t.client.Requires(ctx, m.Package) })
		for _, m := range modules {
			for _, name := range m.requires {
				if required := byName[name]; required != nil {
					required.Parents = append(required.Parents, m.Package)
				}
			}
		}
	}
}
