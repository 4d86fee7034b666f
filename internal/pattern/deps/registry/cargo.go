package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

const (
	// cratesIO is Cargo's name for its default registry.
	cratesIO = "crates-io"
	// sparsePrefix starts the URL of an index that is served over HTTP rather than as a git repository.
	sparsePrefix = "sparse+"
)

var cargoBackend = backend{
	newLookup: newCargoLookup,
	// Every crate that does not come from crates.io is private.
	privateFilter: func(context.Context, *Client, *lockfile.Project, toolchain.Files) privateFilter {
		return func(pkg *lockfile.Package) bool {
			return !strings.HasSuffix(pkg.Source, "/crates.io-index") && !strings.Contains(pkg.Source, "//index.crates.io")
		}
	},
	listsRanges:          true,
	certificateVariables: []string{"CARGO_HTTP_CAINFO"},
}

// cargoSource is an entry of the source table or the registries table in Cargo's settings. The two tables share one
// namespace.
type cargoSource struct {
	ReplaceWith string `toml:"replace-with"`
	Registry    string
	Index       string
	Token       string
}

type cargoSources map[string]cargoSource

// read merges a settings file into the sources. Its values override earlier ones.
func (all cargoSources) read(settings string) error {
	var config struct{ Source, Registries cargoSources }
	err := toml.Unmarshal([]byte(settings), &config)
	for _, table := range []cargoSources{config.Source, config.Registries} {
		for name, s := range table {
			earlier := all[name]
			all[name] = cargoSource{
				ReplaceWith: cmp.Or(s.ReplaceWith, earlier.ReplaceWith),
				Index:       cmp.Or(s.Index, s.Registry, earlier.Index),
				Token:       cmp.Or(s.Token, earlier.Token),
			}
		}
	}
	return err
}

// resolve follows the replacements for a lockfile's source, and returns the final index with its token.
// It skips a replacement that is a local directory, because that never has new releases.
func (all cargoSources) resolve(locked string, env toolchain.Env) (index, token string) {
	name := cratesIO
	if !strings.HasSuffix(locked, "/crates.io-index") {
		index = strings.TrimPrefix(locked, "registry+")
		name = all.nameOf(index)
	}
	for range len(all) + 1 { // The bound ends a cycle of replacements.
		variable := "CARGO_REGISTRIES_" + variableName(name)
		if configured := cmp.Or(env[variable+"_INDEX"], all[name].Index); configured != "" && name != cratesIO {
			index = configured
			token = cmp.Or(env[variable+"_TOKEN"], all[name].Token)
		}
		name = all[name].ReplaceWith
		if name == "" {
			break
		}
	}
	return index, token
}

// nameOf returns the name of the source for an index. Among several, it prefers one with a replacement or a token.
func (all cargoSources) nameOf(index string) (name string) {
	for _, candidate := range slices.Sorted(maps.Keys(all)) {
		s := all[candidate]
		if sameURL(s.Index, index) && (name == "" || s.ReplaceWith != "" || s.Token != "") {
			name = candidate
		}
	}
	return name
}

