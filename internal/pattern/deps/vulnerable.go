package deps

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
)

// vulnerability is an installed package that has advisories.
type vulnerability struct {
	*lockfile.Package
	advisories []osv.Advisory
	finding    finding
	// needsOthers means that the fix can be made only together with other updates.
	needsOthers bool
}

// advisoriesOf returns the vulnerabilities of a version of a package, apart from those that the loop ignores.
func (a analysis) advisoriesOf(matches osv.Matches, name, version string) []osv.Advisory {
	id := osvPackage(a.project, name, version)
	return slices.DeleteFunc(osv.Merge(id, matches[id]), func(advisory osv.Advisory) bool {
		return advisory.Unmaintained || a.policy.ignore.matchAdvisory(advisory)
	})
}

// unmaintainedNotices returns a warning for each advisory that says that nobody maintains an installed package.
func (a analysis) unmaintainedNotices(pkg *lockfile.Package) (warnings []string) {
	id := osvPackage(a.project, pkg.Name, pkg.Version)
	for _, advisory := range osv.Merge(id, a.advisories.matchInstalled()[id]) {
		if advisory.Unmaintained && !a.policy.ignore.matchAdvisory(advisory) {
			warnings = append(warnings, "it is unmaintained, according to "+advisory.IDs[0])
		}
	}
	return warnings
}

// withoutKnown removes the known advisories from a list.
func withoutKnown(advisories, known []osv.Advisory) []osv.Advisory {
	return slices.DeleteFunc(advisories, func(a osv.Advisory) bool {
		return slices.ContainsFunc(known, func(k osv.Advisory) bool { return slices.Contains(k.IDs, a.IDs[0]) })
	})
}

// dropVulnerableUpdates replaces each update that would introduce a vulnerability with a trap.
func (a analysis) dropVulnerableUpdates(ctx context.Context, direct []*dependency) {
	var targets []osv.Package
	for _, d := range direct {
		for _, u := range []*update{d.safe, d.risky, d.successor} {
			if u != nil {
				targets = append(targets, osvPackage(a.project, u.targetName(), u.To))
			}
		}
	}
	matches := a.advisories.match(ctx, targets...)
	unlessVulnerable := func(d *dependency, u *update) *update {
		if u == nil {
			return nil
		}
		current := a.advisoriesOf(a.advisories.matchInstalled(), u.Name, u.Version)
		introduced := withoutKnown(a.advisoriesOf(matches, u.targetName(), u.To), current)
		if len(introduced) == 0 {
			return u
		}
		why := "it would bring in " + introduced[0].IDs[0]
		d.traps = append(d.traps, newFinding(a.project, trap, d.Package, u.To, why))
		return nil
	}
	for _, d := range direct {
		d.safe = unlessVulnerable(d, d.safe)
		d.risky = unlessVulnerable(d, d.risky)
		d.successor = unlessVulnerable(d, d.successor)
	}
}

// vulnerabilities returns the project's vulnerable packages, each with its finding.
func (a analysis) vulnerabilities(ctx context.Context) (all []*vulnerability) {
	matches := a.advisories.matchInstalled()
	for _, pkg := range a.project.Packages {
		if advisories := a.advisoriesOf(matches, pkg.Name, pkg.Version); len(advisories) > 0 {
			all = append(all, &vulnerability{Package: pkg, advisories: advisories})
		}
	}
	a.findParents(ctx, all)
	inParallel(all, func(v *vulnerability) { v.finding = a.vulnerabilityFinding(ctx, v) })
	return all
}

func (a analysis) isIndirect(pkg *lockfile.Package) bool {
	return !pkg.IsDirect() && !a.project.IsStdlib(pkg)
}

