package lockfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

var errNoLockfile = errors.New("no lockfile that Pawl reads says which versions are installed. " +
	"Commit one, or list this file under `with: {exclude: […]}`")

// coverage maps each directory to the project whose lockfile covers it. A nil project is a broken lockfile.
type coverage map[coveredDir]*Project

type coveredDir struct {
	ecosystem ecosystem.Ecosystem
	path      string
}

func (c coverage) add(p *Project) {
	for _, dir := range p.coveredDirs {
		c[coveredDir{p.Ecosystem, path.Join(p.Dir(), dir)}] = p
	}
}

func (c coverage) addBroken(p *Project) { c[coveredDir{p.Ecosystem, p.Dir()}] = nil }

// check returns an error if a manifest has dependencies that no lockfile covers.
func (c coverage) check(files toolchain.Files, manifest string) error {
	for _, set := range supported {
		hasDependencies := set.manifests[path.Base(manifest)]
		if hasDependencies == nil {
			continue
		}
		source, err := files.Read(manifest)
		if err != nil {
			return err
		}
		if !hasDependencies.MatchString(source) {
			return checkSyntax(manifest, source)
		}
		return c.checkSource(set.ecosystem, manifest, source)
	}
	return nil
}

// checkSyntax returns an error if a manifest is too broken to show whether it has dependencies.
func checkSyntax(manifest, source string) error {
	if path.Ext(manifest) == ".json" {
		return json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(source), "{}")), new(struct{}))
	}
	return toml.Unmarshal([]byte(source), new(struct{}))
}

func (c coverage) checkSource(e ecosystem.Ecosystem, manifest, source string) error {
	if p := c[coveredDir{e, path.Dir(manifest)}]; p != nil {
		if p.checkManifest == nil {
			return nil
		}
		return p.checkManifest(source)
	}
	for dir := manifest; dir != "."; {
		dir = path.Dir(dir)
		if p, found := c[coveredDir{e, dir}]; found && p == nil {
			return nil // The manifest may belong to this broken lockfile, which is reported already.
		}
	}
	return errNoLockfile
}
