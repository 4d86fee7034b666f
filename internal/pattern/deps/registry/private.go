package registry

import (
	"strings"

	"golang.org/x/mod/module"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

// Private returns the names of a project's packages that the settings keep apart from the public registry:
// private Go modules, npm scopes with a registry of their own, and crates that are not from crates.io.
// Python has no such setting, as a private index cannot be told from a mirror.
func (c *Client) Private(p *lockfile.Project, files toolchain.Files) (names []string) {
	var rc npmrc
	if p.Ecosystem == ecosystem.NPM {
		rc, _ = c.npmSettings(p, files, c.Shared) // The look-up reports the error.
	}
	for _, pkg := range p.Packages {
		private := false
		switch p.Ecosystem {
		case ecosystem.Go:
			private = module.MatchPrefixPatterns(c.Shared["GOPRIVATE"], pkg.Name)
		case ecosystem.NPM:
			scope, _, _ := strings.Cut(pkg.Name, "/")
			own := rc[scope+":registry"]
			private = own != "" && authKey(own) != authKey(rc["registry"]) && !strings.Contains(own, "//registry.npmjs.org")
		case ecosystem.Cargo:
			private = !strings.HasSuffix(pkg.Source, "/crates.io-index") && !strings.Contains(pkg.Source, "//index.crates.io")
		case ecosystem.Python:
		}
		if private {
			names = append(names, pkg.Name)
		}
	}
	return names
}
