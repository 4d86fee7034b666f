// Package registry looks up the releases of packages, in the registries that the user's settings specify.
//
// If no setting specifies a registry, it asks the ecosystem's package manager. Only Maven Central, which is built into
// Maven and Gradle, is used without asking.
//
// Each ecosystem has one file that defines a [backend], which is listed in [backends].
package registry

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

// backends has one entry for each ecosystem.
var backends = map[ecosystem.Ecosystem]backend{
	ecosystem.Go:     goBackend,
	ecosystem.NPM:    npmBackend,
	ecosystem.Python: pythonBackend,
	ecosystem.Cargo:  cargoBackend,
	ecosystem.Maven:  mavenBackend,
}

// backend reads the registries of one ecosystem. Only newLookup is required.
type backend struct {
	// newLookup implements [Client.NewLookup].
	newLookup func(*Client, *lockfile.Project, toolchain.Files) (Lookup, error)
	// privateFilter returns the filter for a project's packages.
	privateFilter func(context.Context, *Client, *lockfile.Project, toolchain.Files) privateFilter
	// requirements returns the names of a package's dependencies. It is set if lockfiles do not record them.
	requirements func(context.Context, *Client, *lockfile.Package) ([]string, error)
	// listsRanges means that a listing may give the ranges of the installed release's dependencies.
	listsRanges bool
	// certificateVariables lists the environment variables that may name a file of trusted certificates.
	certificateVariables []string
}

// privateFilter reports whether a package is private. It is safe for concurrent use.
type privateFilter func(*lockfile.Package) bool

// Client looks up packages for one scan.
type Client struct {
	settings Settings
	http     *fetch.Client
	// needDates makes lookups find the time of each release, even if that is more expensive.
	needDates bool

	listings fetch.Memo[*Listing]
	// defaultRegistries caches the answers of package managers.
	defaultRegistries fetch.Memo[string]
	// documents caches responses that several lookups need.
	documents fetch.Memo[[]byte]
	// times caches when documents last changed.
	times         fetch.Memo[time.Time]
	mavenSettings func() (*mavenSettings, error)
}

// NewClient returns a client, which the caller must close. Unless needDates is true, releases may have no time.
func NewClient(settings Settings, needDates bool) *Client {
	return &Client{
		settings:      settings,
		http:          fetch.New(settings.certificateFiles(), settings.Guard),
		needDates:     needDates,
		mavenSettings: sync.OnceValues(func() (*mavenSettings, error) { return readMavenSettings(settings) }),
	}
}

// HTTP returns the underlying client, which trusts the user's certificates and obeys the guard.
func (c *Client) HTTP() *fetch.Client { return c.http }

// Close closes the client's connections.
func (c *Client) Close() { c.http.Close() }

// Lookup finds the releases of one package of a project. It is safe for concurrent use.
// Listings are shared, so the caller must not change them.
type Lookup func(context.Context, *lockfile.Package) (*Listing, error)

// AddRanges asks the registry which versions of a package its parents allow, unless the lockfile records that.
// The command that moves the package depends on it. It changes nothing but the package's Ranges.
func (lookup Lookup) AddRanges(ctx context.Context, e ecosystem.Ecosystem, pkg *lockfile.Package) error {
	if len(pkg.Ranges) > 0 || !backends[e].listsRanges {
		return nil
	}
	var ranges []lockfile.Range
	for _, parent := range pkg.Parents {
		l, err := lookup(ctx, parent)
		if err != nil {
			return err
		}
		if l.requires == nil {
			continue
		}
		required, err := l.requires(ctx)
		if err != nil {
			return err
		}
		for _, versions := range required[pkg.Name] {
			ranges = append(ranges, lockfile.Range{Parent: parent, Versions: versions})
		}
	}
	pkg.Ranges = ranges
	return nil
}

// NewLookup reads a project's registry settings, which override the user's, and returns the lookup for its packages.
func (c *Client) NewLookup(p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	return backends[p.Ecosystem].newLookup(c, p, files)
}

// PrivatePackages returns the names of a project's packages that the settings keep apart from the public registry.
func (c *Client) PrivatePackages(ctx context.Context, p *lockfile.Project, files toolchain.Files) (names []string) {
	newFilter := backends[p.Ecosystem].privateFilter
	if newFilter == nil {
		return nil
	}
	filter, isPrivate := newFilter(ctx, c, p, files), make([]bool, len(p.Packages))
	var group errgroup.Group
	group.SetLimit(fetch.Parallel)
	for i, pkg := range p.Packages {
		group.Go(func() error {
			isPrivate[i] = filter(pkg)
			return nil
		})
	}
	_ = group.Wait() // The goroutines return no errors.
	for i, pkg := range p.Packages {
		if isPrivate[i] {
			names = append(names, pkg.Name)
		}
	}
	return names
}

// Requirements returns the names of the packages that a package depends on.
// It returns nothing for an ecosystem whose lockfiles already record that.
func (c *Client) Requirements(ctx context.Context, e ecosystem.Ecosystem, pkg *lockfile.Package) ([]string, error) {
	requirements := backends[e].requirements
	if requirements == nil {
		return nil, nil
	}
	return requirements(ctx, c, pkg)
}

// fetchDocument downloads a document that several lookups may need, and caches it.
func (c *Client) fetchDocument(ctx context.Context, r fetch.Request) ([]byte, error) {
	return c.documents.Do(r.URL, func() ([]byte, error) { return c.http.Do(ctx, r) })
}

// fetchListing downloads and parses the document that lists a package's releases, and caches the result.
func (c *Client) fetchListing(
	ctx context.Context, r fetch.Request, installed string, parse func(body []byte, installed string) (*Listing, error),
) (*Listing, error) {
	return c.listings.Do(r.URL+" "+installed, func() (*Listing, error) {
		body, err := c.http.Do(ctx, r)
		if err != nil {
			return nil, err
		}
		l, err := parse(body, installed)
		if err == nil && l.archive == nil {
			l.archive = func(_ context.Context, release Release) (Archive, error) { return c.linkedArchive(r, release.link) }
		}
		return l, err
	})
}
