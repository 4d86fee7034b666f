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

const incompatible = "+incompatible"

// goModule is a module's path, on its way through GOPROXY.
type goModule struct {
	*Client
	path string
	// guess means that the path may well not exist. Only proxies are then asked, where there are any: a clone is slow to fail.
	guess bool
}

type goInfo struct {
	Version  string
	Versions []string
	Time     time.Time
	GoMod    string
}

func (c *Client) goModule(ctx context.Context, pkg *lockfile.Package) (*Listing, error) {
	return c.listings.Do(fmt.Sprint("go ", pkg.Name, pkg.Version, pkg.Direct()), func() (*Listing, error) {
		var (
			wg        sync.WaitGroup
			successor *Listing
			guessErr  error
		)
		if pkg.Direct() {
			wg.Go(func() { successor, guessErr = c.successor(ctx, pkg) })
		}
		l, err := goModule{Client: c, path: pkg.Name}.list(ctx, pkg.Version)
		if wg.Wait(); err != nil {
			return nil, err
		}
		l.Successor = successor
		return l, guessErr
	})
}

// Requires returns the modules that a Go module asks for.
func (c *Client) Requires(ctx context.Context, pkg *lockfile.Package) (paths []string, err error) {
	mod, err := goModule{Client: c, path: pkg.Name}.mod(ctx, pkg.Version)
	for _, required := range cmp.Or(mod, &modfile.File{}).Require {
		paths = append(paths, required.Mod.Path)
	}
	return paths, err
}

// successor looks for the highest /vN above a module. A number may have been skipped, so it tries several at a time.
func (c *Client) successor(ctx context.Context, pkg *lockfile.Package) (best *Listing, err error) {
	prefix, _, _ := module.SplitPathVersion(pkg.Name)
	major, _ := strconv.Atoi(strings.TrimPrefix(semver.Major(pkg.Version), "v"))
	form := "%s/v%d"
	if strings.HasPrefix(prefix, "gopkg.in/") {
		form = "%s.v%d"
	}
	const widest = 64
	for next, width, found := max(major, 1)+1, 2, true; found && err == nil && width <= widest; next, width = next+width, 2*width {
		listings, errs := make([]*Listing, width), make([]error, width)
		var wg sync.WaitGroup
		for i := range width {
			wg.Go(func() {
				listings[i], errs[i] = goModule{c, fmt.Sprintf(form, prefix, next+i), true}.list(ctx, pkg.Version)
			})
		}
		wg.Wait()
		found = false
		for i, l := range listings {
			// A private proxy may refuse what it does not have.
			if errs[i] != nil && !fetch.Missing(errs[i]) && fetch.Status(errs[i]) != http.StatusForbidden {
				err = errs[i]
			} else if l != nil && l.Latest != "" {
				if found = true; semver.Prerelease(l.Latest) == "" {
					best = l
				}
			}
		}
	}
	return best, err
}

func (m goModule) list(ctx context.Context, installed string) (*Listing, error) {
	versions, err := m.versions(ctx)
	if err != nil || len(versions) == 0 {
		return newListing(ecosystem.Go, installed, nil), err
	}
	// The go.mod of the latest version speaks for all of them.
	latest := slices.MaxFunc(versions, func(a, b string) int {
		return cmp.Or(cmp.Compare(goRank(a), goRank(b)), semver.Compare(a, b))
	})
	mod, err := m.mod(ctx, latest)
	if err != nil {
		return nil, err
	}
	// Once a module has a go.mod of its own, the go command passes over the major versions that it had without one.
	if (mod.Go != nil || len(mod.Require) > 0) && !strings.HasSuffix(installed, incompatible) {
		versions = slices.DeleteFunc(versions, func(v string) bool { return strings.HasSuffix(v, incompatible) })
	}
	release := func(v string) Release {
		for _, r := range mod.Retract {
			if semver.Compare(r.Low, v) <= 0 && semver.Compare(v, r.High) <= 0 {
				return Release{Version: v, Withdrawn: notice("retracted", r.Rationale)}
			}
		}
		return Release{Version: v}
	}
	releases := make([]Release, len(versions))
	for i, v := range versions {
		releases[i] = release(v)
	}
	l := newListing(ecosystem.Go, installed, releases)
	l.Installed, l.Path, l.describe = release(installed), m.path, m.describe
	if mod.Module != nil && mod.Module.Deprecated != "" {
		l.Deprecated = notice("deprecated", mod.Module.Deprecated)
	}
	return l, nil
}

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

// notice joins a word and the author's reason, if there is one.
func notice(word, reason string) string { return strings.TrimSuffix(word+": "+reason, ": ") }

