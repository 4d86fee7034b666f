package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// incompatible ends a major version that was published without a go.mod.
const incompatible = "+incompatible"

var goBackend = backend{
	newLookup: func(c *Client, _ *lockfile.Project, _ toolchain.Files) (Lookup, error) {
		return func(ctx context.Context, pkg *lockfile.Package) (*Listing, error) { return lookupGo(ctx, c, pkg) }, nil
	},
	privateFilter: func(_ context.Context, c *Client, _ *lockfile.Project, _ toolchain.Files) privateFilter {
		return func(pkg *lockfile.Package) bool {
			return module.MatchPrefixPatterns(c.settings.Shared["GOPRIVATE"], pkg.Name)
		}
	},
	requirements: goRequirements,
}

// goModule reads one module through GOPROXY.
type goModule struct {
	client *Client
	path   string
	// speculative means that the module probably does not exist. If there are proxies, only they are asked about such a
	// module, because cloning a missing repository is slow to fail.
	speculative bool
}

// goInfo is a proxy's .info file, or the output of `go list -m -json`.
type goInfo struct {
	Version  string
	Versions []string
	Time     time.Time
	GoMod    string
}

// lookupGo lists a module's releases. For a direct dependency it also looks for a new major version. If only that
// search fails, it returns the listing together with the error.
func lookupGo(ctx context.Context, c *Client, pkg *lockfile.Package) (*Listing, error) {
	return c.listings.Do(fmt.Sprint("go ", pkg.Name, pkg.Version, pkg.IsDirect()), func() (*Listing, error) {
		var (
			wg           sync.WaitGroup
			successor    *Listing
			successorErr error
		)
		if pkg.IsDirect() {
			wg.Go(func() { successor, successorErr = findGoSuccessor(ctx, c, pkg) })
		}
		l, err := goModule{client: c, path: pkg.Name}.list(ctx, pkg.Version)
		wg.Wait()
		if err != nil {
			return nil, err
		}
		l.Successor = successor
		return l, successorErr
	})
}

// goRequirements returns the modules in a module's go.mod.
func goRequirements(ctx context.Context, c *Client, pkg *lockfile.Package) (paths []string, err error) {
	mod, err := goModule{client: c, path: pkg.Name}.goMod(ctx, pkg.Version)
	if err != nil {
		return nil, err
	}
	for _, required := range mod.Require {
		paths = append(paths, required.Mod.Path)
	}
	return paths, nil
}

// findGoSuccessor returns the highest major version above a module's that has a stable release, or nil.
// Authors sometimes skip a number, so it tries batches of growing size until a batch finds nothing.
func findGoSuccessor(ctx context.Context, c *Client, pkg *lockfile.Package) (best *Listing, err error) {
	const maxBatch = 64
	major, _ := strconv.Atoi(strings.TrimPrefix(semver.Major(pkg.Version), "v"))
	next := max(major, 1) + 1
	for size := 2; size <= maxBatch; size *= 2 {
		found, err := listGoMajors(ctx, c, pkg, next, size)
		for _, l := range found {
			if semver.Prerelease(l.Latest) == "" {
				best = l
			}
		}
		if err != nil || len(found) == 0 {
			return best, err
		}
		next += size
	}
	return best, nil
}

// listGoMajors looks up count major versions of a module concurrently, and returns those that exist, lowest first.
func listGoMajors(
	ctx context.Context, c *Client, pkg *lockfile.Package, first, count int,
) (found []*Listing, err error) {
	prefix, _, _ := module.SplitPathVersion(pkg.Name)
	separator := "/v"
	if strings.HasPrefix(prefix, "gopkg.in/") {
		separator = ".v"
	}
	listings, errs := make([]*Listing, count), make([]error, count)
	var wg sync.WaitGroup
	for i := range count {
		m := goModule{client: c, path: prefix + separator + strconv.Itoa(first+i), speculative: true}
		wg.Go(func() { listings[i], errs[i] = m.list(ctx, pkg.Version) })
	}
	wg.Wait()
	for i, l := range listings {
		switch {
		case fetch.IsNotFound(errs[i]), fetch.Status(errs[i]) == http.StatusForbidden:
			// A private proxy may answer 403 for a module that it does not have.
		case errs[i] != nil:
			err = errs[i]
		case l.Latest != "":
			found = append(found, l)
		}
	}
	return found, err
}

