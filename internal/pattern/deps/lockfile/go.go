package lockfile

import (
	"cmp"
	"errors"
	"go/version"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

const (
	// goStdlib is OSV's name for Go's standard library.
	goStdlib = "stdlib"
	// latestPatch completes a `go` line that has no patch number. Such a module builds with the latest patch release.
	latestPatch = ".99"
)

var goFiles = fileSet{
	ecosystem: ecosystem.Go,
	formats:   []format{{named(`go\.mod`), readGo}},
	stdlib: &Stdlib{
		Name:    goStdlib,
		Display: func(v string) string { return "go" + strings.TrimSuffix(strings.TrimPrefix(v, "v"), latestPatch) },
		Caveat:  "what counts is the Go that builds it, and go.mod allows this one",
	},
	openRanges: true,
}

func readGo(p *Project, source string, files toolchain.Files) error {
	mod, err := modfile.Parse(path.Base(p.File), []byte(source), nil)
	if err != nil {
		return err
	}
	if mod.Module == nil {
		return errors.New("it has no `module` line")
	}
	p.MinLanguage = "1.16" // The go command assumes this version if there is no `go` line.
	if mod.Go != nil {
		p.MinLanguage = mod.Go.Version
		p.add(goStdlib, stdlibVersion(mod))
	}
	for _, exclude := range mod.Exclude {
		p.Excluded = append(p.Excluded, exclude.Mod.String())
	}
	fromWorkspace, err := workspaceReplacements(files, p.Dir())
	if err != nil {
		return err
	}
	mod.Replace = slices.DeleteFunc(mod.Replace, func(own *modfile.Replace) bool {
		return slices.ContainsFunc(fromWorkspace, func(r *modfile.Replace) bool { return r.Old.Path == own.Old.Path })
	})
	mod.Replace = append(mod.Replace, fromWorkspace...)
	if err := addGoModules(p, mod, files); err != nil {
		return err
	}

	isVendored := files.Has(path.Join(p.Dir(), "vendor/modules.txt"))
	p.recipeFor = func(moves []Move) recipe {
		r := goRecipe(mod, fromWorkspace, moves)
		if isVendored {
			r.followUp = append(r.followUp, "go mod vendor")
		}
		return r
	}
	// A tidy module stays tidy. An untidy module gets only the checksums that its build needs.
	p.scriptPrefix = "if go mod tidy -diff >/dev/null 2>&1; then settle='mod tidy'; " +
		"else settle='list -mod=mod -deps -test ./...'; fi"
	p.scriptSuffix = "GOWORK=off go $settle >/dev/null"
	if isVendored {
		p.scriptSuffix += " && go mod vendor"
	}
	return nil
}

// addGoModules adds the modules that the project is built with.
func addGoModules(p *Project, mod *modfile.File, files toolchain.Files) error {
	required := map[string]bool{}
	for _, r := range mod.Require {
		required[r.Mod.Path] = true
		pkg := addGoModule(p, mod, r.Mod)
		if !r.Indirect {
			pkg.declare(Declaration{Name: r.Mod.Path})
		}
	}
	if version.Compare("go"+p.MinLanguage, "go1.17") >= 0 {
		return nil
	}
	// Before Go 1.17, go.mod leaves out most indirect dependencies.
	sums, err := files.Read(path.Join(p.Dir(), "go.sum"))
	if err != nil {
		return err
	}
	for name, v := range downloadedVersions(sums) {
		if !required[name] && !isReplacement(mod, name) {
			addGoModule(p, mod, module.Version{Path: name, Version: v})
		}
	}
	return nil
}

// addGoModule adds the module that is built for a requirement. It returns nil if that is a local directory.
func addGoModule(p *Project, mod *modfile.File, required module.Version) *Package {
	built := replacement(mod, required)
	pkg := p.add(built.Path, built.Version)
	if pkg != nil && built.Path != required.Path {
		pkg.Replaces = required.Path
	}
	return pkg
}

// workspaceReplacements returns the replacements in the go.work file that uses a module. They override the module's.
func workspaceReplacements(files toolchain.Files, moduleDir string) ([]*modfile.Replace, error) {
	dir := moduleDir
	for dir != "." && !files.Has(path.Join(dir, "go.work")) {
		dir = path.Dir(dir)
	}
	source, err := files.Read(path.Join(dir, "go.work"))
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork("go.work", []byte(source), nil)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return path.Join(dir, use.Path) == moduleDir }) {
		return nil, nil
	}
	return work.Replace, nil
}

// stdlibVersion returns the lowest version of Go that builds a module, in the form of a module version.
func stdlibVersion(mod *modfile.File) string {
	v := mod.Go.Version
	if mod.Toolchain != nil && version.Compare(mod.Toolchain.Name, "go"+v) > 0 {
		v, _, _ = strings.Cut(strings.TrimPrefix(mod.Toolchain.Name, "go"), "-")
	}
	if language := strings.TrimPrefix(version.Lang("go"+v), "go"); !strings.HasPrefix(v, language+".") {
		v = language + latestPatch
	}
	return "v" + v
}

// replacement returns the module that is built for a requirement. A local directory has no version.
func replacement(mod *modfile.File, required module.Version) module.Version {
	built := required
	for _, r := range mod.Replace {
		if r.Old == required {
			return r.New
		}
		if r.Old.Path == required.Path && r.Old.Version == "" {
			built = r.New
		}
	}
	return built
}

// isReplacement reports whether a module replaces a different module.
func isReplacement(mod *modfile.File, name string) bool {
	return slices.ContainsFunc(mod.Replace, func(r *modfile.Replace) bool {
		return r.New.Path == name && r.Old.Path != name
	})
}

// downloadedVersions returns the highest version of each module whose source has a checksum in go.sum.
func downloadedVersions(sums string) map[string]string {
	highest := map[string]string{}
	for line := range strings.Lines(sums) {
		fields := strings.Fields(line)
		if len(fields) != 3 {
			continue
		}
		name, v := fields[0], fields[1]
		if !strings.HasSuffix(v, "/go.mod") && semver.Compare(v, highest[name]) > 0 {
			highest[name] = v
		}
	}
	return highest
}

func goRecipe(mod *modfile.File, fromWorkspace []*modfile.Replace, moves []Move) (r recipe) {
	var b batch
	for _, m := range moves {
		target := cmp.Or(m.Path, m.Name) + "@" + m.To
		installed := module.Version{Path: m.Name, Version: m.Version}
		i := slices.IndexFunc(mod.Replace, func(r *modfile.Replace) bool { return r.New == installed })
		switch {
		case m.Name == goStdlib:
			b.add("toolchain@go"+strings.TrimPrefix(m.To, "v"), "go", "get")
		case i >= 0 && m.Path == "":
			subcommand := "mod"
			if slices.Contains(fromWorkspace, mod.Replace[i]) {
				subcommand = "work"
			} else {
				r.followUp = []string{"go mod tidy"} // An edit adds no checksum.
			}
			b.add("-replace="+mod.Replace[i].Old.String()+"="+target, "go", subcommand, "edit")
		default:
			b.add(target, "go", "get")
		}
	}
	r.commands = b.commands()
	return r
}
