package registry

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/maven"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

var mavenBackend = backend{newLookup: newMavenLookup, privateFilter: mavenPrivateFilter}

var errMavenCoordinates = errors.New("its coordinates are not valid")

// mavenArtifact is what one repository says about a package.
type mavenArtifact struct {
	repository mavenRepository
	name       string
	versions   []string
	// updated is when the list of versions last changed. It is zero if the repository does not say.
	updated time.Time
}

func newMavenLookup(c *Client, p *lockfile.Project, _ toolchain.Files) (Lookup, error) {
	repositories, err := c.mavenRepositories(p.Repositories)
	if err != nil {
		return nil, err
	}
	var listings fetch.Memo[*Listing]
	return func(ctx context.Context, pkg *lockfile.Package) (*Listing, error) {
		return listings.Do(pkg.Name+" "+pkg.Version, func() (*Listing, error) {
			return c.lookupMaven(ctx, repositories, pkg)
		})
	}, nil
}

func (c *Client) lookupMaven(
	ctx context.Context, repositories []mavenRepository, pkg *lockfile.Package,
) (*Listing, error) {
	artifact, err := c.findMavenArtifact(ctx, repositories, pkg.Name, pkg.Version)
	if err != nil {
		return nil, err
	}
	var releases []Release
	for _, version := range artifact.releases() {
		releases = append(releases, Release{Version: version})
	}
	l := newListing(ecosystem.Maven, pkg.Version, releases)
	l.archive = func(_ context.Context, r Release) (Archive, error) {
		_, name, _ := strings.Cut(pkg.Name, ":")
		request := artifact.repository.request(pkg.Name, r.Version+"/"+name+"-"+r.Version+"-sources.jar")
		return c.linkedArchive(request, request.URL)
	}
	if c.needDates {
		l.complete = func(ctx context.Context, r Release) (Release, error) { return c.dateMavenRelease(ctx, artifact, r) }
	}
	return l, nil
}

// mavenPrivateFilter treats a package as private if the build has a private repository, unless the package turns out to
// come from a public one.
func mavenPrivateFilter(ctx context.Context, c *Client, p *lockfile.Project, _ toolchain.Files) privateFilter {
	repositories, err := c.mavenRepositories(p.Repositories)
	hasPrivate := slices.ContainsFunc(repositories, func(r mavenRepository) bool {
		return !r.isPublic && !r.SnapshotsOnly
	})
	return func(pkg *lockfile.Package) bool {
		if !hasPrivate && !isSnapshot(pkg.Version) {
			return err != nil
		}
		artifact, err := c.findMavenArtifact(ctx, repositories, pkg.Name, pkg.Version)
		return err != nil || !artifact.repository.isPublic
	}
}

// MavenRemote returns the functions with which a build's parents, BOMs and ranges are read.
func (c *Client) MavenRemote(ctx context.Context) *maven.Remote {
	return &maven.Remote{
		POM: func(declared []maven.Repository, name, version string) (string, error) {
			repositories, err := c.mavenRepositories(declared)
			if err != nil {
				return "", err
			}
			return c.fetchPOM(ctx, repositories, name, version)
		},
		Versions: func(declared []maven.Repository, name string) ([]string, error) {
			repositories, err := c.mavenRepositories(declared)
			if err != nil {
				return nil, err
			}
			artifact, err := c.findMavenArtifact(ctx, repositories, name, "")
			return artifact.releases(), err
		},
	}
}

func isSnapshot(version string) bool { return strings.HasSuffix(version, "SNAPSHOT") }

// releases returns the versions that are not snapshots.
func (a mavenArtifact) releases() []string {
	return slices.DeleteFunc(slices.Clone(a.versions), func(v string) bool {
		return isSnapshot(v) || !ecosystem.Maven.IsVersion(v)
	})
}

// request returns the request for a file in a package's directory.
func (r mavenRepository) request(name, file string) fetch.Request {
	group, artifact, _ := strings.Cut(name, ":")
	path := strings.ReplaceAll(group, ".", "/") + "/" + artifact + "/" + file
	return fetch.Request{URL: joinURL(r.URL, path), Authorization: r.authorization}
}