// versions lists the module's tags or, if it has none, its last commit.
func (m goModule) versions(ctx context.Context) ([]string, error) {
	list, err := m.get(ctx, "@v/list", "")
	var versions []string
	for line := range strings.Lines(string(list)) {
		v, _, _ := strings.Cut(strings.TrimSpace(line), " ")
		if v != "" && !semver.IsValid(v) {
			return nil, errors.New("the proxy's answer is not a list of versions")
		} else if module.Check(m.path, v) == nil && !module.IsPseudoVersion(v) {
			versions = append(versions, v)
		}
	}
	if err != nil || len(versions) > 0 || m.guess {
		return versions, err
	}
	latest, err := m.info(ctx, "@latest", "latest")
	if fetch.Missing(err) {
		return nil, nil // A proxy need not offer that.
	}
	return []string{latest.Version}, err
}

func (m goModule) describe(ctx context.Context, r Release) (Release, error) {
	mod, err := m.mod(ctx, r.Version)
	if err != nil {
		return r, err
	}
	if mod.Go != nil {
		r.Floor = mod.Go.Version
	}
	if m.Dates {
		var info goInfo
		info, err = m.info(ctx, versionFile(r.Version, ".info"), r.Version)
		r.Time = info.Time
	}
	return r, err
}

func versionFile(version, extension string) string {
	escaped, _ := module.EscapeVersion(version) // It is a valid version.
	return "@v/" + escaped + extension
}

func (m goModule) info(ctx context.Context, file, query string) (info goInfo, err error) {
	body, err := m.get(ctx, file, query)
	if err == nil && (json.Unmarshal(body, &info) != nil || !semver.IsValid(info.Version)) {
		err = errors.New("the proxy's answer does not describe a version")
	}
	return info, err
}

func (m goModule) mod(ctx context.Context, version string) (*modfile.File, error) {
	body, err := m.get(ctx, versionFile(version, ".mod"), version)
	if err != nil {
		return nil, err
	}
	return modfile.ParseLax("its go.mod", body, nil)
}

// get reads a file of the proxy protocol, going down GOPROXY as the go command does. query names the same version to that command.
func (m goModule) get(ctx context.Context, file, query string) ([]byte, error) {
	return m.goFiles.Do(m.path+"/"+file, func() (body []byte, err error) {
		proxies, err := m.proxies(ctx)
		escaped, pathErr := module.EscapePath(m.path)
		for err = cmp.Or(err, pathErr); proxies != "" && pathErr == nil; {
			end := strings.IndexAny(proxies+",", ",|")
			proxy, always := strings.TrimSpace(proxies[:end]), strings.HasPrefix(proxies[end:], "|")
			proxies = proxies[min(end+1, len(proxies)):]
			switch {
			case proxy == "off":
				return nil, cmp.Or(err, errors.New("GOPROXY is off"))
			case proxy == "direct" && m.guess && err != nil:
				return nil, err
			case proxy == "direct":
				return m.direct(ctx, file, query)
			case !strings.Contains(proxy, "://"):
				proxy = "https://" + proxy
			}
			body, err = m.HTTP.Do(ctx, fetch.Request{URL: strings.TrimSuffix(proxy, "/") + "/" + escaped + "/" + file, Authorization: m.netrc(proxy)})
			if err == nil || !always && !fetch.Missing(err) {
				break
			}
		}
		return body, err
	})
}

// proxies returns GOPROXY as it holds for the module.
func (m goModule) proxies(ctx context.Context) (string, error) {
	if module.MatchPrefixPatterns(cmp.Or(m.Shared["GONOPROXY"], m.Shared["GOPRIVATE"]), m.path) {
		return "direct", nil
	}
	if set := m.Shared["GOPROXY"]; set != "" {
		return set, nil
	}
	return m.ask(ctx, "install Go, or set GOPROXY", question{command: "go env GOPROXY"})
}

// direct has the go command read a module from its own repository, with the user's access to that.
func (m goModule) direct(ctx context.Context, file, query string) ([]byte, error) {
	command := []string{"go", "list", "-m", "-json", "-retracted", m.path + "@" + query}
	if query == "" {
		command = []string{"go", "list", "-m", "-json", "-retracted", "-versions", m.path}
	}
	host, _, _ := strings.Cut(m.path, "/")
	// The user has named the host of a private module, so that host may have a private address.
	if m.Shared.ModuleHosts(m.path) == nil {
		if err := m.Guard.Check(ctx, run.Host{Name: strings.ToLower(host), Port: 443}); err != nil {
			return nil, fmt.Errorf("the sweep does not connect to %w", err)
		}
	}
	said, err := m.inScratch(func(dir string) (string, error) {
		return m.run(ctx, dir, toolchain.Env{"GOPROXY": "direct", "GOFLAGS": "-mod=mod", "GOWORK": "off", "GOTOOLCHAIN": "local", "GIT_TERMINAL_PROMPT": "0"}, command...)
	})
	var info goInfo
	switch err = cmp.Or(err, json.Unmarshal([]byte(said), &info)); {
	case err != nil && m.guess:
		return nil, fetch.StatusError{Status: http.StatusNotFound}
	case err != nil:
		return nil, err
	case query == "":
		return []byte(strings.Join(info.Versions, "\n")), nil
	case strings.HasSuffix(file, ".mod"):
		return os.ReadFile(info.GoMod)
	default:
		return []byte(said), nil
	}
}