// findParents asks the registry what leads to the vulnerable indirect dependencies, if the lockfile does not say.
// The requirements of the direct dependencies usually explain them all, so the others are fetched only if necessary.
func (a analysis) findParents(ctx context.Context, vulnerabilities []*vulnerability) {
	byName := map[string]*lockfile.Package{}
	for _, pkg := range a.project.Packages {
		byName[pkg.Name] = pkg
	}
	type parent struct {
		pkg      *lockfile.Package
		requires []string
	}
	unexplained := func(v *vulnerability) bool { return a.isIndirect(v.Package) && v.DirectAncestors() == nil }
	for _, direct := range []bool{true, false} {
		if !slices.ContainsFunc(vulnerabilities, unexplained) {
			return
		}
		var parents []*parent
		for _, pkg := range a.project.Packages {
			if pkg.IsDirect() == direct && !a.project.IsStdlib(pkg) {
				parents = append(parents, &parent{pkg: pkg})
			}
		}
		// If a request fails, the finding only has less detail.
		inParallel(parents, func(p *parent) { p.requires, _ = a.client.Requirements(ctx, a.project.Ecosystem, p.pkg) })
		for _, p := range parents {
			for _, name := range p.requires {
				if required := byName[name]; required != nil {
					required.Parents = append(required.Parents, p.pkg)
				}
			}
		}
	}
}

// vulnerabilityFinding recommends the lowest version that fixes as many advisories as possible.
func (a analysis) vulnerabilityFinding(ctx context.Context, v *vulnerability) finding {
	listing := &registry.Listing{}
	if !a.project.IsStdlib(v.Package) {
		found, err := a.lookup(ctx, v.Package)
		a.logRegistryError(v.Package, err)
		listing = cmp.Or(found, listing)
		// If a request fails, the version numbers alone decide whether the fix must be forced.
		_ = a.lookup.AddRanges(ctx, a.project.Ecosystem, v.Package)
	}
	f := newFinding(a.project, vulnerable, v.Package, "")
	fix, unfixed := a.findFix(ctx, v, listing)
	if fix.Version != "" {
		f = a.fixFinding(ctx, v, listing, fix)
	}
	if len(unfixed) > 0 {
		f.Why = append(f.Why, "no fixing version is known for "+text.List(unfixed))
	}
	f.Kind = vulnerable
	f.Advisories = v.advisories
	f.Indirect = a.isIndirect(v.Package)
	f.DevOnly = v.DevOnly
	if f.Indirect {
		f.Through = through(v.Package)
	}
	for _, advisory := range v.advisories {
		f.AdvisoryDigest = text.Digest(f.AdvisoryDigest, advisoryText(advisory))
		for _, symbols := range advisory.Symbols {
			importPath, _, _ := strings.Cut(symbols, ":")
			f.Imports = appendNew(f.Imports, importPath)
		}
	}
	return f
}

// through names the nearest direct dependencies that lead to an indirect one. For a package that is in production, it
// leaves out those that are only for tests and tools.
func through(pkg *lockfile.Package) (names []string) {
	ancestors := pkg.DirectAncestors()
	if !pkg.DevOnly {
		isDevOnly := func(ancestor *lockfile.Package) bool { return ancestor.DevOnly }
		if near := slices.DeleteFunc(slices.Clone(ancestors), isDevOnly); len(near) > 0 {
			ancestors = near
		} else if far := slices.DeleteFunc(pkg.BroughtInBy(), isDevOnly); len(far) > 0 {
			ancestors = far
		}
	}
	for _, ancestor := range ancestors {
		names = append(names, ancestor.Name)
	}
	return slices.Compact(names)
}

// fixFinding returns the finding for the update to a fix, with everything that stands in its way.
// It also sets v.needsOthers.
func (a analysis) fixFinding(ctx context.Context, v *vulnerability, l *registry.Listing, fix registry.Release) finding {
	u, tooYoung, err := a.policy.evaluate(ctx, v.Package, l, l, fix)
	a.logRegistryError(v.Package, err)
	conflict := ""
	if _, why := a.constraints.companions(u, nil); why != "" && v.IsDirect() {
		v.needsOthers = true
		conflict = "alone, " + strings.TrimSuffix(why, noMatchingUpdate)
	}
	if a.project.NeedsOverride(u.Move) {
		conflict = "what brings it in does not allow that version, so update that if you can, or else force it"
	}
	if !a.project.IsStdlib(v.Package) {
		u.risks = append(u.risks, nonEmpty(tooYoung, conflict)...)
		f := updateFinding(a.project, u)
		if tooYoung != "" || conflict != "" {
			f.riskyScript = ""
		}
		if !a.policy.canRun(v.Package, fix) {
			f.Command, f.riskyScript = "", "" // The package could no longer be installed.
		}
		return f
	}
	stdlib := a.project.Stdlib
	u.risks = nonEmpty(stdlib.Caveat, conflict)
	f := updateFinding(a.project, u)
	f.Moves[0].From = stdlib.Display(v.Version)
	f.Moves[0].To = stdlib.Display(fix.Version)
	return f
}