// readCargoSources reads the user's settings, and then the project's.
func readCargoSources(settings Settings, p *lockfile.Project, files toolchain.Files) (cargoSources, error) {
	fromProject, err := readInherited(files, p.Dir(), toolchain.CargoConfig)
	if err != nil {
		return nil, err
	}
	fromUser := []string{settings.file(toolchain.CargoConfig), settings.file(".cargo/credentials.toml")}
	sources := cargoSources{}
	for _, content := range slices.Concat(fromUser, fromProject) {
		if err := sources.read(content); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func newCargoLookup(c *Client, p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	sources, err := readCargoSources(c.settings, p, files)
	if err != nil {
		return nil, fmt.Errorf("a file of Cargo's settings: %w", err)
	}
	return func(ctx context.Context, pkg *lockfile.Package) (_ *Listing, err error) {
		index, token := sources.resolve(pkg.Source, c.settings.User)
		if index == "" {
			index, err = c.defaultRegistries.Do(cratesIO, func() (string, error) { return defaultCargoIndex(ctx, c) })
			if err != nil {
				return nil, err
			}
		}
		indexURL, isSparse := strings.CutPrefix(index, sparsePrefix)
		if !isSparse {
			return nil, errors.New("its registry's index is a git repository, and Pawl reads only sparse indexes")
		}
		// A token belongs to the name of a registry, and a repository can give that name to any URL.
		if !c.settings.isUserRegistry(indexURL) {
			token = ""
		}
		r := fetch.Request{URL: joinURL(indexURL, cargoIndexPath(strings.ToLower(pkg.Name))), Authorization: token}
		return c.fetchListing(ctx, r, pkg.Version, func(body []byte, installed string) (*Listing, error) {
			l, err := parseCargoIndex(body, installed)
			if err == nil {
				config := fetch.Request{URL: joinURL(indexURL, "config.json"), Authorization: token}
				l.archive = func(ctx context.Context, r Release) (Archive, error) { return c.crate(ctx, config, pkg.Name, r) }
			}
			return l, err
		})
	}, nil
}

// crate returns the archive of a release, from the URL in the configuration of its index.
func (c *Client) crate(ctx context.Context, config fetch.Request, name string, r Release) (Archive, error) {
	body, err := c.fetchDocument(ctx, config)
	if err != nil {
		return Archive{}, err
	}
	link := gjson.GetBytes(body, "dl").Str
	if link != "" && !strings.Contains(link, "{") {
		link = joinURL(link, "{crate}/{version}/download")
	}
	prefix := path.Dir(cargoIndexPath(name))
	return c.linkedArchive(config, strings.NewReplacer("{crate}", name, "{version}", r.Version, "{prefix}", prefix,
		"{lowerprefix}", strings.ToLower(prefix), "{sha256-checksum}", r.checksum).Replace(link))
}

// defaultCargoIndex returns the index that Cargo uses by default. No command prints that, but Cargo names its cache of
// an index after the host, so this function has Cargo resolve a dummy package and then looks at the cache.
func defaultCargoIndex(ctx context.Context, c *Client) (string, error) {
	const manifest = `workspace = {}
package = {name = 'probe', version = '0.0.0'}
lib = {path = 'lib.rs'}
dependencies = {a = '=0.0.0-0'}
`
	return inTempDir(func(dir string) (string, error) {
		if err := disk.WriteFiles(dir, map[string]string{"Cargo.toml": manifest}); err != nil {
			return "", err
		}
		env := toolchain.Env{"CARGO_HOME": dir, "CARGO_NET_RETRY": "0", "CARGO_TERM_QUIET": "true"}
		_, err := c.runTool(ctx, dir, env, "cargo", "generate-lockfile") // This is expected to fail.
		caches, _ := filepath.Glob(filepath.Join(dir, "registry/index/*-*"))
		if len(caches) != 1 {
			return "", fmt.Errorf("no setting names the registry, and Cargo did not say: %w", err)
		}
		name := filepath.Base(caches[0])
		indexURL := "https://" + name[:strings.LastIndex(name, "-")]
		c.settings.allowPrivate(indexURL)
		return sparsePrefix + indexURL, nil
	})
}

// cargoIndexPath returns the path of a crate's file in an index.
func cargoIndexPath(name string) string {
	switch len(name) {
	case 1, 2:
		return fmt.Sprintf("%d/%s", len(name), name)
	case 3:
		return "3/" + name[:1] + "/" + name
	default:
		return name[:2] + "/" + name[2:4] + "/" + name
	}
}

// parseCargoIndex reads a crate's file in an index, which has one JSON object for each release.
func parseCargoIndex(body []byte, installed string) (*Listing, error) {
	var releases []Release
	required := requirements{}
	decoder := json.NewDecoder(bytes.NewReader(body))
	for decoder.More() {
		var entry struct {
			Vers, Pubtime, Cksum string
			Yanked               bool
			RustVersion          string `json:"rust_version"`
			Deps                 []struct{ Name, Package, Req, Kind string }
		}
		if err := decoder.Decode(&entry); err != nil || entry.Vers == "" {
			return nil, errNoVersions
		}
		r := Release{Version: entry.Vers, Time: parseTime(entry.Pubtime), MinLanguage: entry.RustVersion}
		r.checksum = entry.Cksum
		if entry.Yanked {
			r.Withdrawn = "yanked"
		}
		for _, d := range entry.Deps {
			if name := cmp.Or(d.Package, d.Name); r.Version == installed && d.Kind != "dev" {
				required[name] = append(required[name], d.Req)
			}
		}
		releases = append(releases, r)
	}
	if releases == nil {
		return nil, errNoVersions
	}
	l := newListing(ecosystem.Cargo, installed, releases)
	l.requires = required.get
	return l, nil
}
