// Package registry looks up a package's releases, where the user's own settings say that they are.
//
// It knows no registry's address. Where no setting gives one, it asks the ecosystem's tool.
package registry

import (
	"context"
	"slices"
	"time"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

// Release is one version of a package.
type Release struct {
	Version string
	// Time is zero where the registry does not say.
	Time time.Time
	// Withdrawn is set if it is deprecated, retracted or yanked. It says which, and why.
	Withdrawn string
	// Floor is the lowest version of the language that it runs on.
	Floor string
	Peers map[string]string
}

// Listing is what a registry has of a package.
type Listing struct {
	// Installed is the release that was looked up, and Later are those above it, in order.
	Installed Release
	Later     []Release
	// Latest is the version that is installed when none is named.
	Latest string
	// Deprecated is the author's notice for the whole of a Go module.
	Deprecated string
	// Successor is the highest new major version of a Go module, which has a Path of its own.
	Successor *Listing
	Path      string

	describe func(context.Context, Release) (Release, error)
}

// Describe completes a release. For Go that takes requests, so it is done only for the releases that matter.
func (l *Listing) Describe(ctx context.Context, r Release) (Release, error) {
	if l.describe == nil {
		return r, nil
	}
	return l.describe(ctx, r)
}

// newListing sorts a package's releases around the one that is installed.
func newListing(e ecosystem.Ecosystem, installed string, releases []Release) *Listing {
	l := &Listing{Installed: Release{Version: installed}}
	for _, r := range releases {
		if !e.IsVersion(r.Version) {
			continue
		}
		if order := e.Compare(r.Version, installed); order == 0 {
			l.Installed = r
		} else if order > 0 {
			l.Later = append(l.Later, r)
		}
		if r.Withdrawn == "" && (l.Latest == "" || preferred(e, r.Version, l.Latest)) {
			l.Latest = r.Version
		}
	}
	slices.SortFunc(l.Later, func(a, b Release) int { return e.Compare(a.Version, b.Version) })
	return l
}

// preferred reports whether a tool would install a rather than b.
func preferred(e ecosystem.Ecosystem, a, b string) bool {
	if e.IsPrerelease(a) != e.IsPrerelease(b) {
		return e.IsPrerelease(b)
	}
	return e.Compare(a, b) > 0
}

// Client looks packages up for one scan.
type Client struct {
	Settings
	HTTP *fetch.Client
	// Dates asks for the time of each release, where that costs more.
	Dates bool

	listings fetch.Memo[*Listing]
	answers  fetch.Memo[string]
	goFiles  fetch.Memo[[]byte]
}

// Lookup finds one package of a project. It may be called from many goroutines, and its result is shared.
type Lookup func(context.Context, *lockfile.Package) (*Listing, error)

// For reads a project's own settings, which go over the user's, and returns its look-up.
func (c *Client) For(p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	switch p.Ecosystem {
	case ecosystem.NPM:
		return c.npm(p, files)
	case ecosystem.Python:
		return c.python(p, files)
	case ecosystem.Cargo:
		return c.cargo(p, files)
	case ecosystem.Go:
	}
	return c.goModule, nil
}

// list fetches a package's document, once, and has parse read it.
func (c *Client) list(ctx context.Context, r fetch.Request, installed string, parse func(body []byte) (*Listing, error)) (*Listing, error) {
	return c.listings.Do(r.URL+" "+installed, func() (*Listing, error) {
		body, err := c.HTTP.Do(ctx, r)
		if err != nil {
			return nil, err
		}
		return parse(body)
	})
}
