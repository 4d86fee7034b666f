package deps

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
)

// policy decides which releases of a single package may be recommended to a project.
type policy struct {
	project *lockfile.Project
	ignore  selectors
	// minAge is how old a release must be. Zero allows any release.
	minAge time.Duration
	now    time.Time
}

// chooseUpdates sets a dependency's updates. It considers only later releases, so an update is never a downgrade.
func (p policy) chooseUpdates(ctx context.Context, d *dependency) (err error) {
	if why := p.whyNotLatest(d); why != "" {
		d.traps = append(d.traps, newFinding(p.project, trap, d.Package, "", why))
	}
	all := p.candidates(d.Package, d.listing)
	compatible := slices.DeleteFunc(slices.Clone(all), func(r registry.Release) bool {
		return !p.project.Ecosystem.IsCompatible(d.Version, r.Version)
	})
	anyUpdate := func(*update) bool { return true }
	if d.risky, err = p.highest(ctx, d, d.listing, all, anyUpdate); err != nil {
		return err
	}
	if d.safe, err = p.highest(ctx, d, d.listing, compatible, (*update).isSafe); err != nil {
		return err
	}
	if d.risky != nil && d.risky.isSafe() {
		d.risky = nil
	}
	if successor := d.listing.Successor; successor != nil {
		d.successor, err = p.highest(ctx, d, successor, p.candidates(d.Package, successor), anyUpdate)
	}
	return err
}

// whyNotLatest says why installing a dependency's latest version would be a mistake, or returns "".
func (p policy) whyNotLatest(d *dependency) string {
	e, latest := p.project.Ecosystem, d.listing.Latest
	switch {
	case d.listing.VariantEnded:
		return "its later releases are not built as " + e.Variant(d.Version) + ", so installing latest would change the build"
	case latest == "":
		return ""
	case e.IsPrerelease(d.Version) && e.Compare(latest, d.Version) < 0:
		return "latest (" + latest + ") is older than this prerelease, so installing latest would be a downgrade"
	case e.IsPrerelease(latest) && !e.IsPrerelease(d.Version) && !p.ignore.matchVersion(e, d.Name, latest):
		return "latest (" + latest + ") is a prerelease, so installing latest would leave the stable releases"
	default:
		return ""
	}
}

// isExcluded reports whether the loop or the project rules out a version.
func (p policy) isExcluded(name, version string) bool {
	return p.ignore.matchVersion(p.project.Ecosystem, name, version) ||
		slices.Contains(p.project.Excluded, name+"@"+version)
}

// candidates returns the releases in a listing that could be recommended, in ascending order.
func (p policy) candidates(pkg *lockfile.Package, l *registry.Listing) []registry.Release {
	return slices.DeleteFunc(slices.Clone(l.Later), func(r registry.Release) bool {
		return r.Withdrawn != "" || p.isExcluded(pkg.Name, r.Version) || !p.canRun(pkg, r) ||
			!isOffered(p.project.Ecosystem, pkg.Version, l.Latest, r.Version)
	})
}

// canRun reports whether a release runs on any version of the language that a package is installed for.
func (p policy) canRun(pkg *lockfile.Package, r registry.Release) bool {
	return len(pkg.Runtimes) == 0 || slices.ContainsFunc(pkg.Runtimes, func(version string) bool {
		return !p.project.Ecosystem.Excludes(r.Runtimes, version)
	})
}

// prereleaseChannel matches the kind of a prerelease, such as "beta" or "nightly".
var prereleaseChannel = regexp.MustCompile(`[a-z]+`)

// isOffered reports whether a version is meant for users of the installed version.
func isOffered(e ecosystem.Ecosystem, installed, latest, version string) bool {
	if e.IsPrerelease(version) {
		// A prerelease is only for users of an earlier prerelease of the same release.
		// They must not be moved to a less stable channel, such as nightly builds.
		channel := func(v string) string { return prereleaseChannel.FindString(strings.ToLower(v)) }
		channels := []string{channel(installed), "b", "beta", "rc"}
		return e.IsPrerelease(installed) && ecosystem.SameRelease(installed, version) &&
			slices.Contains(channels, channel(version))
	}
	if latest == "" || e.IsPrerelease(latest) || e.Compare(version, latest) <= 0 {
		return true
	}
	// A version above the latest is not generally released yet, so it is only for users who are already on its line.
	return e.Compare(installed, latest) > 0 &&
		(e.IsCompatible(installed, version) || ecosystem.SameRelease(installed, version))
}

