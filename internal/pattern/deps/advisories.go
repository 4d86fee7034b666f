package deps

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// advisorySource finds advisories for one scan, in either an OSV API or a local directory.
type advisorySource struct {
	// location is the URL or the directory, as the loop specifies it.
	location string
	// dir is the resolved directory. It is empty for an API.
	dir  string
	http *fetch.Client
	// private contains the packages, without versions, whose names are not sent to the API.
	private  map[osv.Package]bool
	failures *failureLog

	// ready is closed once the fields below it are final.
	ready     chan struct{}
	local     osv.Database
	installed osv.Matches
	remarks   []string
}

func (p Pattern) newAdvisorySource(
	ctx context.Context, client *registry.Client, failures *failureLog, projects []*lockfile.Project,
	files toolchain.Files,
) *advisorySource {
	s := &advisorySource{
		location: cmp.Or(p.Options.OSV, p.publicOSV, osv.DefaultAPI),
		http:     client.HTTP(),
		private:  map[osv.Package]bool{},
		failures: failures,
		ready:    make(chan struct{}),
	}
	if parsed, err := url.Parse(s.location); err != nil || parsed.Host == "" {
		s.dir = p.resolveDir(strings.TrimPrefix(s.location, "file://"))
	}
	// The names of private packages are sent to the public API only if the loop specifies that API explicitly.
	if p.Options.OSV != "" {
		return s
	}
	for _, project := range projects {
		for _, name := range client.PrivatePackages(ctx, project, files) {
			s.private[osvPackage(project, name, "")] = true
		}
	}
	if len(s.private) > 0 {
		s.remarks = append(s.remarks, fmt.Sprintf(
			"OSV was not asked about %s. To send it every name, set osv to %s in the loop.",
			text.Count(len(s.private), "private package"), osv.DefaultAPI))
	}
	return s
}

// resolveDir resolves a path in the loop's options. The result is never empty.
func (p Pattern) resolveDir(dir string) string {
	if rest, ok := strings.CutPrefix(dir, "~/"); ok {
		dir = filepath.Join(p.Settings.User["HOME"], rest)
	} else if !filepath.IsAbs(dir) {
		dir = filepath.Join(p.Root, dir)
	}
	return filepath.Clean(dir)
}

// start looks up all installed packages at once, in the background.
func (s *advisorySource) start(ctx context.Context, installed []osv.Package) {
	go func() {
		defer close(s.ready)
		if s.dir != "" {
			s.readDir(installed)
		}
		s.installed = s.query(ctx, installed)
	}()
}

// wait blocks until the lookup that start began has finished.
func (s *advisorySource) wait() { <-s.ready }

// matchInstalled returns the records that affect the installed packages.
func (s *advisorySource) matchInstalled() osv.Matches {
	s.wait()
	return s.installed
}

// match returns the records that affect any other versions.
func (s *advisorySource) match(ctx context.Context, packages ...osv.Package) osv.Matches {
	s.wait()
	return s.query(ctx, packages)
}

func (s *advisorySource) query(ctx context.Context, packages []osv.Package) osv.Matches {
	if s.dir != "" {
		return s.local.Match(packages)
	}
	public := slices.DeleteFunc(slices.Clone(packages), func(p osv.Package) bool {
		return s.private[osv.Package{Ecosystem: p.Ecosystem, Name: p.Name}]
	})
	matches, err := osv.FromAPI(ctx, s.http, s.location, public)
	if err != nil {
		s.failures.add("the advisories of OSV", err)
	}
	return matches
}

// readDir reads the local records, and remarks on each ecosystem in use that they do not cover.
func (s *advisorySource) readDir(installed []osv.Package) {
	var err error
	if s.local, err = osv.ReadDir(s.dir); err != nil {
		s.failures.add("the advisories in "+s.location, err)
		return
	}
	for _, e := range ecosystem.All() {
		inUse := slices.ContainsFunc(installed, func(p osv.Package) bool { return p.Ecosystem == e })
		if inUse && !s.local.Covers(e) {
			s.remarks = append(s.remarks,
				fmt.Sprintf("No advisory in %s is for %s, so none could be found for its packages.", s.location, e))
		}
	}
}
