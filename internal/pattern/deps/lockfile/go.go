package lockfile

import (
	"cmp"
	"errors"
	"go/version"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// AnyPatch stands for the patch level of a `go` line that names none. Such a module builds with the last one.
const AnyPatch = ".99"

func readGo(p *Project, source string, files toolchain.Files) error {
	mod, err := modfile.Parse(path.Base(p.File), []byte(source), nil)
	if err != nil {
		return err
	} else if mod.Module == nil {
		return errors.New("it has no `module` line")
	}
	p.Floor = "1.16" // What the go command assumes.
	if mod.Go != nil {
		p.Floor = mod.Go.Version
		p.addStdlib(mod)
	}
	for _, x := range mod.Exclude {
		p.Excluded = append(p.Excluded, x.Mod.String())
	}
	shared, err := workspaceReplacements(files, p.Dir())
	if err != nil {
		return err
	}
	mod.Replace = append(slices.DeleteFunc(mod.Replace, func(own *modfile.Replace) bool {
		return slices.ContainsFunc(shared, func(r *modfile.Replace) bool { return r.Old.Path == own.Old.Path })
	}), shared...)
	required := map[string]bool{}
	for _, r := range mod.Require {
		required[r.Mod.Path] = true
		target := replacement(mod, r.Mod.Path, r.Mod.Version)
		if pkg := p.add(target[0], target[1]); !r.Indirect {
			pkg.use(Use{As: r.Mod.Path})
		}
	}
	// Before 1.17, go.mod leaves out most indirect dependencies.
	if version.Compare("go"+p.Floor, "go1.17") < 0 {
		sums, err := files.Read(path.Join(p.Dir(), "go.sum"))
		if err != nil {
			return err
		}
		for name, v := range downloaded(sums) {
			if target := replacement(mod, name, v); !required[name] && !replaces(mod, name) {
				p.add(target[0], target[1])
			}
		}
	}

	p.update = func(moves []Move) recipe { return updateGo(mod, shared, moves) }
	// A module that was tidy stays so. One that was not gets only the sums that its build needs.
	p.before = "if go mod tidy -diff >/dev/null 2>&1; then settle='mod tidy'; else settle='list -mod=mod -deps -test ./...'; fi"
	p.after = "GOWORK=off go $settle >/dev/null"
	if files.Has(path.Join(p.Dir(), "vendor/modules.txt")) {
		p.after += " && go mod vendor"
	}
	return nil
}

// workspaceReplacements returns those of the go.work that uses a module, which go over the module's own.
func workspaceReplacements(files toolchain.Files, module string) ([]*modfile.Replace, error) {
	dir := module
	for dir != "." && !files.Has(path.Join(dir, "go.work")) {
		dir = path.Dir(dir)
	}
	source, err := files.Read(path.Join(dir, "go.work"))
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork("go.work", []byte(source), nil)
	if err != nil || !slices.ContainsFunc(work.Use, func(use *modfile.Use) bool { return path.Join(dir, use.Path) == module }) {
		return nil, err
	}
	return work.Replace, nil
}

func (p *Project) addStdlib(mod *modfile.File) {
	v := mod.Go.Version
	if mod.Toolchain != nil && version.Compare(mod.Toolchain.Name, "go"+v) > 0 {
		v, _, _ = strings.Cut(strings.TrimPrefix(mod.Toolchain.Name, "go"), "-")
	}
	if language := strings.TrimPrefix(version.Lang("go"+v), "go"); !strings.HasPrefix(v, language+".") {
		v = language + AnyPatch
	}
	p.add(ecosystem.Stdlib, "v"+v)
}

// replacement returns the module and the version that are built in place of a requirement. A folder has no version.
func replacement(mod *modfile.File, name, v string) [2]string {
	target := [2]string{name, v}
	for _, r := range mod.Replace {
		if r.Old.Path == name && r.Old.Version == v {
			return [2]string{r.New.Path, r.New.Version}
		} else if r.Old.Path == name && r.Old.Version == "" {
			target = [2]string{r.New.Path, r.New.Version}
		}
	}
	return target
}

// replaces reports whether a module stands in for another.
func replaces(mod *modfile.File, name string) bool {
	return slices.ContainsFunc(mod.Replace, func(r *modfile.Replace) bool { return r.New.Path == name && r.Old.Path != name })
}

// downloaded returns the highest version of each module whose files go.sum covers.
func downloaded(sums string) map[string]string {
	highest := map[string]string{}
	for line := range strings.Lines(sums) {
		if f := strings.Fields(line); len(f) == 3 && !strings.HasSuffix(f[1], "/go.mod") && semver.Compare(f[1], highest[f[0]]) > 0 {
			highest[f[0]] = f[1]
		}
	}
	return highest
}

func updateGo(mod *modfile.File, shared []*modfile.Replace, moves []Move) recipe {
	var b batch
	for _, m := range moves {
		target := cmp.Or(m.Path, m.Name) + "@" + m.To
		replaced := slices.IndexFunc(mod.Replace, func(r *modfile.Replace) bool { return r.New.Path == m.Name && r.New.Version == m.Version })
		switch {
		case m.Name == ecosystem.Stdlib:
			b.add("toolchain@go"+strings.TrimPrefix(m.To, "v"), "go", "get")
		case replaced >= 0 && m.Path == "":
			file := "mod"
			if slices.Contains(shared, mod.Replace[replaced]) {
				file = "work"
			}
			b.add("-replace="+mod.Replace[replaced].Old.String()+"="+target, "go", file, "edit")
		default:
			b.add(target, "go", "get")
		}
	}
	return recipe{commands: b.commands()}
}
