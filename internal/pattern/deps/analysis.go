package deps

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/registry"
)

// analysis produces the findings for one project.
type analysis struct {
	project     *lockfile.Project
	policy      policy
	constraints constraints
	client      *registry.Client
	lookup      registry.Lookup
	advisories  *advisorySource
	failures    *failureLog
}

// dependency is a direct dependency, with the updates that are available for it. Any of the updates may be nil.
type dependency struct {
	*lockfile.Package
	// listing is nil if the lookup failed.
	listing *registry.Listing
	// safe is the highest update that should break nothing.
	safe *update
	// risky is the highest update, if that is not safe.
	risky *update
	// successor is the update to a new major version that has a different name.
	successor *update
	traps     []finding
}

// update is a move, with what is known about its release.
type update struct {
	lockfile.Move
	// peers are the release's peer ranges.
	peers map[string]string
	// risks lists the reasons why the update is not safe, apart from minLanguage.
	risks []string
	// minLanguage is set if the update raises the minimum version of the language.
	minLanguage string
}

func (u *update) isSafe() bool { return len(u.risks) == 0 && u.minLanguage == "" }

// targetName returns the package's name after the update.
func (u *update) targetName() string { return cmp.Or(u.Path, u.Name) }

func (a analysis) findings(ctx context.Context) (findings []finding) {
	direct := a.directDependencies(ctx)
	vulnerabilities := a.vulnerabilities(ctx)
	a.dropVulnerableUpdates(ctx, direct)
	a.addEarlierVersions(direct, vulnerabilities)
	updates := a.constraints.updateFindings(direct)
	for _, v := range vulnerabilities {
		fix := v.finding.Moves[0]
		if v.needsOthers {
			v.finding.Command = a.groupCommand(updates, fix)
		} else {
			// An update that is also a fix is listed only once, as the fix.
			updates = slices.DeleteFunc(updates, func(f finding) bool { return slices.Equal(f.Moves, []move{fix}) })
		}
		findings = append(findings, v.finding)
	}
	findings = append(findings, updates...)
	for _, d := range direct {
		findings = append(findings, d.traps...)
	}
	return append(findings, a.deprecations(direct)...)
}

// deprecations returns a finding for each package that its registry or an advisory says is no longer to be used.
func (a analysis) deprecations(direct []*dependency) (findings []finding) {
	byRegistry := map[*lockfile.Package][]string{}
	for _, d := range direct {
		if l := d.listing; l != nil && (l.Deprecated != "" || l.Installed.Withdrawn != "") {
			byRegistry[d.Package] = d.deprecationWarnings()
		}
	}
	for _, pkg := range a.project.Packages {
		if why := append(a.unmaintainedNotices(pkg), byRegistry[pkg]...); len(why) > 0 {
			f := newFinding(a.project, deprecated, pkg, "", why...)
			f.Indirect = !pkg.IsDirect()
			findings = append(findings, f)
		}
	}
	return findings
}

// directDependencies looks up the direct dependencies that are not ignored, and chooses their updates.
func (a analysis) directDependencies(ctx context.Context) (direct []*dependency) {
	for _, pkg := range a.project.Packages {
		if pkg.IsDirect() && !a.policy.ignore.matchName(a.project.Ecosystem, pkg.Name) {
			direct = append(direct, &dependency{Package: pkg})
		}
	}
	inParallel(direct, func(d *dependency) {
		// A lookup that partly fails returns both a listing and an error.
		var lookupErr, chooseErr error
		d.listing, lookupErr = a.lookup(ctx, d.Package)
		if d.listing != nil {
			d.listing = a.sharedReleases(ctx, d.Package, d.listing)
			chooseErr = a.policy.chooseUpdates(ctx, d)
		}
		a.logRegistryError(d.Package, cmp.Or(chooseErr, lookupErr))
	})
	return direct
}

// sharedReleases narrows a package's listing to the releases that exist for all the packages that share its version.
// If there is none it keeps the listing, so that the update is reported as a trap.
func (a analysis) sharedReleases(ctx context.Context, pkg *lockfile.Package, l *registry.Listing) *registry.Listing {
	if len(pkg.SharesVersion) == 0 {
		return l
	}
	shared := *l
	shared.Later = slices.Clone(l.Later)
	for _, other := range pkg.SharesVersion {
		if a.policy.ignore.matchName(a.project.Ecosystem, other.Name) {
			continue
		}
		// The other package's own lookup reports a failure.
		if theirs, _ := a.lookup(ctx, other); theirs != nil {
			shared.Later = slices.DeleteFunc(shared.Later, func(r registry.Release) bool {
				return a.policy.isExcluded(other.Name, r.Version) ||
					!slices.ContainsFunc(theirs.Later, func(t registry.Release) bool { return t.Version == r.Version })
			})
		}
	}
	if len(a.policy.candidates(pkg, &shared)) == 0 {
		return l
	}
	return &shared
}

// addEarlierVersions tells each update about the lower versions that the report also advises, so that a package's fix,
// its safe update and its breaking update can be made one after the other.
func (a analysis) addEarlierVersions(direct []*dependency, vulnerabilities []*vulnerability) {
	fixes := map[*lockfile.Package]string{}
	for _, v := range vulnerabilities {
		fixes[v.Package] = v.finding.Moves[0].To
	}
	for _, d := range direct {
		advised := nonEmpty(fixes[d.Package])
		for _, u := range []*update{d.safe, d.risky} {
			if u == nil {
				continue
			}
			u.Earlier = slices.DeleteFunc(slices.Clone(advised), func(version string) bool {
				return a.project.Ecosystem.Compare(version, u.To) >= 0
			})
			advised = slices.Compact(append(advised, u.To))
		}
	}
}

// groupCommand returns the command of the most urgent group of updates that includes a fix, or "" if none does.
func (a analysis) groupCommand(updates []finding, fix move) string {
	includesFix := func(m move) bool { return m.Name == fix.Name && a.project.Ecosystem.Compare(m.To, fix.To) >= 0 }
	for _, f := range slices.SortedFunc(slices.Values(updates), byUrgency) {
		if f.Kind != trap && f.Command != "" && slices.ContainsFunc(f.Moves, includesFix) {
			return f.Command
		}
	}
	return ""
}

func (d *dependency) deprecationWarnings() []string {
	why := nonEmpty(d.listing.Installed.Withdrawn, d.listing.Deprecated)
	if d.safe == nil && d.risky == nil && d.successor == nil {
		why = append(why, "there is no later release to move to")
	}
	return why
}

// logRegistryError records that a package could not be looked up, unless err is nil.
func (a analysis) logRegistryError(pkg *lockfile.Package, err error) {
	if err != nil {
		a.failures.add("the "+string(a.project.Ecosystem)+" registry", err, pkg.Name)
	}
}
