package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

const (
	// defaultSource is Cargo's name for the registry that it uses unless told otherwise.
	defaultSource = "crates-io"
	sparse        = "sparse+"
)

// cargoSource is a table of [source] or of [registries], which share their names.
type cargoSource struct {
	ReplaceWith string `toml:"replace-with"`
	Registry    string
	Index       string
	Token       string
}

type cargoSources map[string]cargoSource

func (all cargoSources) read(source string) error {
	var config struct{ Source, Registries cargoSources }
	err := toml.Unmarshal([]byte(source), &config)
	for _, tables := range []cargoSources{config.Source, config.Registries} {
		for name, s := range tables {
			was := all[name]
			all[name] = cargoSource{ReplaceWith: cmp.Or(s.ReplaceWith, was.ReplaceWith), Index: cmp.Or(s.Index, s.Registry, was.Index), Token: cmp.Or(s.Token, was.Token)}
		}
	}
	return err
}

// find follows a lockfile's source through its replacements. One that is a folder has no new releases, and is passed over.
func (all cargoSources) find(locked string, env toolchain.Env) (index, token string) {
	name, index := defaultSource, ""
	if !strings.HasSuffix(locked, "/crates.io-index") {
		name, index = "", strings.TrimPrefix(locked, "registry+")
		// Of several tables for one index, that with a replacement or a token counts.
		for _, candidate := range slices.Sorted(maps.Keys(all)) {
			if s := all[candidate]; strings.TrimSuffix(s.Index, "/") == strings.TrimSuffix(index, "/") && (name == "" || s.ReplaceWith+s.Token != "") {
				name = candidate
			}
		}
	}
	for range len(all) + 1 {
		variable := "CARGO_REGISTRIES_" + variableName(name)
		if set := cmp.Or(env[variable+"_INDEX"], all[name].Index); set != "" && name != defaultSource {
			index, token = set, cmp.Or(env[variable+"_TOKEN"], all[name].Token)
		}
		if name = all[name].ReplaceWith; name == "" {
			break
		}
	}
	return index, token
}

func (c *Client) cargo(p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	own, err := inherited(files, p.Dir(), toolchain.CargoConfig)
	sources := cargoSources{}
	for _, source := range append([]string{c.file(toolchain.CargoConfig), c.file(".cargo/credentials.toml")}, own...) {
		if err = cmp.Or(err, sources.read(source)); err != nil {
			return nil, fmt.Errorf("a file of Cargo's settings: %w", err)
		}
	}
	return func(ctx context.Context, pkg *lockfile.Package) (_ *Listing, err error) {
		index, token := sources.find(pkg.Source, c.User)
		if index == "" {
			index, err = c.answers.Do(defaultSource, func() (string, error) { return c.askCargo(ctx) })
		}
		address, isSparse := strings.CutPrefix(index, sparse)
		if err != nil || !isSparse {
			return nil, cmp.Or(err, errors.New("its registry's index is a git repository, and Pawl reads only sparse ones"))
		}
		// A token is bound to the name of a registry, which a repository can give to any address.
		if !c.isOwn(index) {
			token = ""
		}
		r := fetch.Request{URL: strings.TrimSuffix(address, "/") + "/" + indexPath(strings.ToLower(pkg.Name)), Authorization: token}
		return c.list(ctx, r, pkg.Version, func(body []byte) (*Listing, error) { return parseIndex(body, pkg.Version) })
	}, nil
}

// askCargo finds the default index. Cargo has no command that prints it, but names its copy of an index after the host.
func (c *Client) askCargo(ctx context.Context) (string, error) {
	return c.inScratch(func(dir string) (string, error) {
		const probe = "workspace = {}\npackage = {name = 'probe', version = '0.0.0'}\nlib = {path = 'lib.rs'}\ndependencies = {a = '=0.0.0-0'}\n"
		if err := disk.WriteFiles(dir, map[string]string{"Cargo.toml": probe}); err != nil {
			return "", err
		}
		_, err := c.run(ctx, dir, toolchain.Env{"CARGO_HOME": dir, "CARGO_NET_RETRY": "0", "CARGO_TERM_QUIET": "true"}, "cargo", "generate-lockfile")
		copies, _ := filepath.Glob(filepath.Join(dir, "registry/index/*-*"))
		if len(copies) != 1 {
			return "", fmt.Errorf("no setting names the registry, and Cargo did not say: %w", err)
		}
		name := filepath.Base(copies[0])
		address := "https://" + name[:strings.LastIndex(name, "-")]
		c.trust(address)
		return sparse + address, nil
	})
}

func indexPath(name string) string {
	switch len(name) {
	case 1, 2:
		return fmt.Sprintf("%d/%s", len(name), name)
	case 3:
		return "3/" + name[:1] + "/" + name
	default:
		return name[:2] + "/" + name[2:4] + "/" + name
	}
}

func parseIndex(body []byte, installed string) (*Listing, error) {
	var releases []Release
	for lines := json.NewDecoder(bytes.NewReader(body)); lines.More() || releases == nil; {
		var entry struct {
			Vers, Pubtime string
			Yanked        bool
			RustVersion   string `json:"rust_version"`
		}
		if err := lines.Decode(&entry); err != nil || entry.Vers == "" {
			return nil, errors.New("the registry's answer does not list versions")
		}
		r := Release{Version: entry.Vers, Floor: entry.RustVersion}
		r.Time, _ = time.Parse(time.RFC3339, entry.Pubtime) // Without one, its age is unknown.
		if entry.Yanked {
			r.Withdrawn = "yanked"
		}
		releases = append(releases, r)
	}
	return newListing(ecosystem.Cargo, installed, releases), nil
}