// highest returns the update to the highest of some releases of l that is old enough and acceptable, or nil.
// If the very highest release is too young, it adds a trap to the dependency.
//
// Evaluating a release may need requests. Later releases are usually younger and need newer languages, so highest uses
// a binary search. It always evaluates the release that it returns, so an exception to that order does no harm.
func (p policy) highest(
	ctx context.Context, d *dependency, l *registry.Listing, releases []registry.Release, accept func(*update) bool,
) (best *update, err error) {
	last := len(releases) - 1
	low, high := 0, len(releases)
	for i := last; low < high; i = (low + high) / 2 {
		u, tooYoung, err := p.evaluate(ctx, d.Package, d.listing, l, releases[i])
		if err != nil {
			return nil, err
		}
		sameTarget := func(f finding) bool { return f.Moves[0].To == u.To }
		if tooYoung != "" && i == last && !slices.ContainsFunc(d.traps, sameTarget) {
			d.traps = append(d.traps, newFinding(p.project, trap, d.Package, u.To, tooYoung))
		}
		if tooYoung == "" && accept(u) {
			best = u
			low = i + 1
		} else {
			high = i
		}
	}
	return best, nil
}

// evaluate returns the update to release r, and a warning if r is too young. It returns an update even on an error.
// The listing current is for the installed package, and target, which has r, is either current or its successor.
func (p policy) evaluate(
	ctx context.Context, pkg *lockfile.Package, current, target *registry.Listing, r registry.Release,
) (u *update, tooYoung string, err error) {
	e := p.project.Ecosystem
	r, err = target.Complete(ctx, r)
	u = &update{Move: lockfile.Move{Package: pkg, To: r.Version}, peers: r.Peers}
	if target != current {
		u.Path = target.Path
		u.risks = []string{"a new major version, with a new import path"}
	} else if why := e.WhyBreaking(pkg.Version, r.Version); why != "" {
		u.risks = []string{why}
	}
	if err != nil {
		return u, "", err
	}
	if !p.canRun(pkg, r) {
		u.risks = append(u.risks, "it needs "+e.Language()+" "+r.Runtimes+", which this pin is not for")
		return u, p.whyTooYoung(r), nil
	}
	// In most ecosystems packages routinely raise their minimum language version, so that counts as a risk only if the
	// project specifies a minimum of its own.
	supported := p.project.MinLanguage
	if len(pkg.Runtimes) > 0 {
		supported = pkg.Runtimes[0]
	}
	if ecosystem.RaisesMinimum(supported, r.MinLanguage) && (supported != "" || e.HasStableMinimum()) {
		var installed registry.Release
		installed, err = current.Complete(ctx, current.Installed)
		if ecosystem.RaisesMinimum(installed.MinLanguage, r.MinLanguage) {
			u.minLanguage = r.MinLanguage
		}
	}
	return u, p.whyTooYoung(r), err
}

// whyTooYoung returns a warning if a release does not meet the minimum age, and otherwise "".
func (p policy) whyTooYoung(r registry.Release) string {
	const day = 24 * time.Hour
	switch age := p.now.Sub(r.Time); {
	case p.minAge == 0:
		return ""
	case r.Time.IsZero():
		return "the registry does not say how old it is, so it cannot pass min_age"
	case age < p.minAge && r.MayBeOlder:
		return "the registry does not say how old it is, so it cannot pass min_age until " +
			r.Time.Add(p.minAge).UTC().Format(time.DateOnly)
	case age < p.minAge:
		return fmt.Sprintf("it is %s old, younger than min_age, so wait until %s",
			text.Count(int(max(0, age)/day), "day"), r.Time.Add(p.minAge).UTC().Format(time.DateOnly))
	default:
		return ""
	}
}