func (r mavenRepository) pomRequest(name, version string) fetch.Request {
	_, artifact, _ := strings.Cut(name, ":")
	return r.request(name, version+"/"+artifact+"-"+version+".pom")
}

// moreTelling returns the error to report after two repositories have failed. "Not found" says the least.
func moreTelling(earlier, later error) error {
	if earlier == nil || fetch.IsNotFound(earlier) {
		return later
	}
	return earlier
}

// fetchPOM returns a POM from the first repository that has it.
func (c *Client) fetchPOM(ctx context.Context, repositories []mavenRepository, name, version string) (string, error) {
	if !ecosystem.Maven.IsName(name) || !ecosystem.Maven.IsVersion(version) {
		return "", errMavenCoordinates
	}
	var failure error
	for _, r := range usableFor(repositories, version) {
		body, err := c.fetchDocument(ctx, r.pomRequest(name, version))
		if err == nil {
			return text.Decode(body)
		}
		failure = moreTelling(failure, err)
	}
	return "", cmp.Or(failure, errNoMavenRepository)
}

// findMavenArtifact asks the repositories in order, and stops at the first that lists a version, or any version if that
// is empty. So a public repository neither learns the name of a private package nor supplies its updates.
// As in Maven, a repository that fails does not matter if a later one has the version.
func (c *Client) findMavenArtifact(
	ctx context.Context, repositories []mavenRepository, name, version string,
) (mavenArtifact, error) {
	if !ecosystem.Maven.IsName(name) {
		return mavenArtifact{}, errMavenCoordinates
	}
	var (
		others  []mavenArtifact
		failure error
	)
	isWanted := func(v string) bool { return version == "" || v == version }
	for _, r := range usableFor(repositories, version) {
		switch artifact, err := c.listMavenVersions(ctx, r, name); {
		case err != nil:
			failure = moreTelling(failure, err)
		case slices.ContainsFunc(artifact.versions, isWanted):
			return artifact, nil
		default:
			others = append(others, artifact)
		}
	}
	// Some metadata leaves out old versions.
	if len(others) > 0 && (failure == nil || fetch.IsNotFound(failure)) {
		return others[0], nil
	}
	return mavenArtifact{}, cmp.Or(failure, errNoMavenRepository)
}

func (c *Client) listMavenVersions(ctx context.Context, r mavenRepository, name string) (mavenArtifact, error) {
	body, err := c.fetchDocument(ctx, r.request(name, "maven-metadata.xml"))
	if err != nil {
		return mavenArtifact{}, err
	}
	var metadata struct {
		XMLName  xml.Name `xml:"metadata"`
		Versions []string `xml:"versioning>versions>version"`
		Updated  string   `xml:"versioning>lastUpdated"`
	}
	if maven.Decode(string(body), &metadata) != nil || len(metadata.Versions) == 0 {
		return mavenArtifact{}, errNoVersions
	}
	artifact := mavenArtifact{repository: r, name: name}
	for _, version := range metadata.Versions {
		artifact.versions = append(artifact.versions, strings.TrimSpace(version))
	}
	artifact.updated, _ = time.Parse("20060102150405", strings.TrimSpace(metadata.Updated)) // Zero means unknown.
	return artifact, nil
}

// dateMavenRelease sets the time of a release to that of its POM. Some mirrors do not give that, but a release is at
// least as old as the list that it is in.
func (c *Client) dateMavenRelease(ctx context.Context, a mavenArtifact, r Release) (Release, error) {
	request := a.repository.pomRequest(a.name, r.Version)
	modified, err := c.times.Do(request.URL, func() (time.Time, error) { return c.http.LastModified(ctx, request) })
	if r.Time = modified; modified.IsZero() {
		r.Time, r.MayBeOlder = a.updated, true
	}
	if fetch.IsNotFound(err) {
		return r, nil
	}
	return r, err
}
