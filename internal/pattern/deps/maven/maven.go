// Package maven works out which dependencies a Maven build has, and where their versions are written.
//
// It follows Maven's rules for inheritance, properties, profiles, dependency management and conflicts. The libraries
// that compute an effective POM cannot be used for this: they lose the place of each value, and silently drop what they
// cannot resolve.
package maven

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/literal"
	"pawl/internal/toolchain"
)

// Build is what a Maven or Gradle build declares.
type Build struct {
	// Files lists the build files that were read.
	Files []string
	// Dependencies has an entry for each declaration, so a package may appear several times.
	Dependencies []Dependency
	Repositories []Repository
	// Undescribed lists the packages whose own dependencies are not known, because their POMs are missing or incomplete.
	Undescribed []string
	Uses        Uses
}

// Dependency is one declaration of a dependency, a parent or a BOM.
type Dependency struct {
	// Name is group:artifact. It is empty if Err is about a whole file or statement.
	Name string
	// Version is a single version or a range.
	Version literal.Value
	// File has the declaration.
	File string
	// Through is the parent, BOM or dependency from a registry that determines the version, if there is one.
	Through string
	// Err says why the version is not known.
	Err error
}

// Repository is a Maven repository that a build declares.
type Repository struct {
	ID, URL string
	// SnapshotsOnly means that the repository is not asked for releases.
	SnapshotsOnly bool
}

// Remote reads from Maven repositories. Its functions ask the user's repositories as well as those that they are given.
type Remote struct {
	// POM returns the text of a package's POM.
	POM func(declared []Repository, name, version string) (string, error)
	// Versions lists the versions of a package.
	Versions func(declared []Repository, name string) ([]string, error)
}

// errOffline is the error for what cannot be known without a [Remote].
var errOffline = errors.New("no registry was asked")

// remoteError is a POM that could not be read from a registry.
type remoteError struct {
	name, version string
	cause         error
}

func (e *remoteError) Error() string {
	return fmt.Sprintf("the POM of %s %s could not be read: %v", e.name, e.version, e.cause)
}

func (e *remoteError) Unwrap() error { return e.cause }

// Resolver reads the Maven builds of one commit. It is safe for concurrent use.
type Resolver struct {
	files  toolchain.Files
	remote *Remote

	// own returns the repository's own POMs by the names of their packages.
	own func() map[string][]*pom
	// local caches the repository's POMs by path.
	local fetch.Memo[*pom]
	// The keys of these caches include the repositories that were asked, because each module may have its own.
	fetched fetch.Memo[*pom]
	models  fetch.Memo[*model]
}

// NewResolver returns a resolver for a commit that has some POMs of its own. If remote is nil, it makes no requests
// and finds no indirect dependencies.
func NewResolver(files toolchain.Files, poms []string, remote *Remote) *Resolver {
	r := &Resolver{files: files, remote: remote}
	r.own = sync.OnceValue(func() map[string][]*pom {
		byName := map[string][]*pom{}
		for _, file := range poms {
			// A broken POM is reported when its own build is read.
			if p, err := r.readLocal(file); err == nil {
				byName[p.name()] = append(byName[p.name()], p)
			}
		}
		return byName
	})
	return r
}