// findFix returns the lowest fix that introduces no other advisory, and the IDs of the advisories that it leaves.
// The release has no version if there is no such fix.
func (a analysis) findFix(ctx context.Context, v *vulnerability, l *registry.Listing) (registry.Release, []string) {
	var avoid []osv.Advisory
	for {
		fix, unfixed := a.lowestFix(v, l, avoid)
		if fix.Version == "" {
			return fix, unfixed
		}
		matches := a.advisories.match(ctx, osvPackage(a.project, v.Name, fix.Version))
		introduced := withoutKnown(a.advisoriesOf(matches, v.Name, fix.Version), slices.Concat(v.advisories, avoid))
		if len(introduced) == 0 {
			return fix, unfixed
		}
		avoid = append(avoid, introduced...)
	}
}

// lowestFix returns the lowest release that leaves the fewest advisories and has none of those in avoid.
// It also returns the IDs of the advisories that remain.
func (a analysis) lowestFix(
	v *vulnerability, l *registry.Listing, avoid []osv.Advisory,
) (best registry.Release, unfixed []string) {
	for _, advisory := range v.advisories {
		unfixed = append(unfixed, advisory.IDs[0])
	}
	installed := osvPackage(a.project, v.Name, v.Version)
	for _, r := range a.fixCandidates(v, l, avoid) {
		if len(unfixed) == 0 {
			break
		}
		candidate := osvPackage(a.project, v.Name, r.Version)
		if slices.ContainsFunc(avoid, func(advisory osv.Advisory) bool { return advisory.Affects(candidate) }) {
			continue
		}
		var remaining []string
		for _, advisory := range v.advisories {
			// A record that does not list the installed version as affected gives no reason to trust any other version.
			if !advisory.Affects(installed) || advisory.Affects(candidate) {
				remaining = append(remaining, advisory.IDs[0])
			}
		}
		if len(remaining) < len(unfixed) {
			best, unfixed = r, remaining
		}
	}
	return best, unfixed
}

// fixCandidates returns the releases that may be recommended as a fix, in ascending order with withdrawn releases last.
// It never moves a project from a stable release to a prerelease.
func (a analysis) fixCandidates(v *vulnerability, l *registry.Listing, avoid []osv.Advisory) []registry.Release {
	e := a.project.Ecosystem
	releases := slices.Clone(l.Later)
	// The advisories supply the fixed versions if the registry does not list every version, or did not answer.
	if l.OmitsVersions || l.Latest == "" {
		for _, advisory := range slices.Concat(v.advisories, avoid) {
			for _, fixed := range advisory.Fixes {
				isFixed := func(r registry.Release) bool { return e.Compare(r.Version, fixed) == 0 }
				if e.Compare(fixed, v.Version) > 0 && !slices.ContainsFunc(releases, isFixed) {
					releases = append(releases, registry.Release{Version: fixed})
				}
			}
		}
	}
	slices.SortFunc(releases, func(x, y registry.Release) int {
		return cmp.Or(falseFirst(x.Withdrawn != "", y.Withdrawn != ""), e.Compare(x.Version, y.Version))
	})
	return slices.DeleteFunc(releases, func(r registry.Release) bool {
		return a.policy.isExcluded(v.Name, r.Version) || e.Variant(r.Version) != e.Variant(v.Version) ||
			r.Withdrawn != "" && !l.WithdrawnIsUsable ||
			e.IsPrerelease(r.Version) && !e.IsPrerelease(v.Version)
	})
}
