package registry

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern/deps/ecosystem"
)

var errNoVersions = errors.New("the registry's answer does not list versions")

// Release is one version of a package.
type Release struct {
	Version string
	// Time is when the release was published. It is zero if the registry does not say.
	Time time.Time
	// MayBeOlder means that Time is only the latest time at which the release can have been published.
	MayBeOlder bool
	// Withdrawn is set if the release is deprecated, retracted or yanked. It says which, and why.
	Withdrawn string
	// MinLanguage is the lowest version of the language that the release runs on.
	MinLanguage string
	// Runtimes is the range of versions of the language that the release runs on, if the registry gives one.
	Runtimes string
	// Peers maps the names of other packages to the version ranges that the release needs them in.
	Peers map[string]string

	// link is the URL of the release's archive, if the registry lists it. It may be relative to the listing.
	link string
	// wheel is like link, for one of a Python release's wheels.
	wheel string
	// checksum is the SHA-256 digest of a crate's archive, which may be a part of that URL.
	checksum string
}

// Listing is a registry's information about a package, relative to the installed version.
type Listing struct {
	Installed Release
	// Later lists the releases above the installed one that have the same variant, in ascending order.
	Later []Release
	// VariantEnded means that the installed version is a variant, and that all later releases are other variants.
	VariantEnded bool
	// Latest is the version that the package manager installs by default.
	Latest string
	// Deprecated is the author's deprecation notice for the entire package.
	Deprecated string
	// Successor is the package's highest major version, if that is published under a different name.
	Successor *Listing
	// Path is the name of the package. It is always set in a successor.
	Path string
	// OmitsVersions means that the registry also serves versions that it does not list.
	OmitsVersions bool
	// WithdrawnIsUsable means that a withdrawn release can still be installed, and is not necessarily faulty.
	WithdrawnIsUsable bool

	// complete is set if the details of each release need further requests.
	complete func(context.Context, Release) (Release, error)
	// requires, if set, returns the ranges of the installed release's dependencies, by name.
	requires func(context.Context) (requirements, error)
	// archive implements [Listing.Archive].
	archive func(context.Context, Release) (Archive, error)
}

// requirements maps the names of a release's dependencies to their ranges. A name may have one for each platform.
type requirements map[string][]string

// get is a [Listing]'s requires for requirements that are in the listing itself.
func (r requirements) get(context.Context) (requirements, error) { return r, nil }

// Complete returns a release with all its details. That may need requests, so call it only for releases that matter.
func (l *Listing) Complete(ctx context.Context, r Release) (Release, error) {
	if l.complete == nil {
		return r, nil
	}
	return l.complete(ctx, r)
}

// newListing returns the listing for a package's releases, which may be in any order.
func newListing(e ecosystem.Ecosystem, installed string, releases []Release) *Listing {
	l := &Listing{Installed: Release{Version: installed}}
	variant, othersContinue := e.Variant(installed), false
	for _, r := range releases {
		if !e.IsVersion(r.Version) {
			continue
		}
		if e.Variant(r.Version) != variant {
			othersContinue = othersContinue || e.Compare(r.Version, installed) > 0 &&
				!ecosystem.SameRelease(r.Version, installed) && !e.IsPrerelease(r.Version)
			continue
		}
		switch order := e.Compare(r.Version, installed); {
		case order == 0:
			l.Installed = r
		case order > 0:
			l.Later = append(l.Later, r)
		}
		if r.Withdrawn == "" && (l.Latest == "" || isPreferred(e, r.Version, l.Latest)) {
			l.Latest = r.Version
		}
	}
	l.VariantEnded = variant != "" && othersContinue && len(l.Later) == 0
	slices.SortFunc(l.Later, func(a, b Release) int { return e.Compare(a.Version, b.Version) })
	return l
}

// isPreferred reports whether a package manager would install version a rather than b.
func isPreferred(e ecosystem.Ecosystem, a, b string) bool {
	if e.IsPrerelease(a) != e.IsPrerelease(b) {
		return e.IsPrerelease(b)
	}
	return e.Compare(a, b) > 0
}

// withReason appends the author's reason, if there is one, to a status such as "deprecated".
func withReason(status, reason string) string { return strings.TrimSuffix(status+": "+reason, ": ") }

// parseTime returns the zero time, which means an unknown age, for an invalid timestamp.
func parseTime(timestamp string) time.Time {
	t, _ := time.Parse(time.RFC3339, timestamp)
	return t
}