// Read returns the build that starts at a POM, with all its modules except those for which skip is true.
func (r *Resolver) Read(file string, skip func(file string) bool) (Build, error) {
	if _, err := r.readLocal(file); err != nil {
		return Build{}, err
	}
	b := Build{Files: []string{file}}
	modules := map[string]bool{}
	var models []*model
	// The list grows as modules are found.
	for i := 0; i < len(b.Files); i++ {
		p, err := r.readLocal(b.Files[i])
		if err != nil {
			b.Dependencies = append(b.Dependencies, Dependency{File: b.Files[i], Err: err})
			continue
		}
		base := r.newModel(p, "")
		modules[base.ownName()] = true
		base.addTo(&b)
		if r.remote != nil {
			known := len(b.Dependencies)
			base.addIndirectTo(&b, base.dependencies)
			for _, d := range b.Dependencies[known:] {
				b.Uses.Add(d.Name, false)
			}
		}
		models = append(models, base)
		for _, id := range base.profiles() {
			profile := r.newModel(p, id)
			profile.addTo(&b)
			models = append(models, profile)
		}
		for _, module := range p.modules() {
			if file := r.pomAt(p, base.expandText(module)); !slices.Contains(b.Files, file) && !skip(file) {
				b.Files = append(b.Files, file)
			}
		}
	}
	b.addUses(models)
	// A declaration may get its version only in a profile or in a module that inherits it.
	type declaration struct{ name, file string }
	resolved := map[declaration]bool{}
	for _, d := range b.Dependencies {
		if d.Err == nil {
			resolved[declaration{d.Name, d.File}] = true
		}
	}
	b.Dependencies = slices.DeleteFunc(b.Dependencies, func(d Dependency) bool {
		_, undefined := errors.AsType[undefinedError](d.Err)
		return modules[d.Name] || r.own()[d.Name] != nil || undefined && resolved[declaration{d.Name, d.File}]
	})
	return b, nil
}

// Managed returns the version that a BOM from a registry gives to a package, or "" if it gives none.
func (r *Resolver) Managed(declared []Repository, bom Dependency, name string) (string, error) {
	m, err := r.modelOf(declared, bom.Name, bom.Version.Text)
	if err != nil {
		return "", err
	}
	d := m.manage(managementKey{name: name, kind: "jar"})
	return d.Version.Text, d.Err
}

// pomAt returns the POM that a path in another POM refers to. The path may be that of the POM's directory.
func (r *Resolver) pomAt(from *pom, relative string) string {
	file := path.Join(path.Dir(from.file), strings.ReplaceAll(relative, `\`, "/"))
	if r.files.Has(file) && strings.HasSuffix(file, ".xml") {
		return file
	}
	return path.Join(file, "pom.xml")
}

func (r *Resolver) readLocal(file string) (*pom, error) {
	return r.local.Do(file, func() (*pom, error) {
		if !r.files.Has(file) {
			return nil, errors.New("it is listed as a module, but is not committed")
		}
		source, err := r.files.Read(file)
		if err != nil {
			return nil, err
		}
		return parsePOM(file, source)
	})
}

// provides reports whether a POM in the repository is the one that some coordinates refer to.
func (p *pom) provides(name, version string) bool {
	return p.name() == name && (p.Version.text == version || strings.Contains(p.Version.text+version, "${"))
}

// find returns the POM of a package from the repository or else from a registry.
func (r *Resolver) find(declared []Repository, name, version string) (*pom, error) {
	for _, p := range r.own()[name] {
		if p.provides(name, version) {
			return p, nil
		}
	}
	if r.remote == nil {
		return nil, errOffline
	}
	p, err := r.fetched.Do(fmt.Sprint(declared, name, ":", version), func() (*pom, error) {
		source, err := r.remote.POM(declared, name, version)
		if err != nil {
			return nil, err
		}
		return parsePOM("", source)
	})
	if err != nil {
		return nil, &remoteError{name, version, err}
	}
	return p, nil
}

// parentOf returns the parent of a POM that has one.
func (r *Resolver) parentOf(p *pom, declared []Repository) (*pom, error) {
	name, version, relative := p.Parent.name(), p.Parent.Version.text, ".."
	if p.Parent.RelativePath != nil {
		relative = p.Parent.RelativePath.text
	}
	if p.file != "" && relative != "" {
		// Maven 4 takes missing coordinates from the parent's file.
		local, err := r.readLocal(r.pomAt(p, relative))
		if err == nil && (version == "" || local.provides(name, version)) {
			return local, nil
		}
	}
	return r.find(declared, name, version)
}

// modelOf returns the model of a BOM or a dependency.
func (r *Resolver) modelOf(declared []Repository, name, version string) (*model, error) {
	return r.models.Do(fmt.Sprint(declared, name, ":", version), func() (*model, error) {
		p, err := r.find(declared, name, version)
		if err != nil {
			return nil, err
		}
		return r.newModel(p, "", declared...), nil
	})
}