func (m goModule) list(ctx context.Context, installed string) (*Listing, error) {
	versions, err := m.versions(ctx)
	if err != nil || len(versions) == 0 {
		l := newListing(ecosystem.Go, installed, nil)
		l.archive = m.archive
		return l, err
	}
	// The go.mod of the latest version has the retractions and the deprecation notice for all versions.
	latest := slices.MaxFunc(versions, func(a, b string) int {
		return cmp.Or(cmp.Compare(goRank(a), goRank(b)), semver.Compare(a, b))
	})
	mod, err := m.goMod(ctx, latest)
	if err != nil {
		return nil, err
	}
	// Once a module has a go.mod, the go command ignores the major versions that were published without one.
	if (mod.Go != nil || len(mod.Require) > 0) && !strings.HasSuffix(installed, incompatible) {
		versions = slices.DeleteFunc(versions, func(v string) bool { return strings.HasSuffix(v, incompatible) })
	}
	release := func(v string) Release {
		for _, r := range mod.Retract {
			if semver.Compare(r.Low, v) <= 0 && semver.Compare(v, r.High) <= 0 {
				return Release{Version: v, Withdrawn: withReason("retracted", r.Rationale)}
			}
		}
		return Release{Version: v}
	}
	releases := make([]Release, len(versions))
	for i, v := range versions {
		releases[i] = release(v)
	}
	l := newListing(ecosystem.Go, installed, releases)
	l.Installed = release(installed)
	l.Path = m.path
	l.OmitsVersions = true
	l.complete = m.complete
	l.archive = m.archive
	if mod.Module != nil && mod.Module.Deprecated != "" {
		l.Deprecated = withReason("deprecated", mod.Module.Deprecated)
	}
	return l, nil
}

// goRank orders the kinds of version by how much the go command prefers them as the latest.
func goRank(v string) int {
	switch {
	case strings.HasSuffix(v, incompatible):
		return 0
	case semver.Prerelease(v) != "":
		return 1
	default:
		return 2
	}
}

// versions returns the module's tagged versions or, if it has none, the pseudo-version of its last commit.
func (m goModule) versions(ctx context.Context) (versions []string, err error) {
	list, err := m.get(ctx, "@v/list", "")
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(list)) {
		v, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if v != "" && !semver.IsValid(v) {
			return nil, errors.New("the proxy's answer is not a list of versions")
		}
		if module.Check(m.path, v) == nil && !module.IsPseudoVersion(v) {
			versions = append(versions, v)
		}
	}
	if len(versions) > 0 || m.speculative {
		return versions, nil
	}
	latest, err := m.info(ctx, "@latest", "latest")
	if fetch.IsNotFound(err) {
		return nil, nil // Proxies are not required to serve @latest.
	}
	return []string{latest.Version}, err
}

// complete implements [Listing.Complete].
func (m goModule) complete(ctx context.Context, r Release) (Release, error) {
	mod, err := m.goMod(ctx, r.Version)
	if err != nil {
		return r, err
	}
	if mod.Go != nil {
		r.MinLanguage = mod.Go.Version
	}
	if !m.client.needDates {
		return r, nil
	}
	info, err := m.info(ctx, versionFile(r.Version, ".info"), r.Version)
	r.Time = info.Time
	return r, err
}

// archive implements [Listing.Archive]. It leaves out the module's own repository, because the go command cannot limit
// the size of what it clones.
func (m goModule) archive(ctx context.Context, r Release) (Archive, error) {
	proxies, err := m.proxies(ctx)
	if err != nil {
		return Archive{}, err
	}
	if err := module.Check(m.path, r.Version); err != nil {
		return Archive{}, err
	}
	a := Archive{client: m.client}
	for proxy := range strings.FieldsFuncSeq(proxies, func(r rune) bool { return r == ',' || r == '|' }) {
		if proxy = strings.TrimSpace(proxy); proxy == "off" || proxy == "direct" {
			break
		}
		a.requests = append(a.requests, m.request(proxy, versionFile(r.Version, ".zip")))
	}
	if a.requests == nil {
		return Archive{}, errors.New("it does not come from a module proxy")
	}
	return a, nil
}

// request returns the request for one of the module's files on a proxy. The module's path must be valid.
func (m goModule) request(proxy, file string) fetch.Request {
	if !strings.Contains(proxy, "://") {
		proxy = "https://" + proxy
	}
	escaped, _ := module.EscapePath(m.path)
	return fetch.Request{URL: joinURL(proxy, escaped+"/"+file), Authorization: m.client.settings.netrcAuth(proxy)}
}

