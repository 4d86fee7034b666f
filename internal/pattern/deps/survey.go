package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// survey is one scan under way.
type survey struct {
	Sweep
	client *registry.Client
	ignore selectors
	// match finds the advisories of any versions. installed waits for the one request that covers all that is installed.
	match     func(context.Context, ...osv.Package) osv.Matches
	installed func() osv.Matches
	// withheld are the packages, without a version, that are not named to the API.
	withheld map[osv.Package]bool

	mu     sync.Mutex
	result scanResult
	failed map[[2]string][]string
}

func (d Sweep) survey(ctx context.Context, files toolchain.Files) scanResult {
	projects, broken := lockfile.ReadAll(files, d.With.Exclude)
	s := &survey{Sweep: d, ignore: d.With.Ignore, failed: map[[2]string][]string{}}
	s.client = &registry.Client{Settings: d.Settings, HTTP: d.Settings.Connect(), Dates: d.With.MinAge > 0}
	defer s.client.HTTP.Close()
	for _, u := range broken {
		s.fail(u.File, u.Cause)
	}
	packages := s.count(projects)
	s.withholdPrivate(projects, files)
	s.installed = sync.OnceValue(func() osv.Matches {
		s.openAdvisories(packages)
		return s.match(ctx, packages...)
	})

	var wg sync.WaitGroup
	wg.Go(func() { s.installed() })
	for _, p := range projects {
		lookup, err := s.client.For(p, files)
		if err != nil {
			s.fail(p.File, err)
			lookup = func(context.Context, *lockfile.Package) (*registry.Listing, error) { return nil, errSaid }
		}
		wg.Go(func() {
			findings := newTriage(s, p, lookup).findings(ctx)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.result.Findings = append(s.result.Findings, findings...)
		})
	}
	wg.Wait()

	slices.SortFunc(s.result.Findings, byUrgency)
	for _, key := range slices.SortedFunc(maps.Keys(s.failed), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		s.result.Unread = append(s.result.Unread, unread{Source: key[0], Cause: key[1], Packages: slices.Compact(slices.Sorted(slices.Values(s.failed[key])))})
	}
	return s.result
}

// errSaid is the failure of a look-up whose cause is in the report already.
var errSaid = errors.New("the settings could not be read")

// fail notes that a source could not be read, or not for some packages.
func (s *survey) fail(source string, cause error, packages ...string) {
	if errors.Is(cause, errSaid) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{source, text.Line(strings.ReplaceAll(cause.Error(), "\n", " "), 300)}
	s.failed[key] = append(s.failed[key], packages...)
}

// count notes what is scanned, and returns each package that is not ignored, once.
func (s *survey) count(projects []*lockfile.Project) (packages []osv.Package) {
	seen, ignored := map[osv.Package]bool{}, map[string]bool{}
	for _, p := range projects {
		s.result.Files = append(s.result.Files, p.File)
		if len(p.Unpinned) > 0 {
			s.result.Remarks = append(s.result.Remarks, fmt.Sprintf("Not pinned in %s, so not checked: %s.", p.File, text.List(p.Unpinned)))
		}
		for _, pkg := range p.Packages {
			if key := identify(p, pkg); s.ignore.name(p.Ecosystem, pkg.Name) {
				ignored[pkg.Name] = true
			} else if !seen[key] {
				seen[key], packages = true, append(packages, key)
			}
		}
	}
	if s.result.Packages = len(packages); len(ignored) > 0 {
		s.result.Remarks = append(s.result.Remarks, "The loop ignores "+text.Count(len(ignored), "package")+".")
	}
	return packages
}

func identify(p *lockfile.Project, pkg *lockfile.Package) osv.Package {
	return osv.Package{Ecosystem: p.Ecosystem, Name: pkg.Name, Version: pkg.Version}
}

// withholdPrivate keeps the names of private packages from OSV's public API, unless the loop has asked for it by name.
func (s *survey) withholdPrivate(projects []*lockfile.Project, files toolchain.Files) {
	if s.With.OSV != "" {
		return
	}
	s.withheld = map[osv.Package]bool{}
	for _, p := range projects {
		for _, name := range s.client.Private(p, files) {
			s.withheld[osv.Package{Ecosystem: p.Ecosystem, Name: name}] = true
		}
	}
	if len(s.withheld) > 0 {
		s.result.Remarks = append(s.result.Remarks, fmt.Sprintf(
			"OSV was not asked about %s. To send it every name, set osv to %s in the loop.",
			text.Count(len(s.withheld), "private package"), osv.DefaultAPI))
	}
}

// openAdvisories sets match.
func (s *survey) openAdvisories(packages []osv.Package) {
	source := cmp.Or(s.With.OSV, s.publicOSV, osv.DefaultAPI)
	if address, err := url.Parse(source); err == nil && address.Host != "" {
		s.match = func(ctx context.Context, packages ...osv.Package) osv.Matches {
			packages = slices.DeleteFunc(slices.Clone(packages), func(p osv.Package) bool {
				return s.withheld[osv.Package{Ecosystem: p.Ecosystem, Name: p.Name}]
			})
			matches, err := osv.FromAPI(ctx, s.client.HTTP, source, packages)
			if err != nil {
				s.fail("the advisories of OSV", err)
			}
			return matches
		}
		return
	}
	dir := strings.TrimPrefix(source, "file://")
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		dir = filepath.Join(s.Settings.User["HOME"], rest)
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.Root, dir)
	}
	folder, err := osv.ReadFolder(dir)
	s.match = func(_ context.Context, packages ...osv.Package) osv.Matches { return folder.Match(packages) }
	if err != nil {
		s.fail("the advisories in "+source, err)
		return
	}
	for _, e := range []ecosystem.Ecosystem{ecosystem.Go, ecosystem.NPM, ecosystem.Python, ecosystem.Cargo} {
		if !folder.Covers(e) && slices.ContainsFunc(packages, func(p osv.Package) bool { return p.Ecosystem == e }) {
			s.result.Remarks = append(s.result.Remarks, fmt.Sprintf("No advisory in %s is for %s, so none could be found for its packages.", source, e))
		}
	}
}

// each runs fn on every item, several at a time.
func each[T any](items []T, fn func(T)) {
	var group errgroup.Group
	group.SetLimit(fetch.Parallel)
	for _, item := range items {
		group.Go(func() error {
			fn(item)
			return nil
		})
	}
	_ = group.Wait() // None fails.
}
