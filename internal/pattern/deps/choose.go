package deps

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
)

// choose picks a dependency's updates from the releases above the installed one, so none is ever a downgrade.
func (t *triage) choose(ctx context.Context, d *dependency) (err error) {
	e, l := t.Ecosystem, d.listing
	switch {
	case l.Latest == "":
	case e.IsPrerelease(d.Version) && e.Compare(l.Latest, d.Version) < 0:
		d.traps = append(d.traps, t.about(trap, d.Package, "", "latest ("+l.Latest+") is older than this prerelease, so installing latest would be a downgrade"))
	case e.IsPrerelease(l.Latest) && !e.IsPrerelease(d.Version) && !t.ignore.version(e, d.Name, l.Latest):
		d.traps = append(d.traps, t.about(trap, d.Package, "", "latest ("+l.Latest+") is a prerelease, so installing latest would leave the stable releases"))
	}

	all := t.candidates(d.Package, l)
	compatible := slices.DeleteFunc(slices.Clone(all), func(r registry.Release) bool { return e.Breaks(d.Version, r.Version) != "" })
	if d.top, err = t.newest(ctx, d, l, all, false); err != nil {
		return err
	}
	if d.safe, err = t.newest(ctx, d, l, compatible, true); err != nil {
		return err
	}
	if d.top != nil && d.top.isSafe() {
		d.top = nil
	}
	if next := l.Successor; next != nil {
		d.successor, err = t.newest(ctx, d, next, t.candidates(d.Package, next), false)
	}
	return err
}

// ruledOut reports whether the loop or the project wants nothing of a version.
func (t *triage) ruledOut(name, version string) bool {
	return t.ignore.version(t.Ecosystem, name, version) || slices.Contains(t.Excluded, name+"@"+version)
}

// channel matches what kind of prerelease a version is.
var channel = regexp.MustCompile(`[a-z]+`)

// candidates are the releases that could be advised at all.
func (t *triage) candidates(pkg *lockfile.Package, l *registry.Listing) []registry.Release {
	e := t.Ecosystem
	return slices.DeleteFunc(slices.Clone(l.Later), func(r registry.Release) bool {
		switch {
		case r.Withdrawn != "", t.ruledOut(pkg.Name, r.Version):
			return true
		case e.IsPrerelease(r.Version):
			// Only one who is on the way to a release goes further along it, and not into a nightly build.
			along := slices.Contains([]string{channel.FindString(pkg.Version), "b", "beta", "rc"}, channel.FindString(r.Version))
			return !e.IsPrerelease(pkg.Version) || !ecosystem.SameRelease(pkg.Version, r.Version) || !along
		default:
			// What is published above `latest` is not released yet, except to those who are on that line.
			ahead := l.Latest != "" && !e.IsPrerelease(l.Latest) && e.Compare(r.Version, l.Latest) > 0
			return ahead && (e.Compare(pkg.Version, l.Latest) <= 0 || e.Breaks(pkg.Version, r.Version) != "" && !ecosystem.SameRelease(pkg.Version, r.Version))
		}
	})
}

// newest returns the highest release that is old enough and, if asked, safe. If the very highest is too young, that is a trap.
// Ages and floors mostly go with versions, so it halves the list rather than describe every release. What it returns it has described.
func (t *triage) newest(ctx context.Context, d *dependency, l *registry.Listing, releases []registry.Release, onlySafe bool) (best *update, err error) {
	for low, high, at := 0, len(releases), len(releases)-1; low < high; at = (low + high) / 2 {
		u, young, err := t.weigh(ctx, d.Package, d.listing, l, releases[at])
		if err != nil {
			return nil, err
		}
		if young != "" && at == len(releases)-1 && !slices.ContainsFunc(d.traps, func(f finding) bool { return f.Moves[0].To == u.To }) {
			d.traps = append(d.traps, t.about(trap, d.Package, u.To, young))
		}
		if young == "" && (!onlySafe || u.isSafe()) {
			best, low = u, at+1
		} else {
			high = at
		}
	}
	return best, nil
}

// weigh describes the move to a release of l, and says if that is too young. own is the listing of what is installed.
func (t *triage) weigh(ctx context.Context, pkg *lockfile.Package, own, l *registry.Listing, r registry.Release) (u *update, young string, err error) {
	r, err = l.Describe(ctx, r)
	u = &update{Move: lockfile.Move{Package: pkg, To: r.Version}, peers: r.Peers}
	if l != own {
		u.Path, u.breaks = l.Path, []string{"a new major version, with a new import path"}
	} else if why := t.Ecosystem.Breaks(pkg.Version, r.Version); why != "" {
		u.breaks = []string{why}
	}
	if err != nil {
		return u, "", err
	}
	// Python's and Rust's packages raise their floors as a matter of course, so that counts only against one that the project states.
	if ecosystem.Raises(t.Floor, r.Floor) && (t.Floor != "" || t.Ecosystem == ecosystem.NPM) {
		var installed registry.Release
		if installed, err = own.Describe(ctx, own.Installed); ecosystem.Raises(installed.Floor, r.Floor) {
			u.floor = r.Floor
		}
	}
	return u, t.tooYoung(r), err
}

func (t *triage) tooYoung(r registry.Release) string {
	const day = 24 * time.Hour
	switch age := t.Now.Sub(r.Time); {
	case t.With.MinAge == 0:
		return ""
	case r.Time.IsZero():
		return "the registry does not say how old it is, so it cannot pass min_age"
	case age < t.With.MinAge:
		return fmt.Sprintf("it is %s old, younger than min_age, so wait until %s", text.Count(int(max(0, age)/day), "day"), r.Time.Add(t.With.MinAge).UTC().Format(time.DateOnly))
	default:
		return ""
	}
}