func versionFile(version, extension string) string {
	escaped, _ := module.EscapeVersion(version) // The version has been validated.
	return "@v/" + escaped + extension
}

func (m goModule) info(ctx context.Context, file, query string) (info goInfo, err error) {
	body, err := m.get(ctx, file, query)
	if err == nil && (json.Unmarshal(body, &info) != nil || !semver.IsValid(info.Version)) {
		err = errors.New("the proxy's answer does not describe a version")
	}
	return info, err
}

func (m goModule) goMod(ctx context.Context, version string) (*modfile.File, error) {
	body, err := m.get(ctx, versionFile(version, ".mod"), version)
	if err != nil {
		return nil, err
	}
	return modfile.ParseLax("its go.mod", body, nil)
}

// get returns a file of the module proxy protocol, and caches it.
// query specifies the same version for the go command, and is empty for the list of versions.
func (m goModule) get(ctx context.Context, file, query string) ([]byte, error) {
	return m.client.documents.Do(m.path+"/"+file, func() ([]byte, error) { return m.download(ctx, file, query) })
}

// download tries the entries of GOPROXY in order, as the go command does.
func (m goModule) download(ctx context.Context, file, query string) (body []byte, err error) {
	proxies, err := m.proxies(ctx)
	if err != nil {
		return nil, err
	}
	if err := module.CheckPath(m.path); err != nil {
		return nil, err
	}
	for proxies != "" {
		end := strings.IndexAny(proxies+",", ",|")
		proxy := strings.TrimSpace(proxies[:end])
		continueOnAnyError := strings.HasPrefix(proxies[end:], "|")
		proxies = proxies[min(end+1, len(proxies)):]
		// At this point err is the error from the previous proxy, if there was one.
		switch {
		case proxy == "off":
			return nil, cmp.Or(err, errors.New("GOPROXY is off"))
		case proxy == "direct" && m.speculative && err != nil:
			return nil, err
		case proxy == "direct":
			return m.direct(ctx, file, query)
		}
		body, err = m.client.http.Do(ctx, m.request(proxy, file))
		if err == nil || !continueOnAnyError && !fetch.IsNotFound(err) {
			break
		}
	}
	return body, err
}

// proxies returns the value of GOPROXY that applies to the module.
func (m goModule) proxies(ctx context.Context) (string, error) {
	env := m.client.settings.Shared
	if module.MatchPrefixPatterns(cmp.Or(env["GONOPROXY"], env["GOPRIVATE"]), m.path) {
		return "direct", nil
	}
	if proxies := env["GOPROXY"]; proxies != "" {
		return proxies, nil
	}
	return m.client.defaultRegistry(ctx, "install Go, or set GOPROXY", registryQuery{command: "go env GOPROXY"})
}

// direct has the go command read the module from its repository, with the user's credentials.
func (m goModule) direct(ctx context.Context, file, query string) ([]byte, error) {
	// The user has listed the hosts of private modules, so only those hosts may have private addresses.
	if settings := m.client.settings; settings.Shared.ModuleHosts(m.path) == nil {
		host, _, _ := strings.Cut(m.path, "/")
		if err := settings.Guard.Check(ctx, run.Host{Name: strings.ToLower(host), Port: 443}); err != nil {
			return nil, fmt.Errorf("the sweep does not connect to %w", err)
		}
	}
	output, err := m.goList(ctx, query)
	var info goInfo
	if err == nil {
		err = json.Unmarshal([]byte(output), &info)
	}
	switch {
	case err != nil && m.speculative:
		return nil, fetch.StatusError{Status: http.StatusNotFound}
	case err != nil:
		return nil, err
	case query == "":
		return []byte(strings.Join(info.Versions, "\n")), nil
	case strings.HasSuffix(file, ".mod"):
		return os.ReadFile(info.GoMod)
	default:
		return []byte(output), nil
	}
}

func (m goModule) goList(ctx context.Context, query string) (string, error) {
	command := []string{"go", "list", "-m", "-json", "-retracted"}
	if query == "" {
		command = append(command, "-versions", m.path)
	} else {
		command = append(command, m.path+"@"+query)
	}
	env := toolchain.Env{
		"GOPROXY":             "direct",
		"GOFLAGS":             "-mod=mod",
		"GOWORK":              "off",
		"GOTOOLCHAIN":         "local",
		"GIT_TERMINAL_PROMPT": "0",
	}
	return inTempDir(func(dir string) (string, error) { return m.client.runTool(ctx, dir, env, command...) })
}
