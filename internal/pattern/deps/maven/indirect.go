package maven

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"pawl/internal/pattern/deps/fetch"
)

// maxGraph limits the dependencies of one module. The largest real applications have about a thousand.
const maxGraph = 10_000

// vertex is a dependency in a module's graph.
type vertex struct {
	Dependency
	key managementKey
	// exclusions are those on the path from the module to the dependency.
	exclusions []coordinates
	// top is the package from a registry with which that path starts. It is empty while the path is in the repository.
	top string

	// model describes the dependency, unless err is set.
	model *model
	err   error
}

// excludes reports whether the path to a vertex rules out a package.
func (v *vertex) excludes(name string) bool {
	group, artifact := splitName(name)
	return slices.ContainsFunc(v.exclusions, func(c coordinates) bool {
		return (c.Group.text == "*" || c.Group.text == group) && (c.Artifact.text == "*" || c.Artifact.text == artifact)
	})
}

// addIndirectTo adds what some of a module's dependencies depend on to a build. As in Maven, the version that is
// nearest to the module wins, and then the first, unless the module's dependency management gives one.
func (m *model) addIndirectTo(b *Build, direct []entry) {
	fail := func(err error) { b.Dependencies = append(b.Dependencies, Dependency{File: m.chain[0].file, Err: err}) }
	if m.parentErr != nil {
		return // This has been reported already.
	}
	for _, bom := range m.boms() {
		if bom.Err != nil {
			fail(fmt.Errorf("its indirect dependencies are not known: %w", bom.Err))
			return
		}
	}
	seen := map[managementKey]bool{}
	var level []*vertex
	for _, e := range direct {
		seen[m.keyOf(e)] = true
		// A dependency without a version has been reported already.
		if v := m.vertex(e); v.Err == nil {
			level = append(level, v)
		}
	}
	for len(level) > 0 {
		if len(seen) > maxGraph {
			fail(fmt.Errorf("it has more than %d indirect dependencies", maxGraph))
			return
		}
		m.load(level)
		var next []*vertex
		for _, v := range level {
			if v.err != nil {
				m.addFailure(b, v.Name, v.err)
				continue
			}
			for _, child := range m.children(v, seen) {
				if child.Err != nil {
					m.addFailure(b, v.Name, child.Err)
					continue
				}
				next = append(next, child)
				b.Dependencies = append(b.Dependencies, child.Dependency)
			}
		}
		level = next
	}
}

// addFailure records that the dependencies of a package are not all known. If the package's own POM is to blame, no
// later scan can do better, and Maven too builds without them.
func (m *model) addFailure(b *Build, name string, err error) {
	if _, undefined := errors.AsType[undefinedError](err); undefined || fetch.IsNotFound(err) {
		b.Undescribed = append(b.Undescribed, name)
		return
	}
	// Without the name of each POM, a report can put all that one outage affects on one line.
	if remote, ok := errors.AsType[*remoteError](err); ok {
		err = remote.cause
	}
	err = fmt.Errorf("its own dependencies are not known: %w", err)
	b.Dependencies = append(b.Dependencies, Dependency{Name: name, File: m.chain[0].file, Err: err})
}

// vertex returns one of the model's own dependencies.
func (m *model) vertex(e entry) *vertex {
	v := &vertex{Dependency: m.dependency(e), key: m.keyOf(e), exclusions: m.exclusions(e)}
	if len(v.exclusions) == 0 {
		v.exclusions = m.manage(v.key).exclusions
	}
	return v
}

// load reads the POMs of some dependencies of a module, in parallel.
func (m *model) load(vertices []*vertex) {
	var group errgroup.Group
	group.SetLimit(fetch.Parallel)
	for _, v := range vertices {
		group.Go(func() error {
			var version string
			if version, v.err = m.resolver.Choose(m.repositories, v.Name, v.Version.Text); v.err == nil {
				v.model, v.err = m.resolver.modelOf(m.repositories, v.Name, version)
			}
			if v.err == nil {
				v.err = v.model.parentErr
			}
			return nil
		})
	}
	_ = group.Wait() // The goroutines return no errors.
}

// children returns what a dependency adds to a module's graph, and adds their keys to seen.
func (m *model) children(parent *vertex, seen map[managementKey]bool) (children []*vertex) {
	top := parent.top
	if top == "" && parent.model.chain[0].file == "" {
		top = parent.Name
	}
	for _, e := range parent.model.dependencies {
		key := parent.model.keyOf(e)
		if seen[key] || parent.excludes(key.name) || !parent.model.isPassedOn(e) {
			continue
		}
		seen[key] = true
		child := parent.model.vertex(e)
		if top != "" {
			child.Through = top
		}
		managed := m.manage(key)
		if managed.Err != nil || managed.Version.Text != "" {
			child.Dependency = managed.Dependency
		}
		child.top, child.File = top, cmp.Or(child.File, m.chain[0].file)
		child.exclusions = slices.Concat(parent.exclusions, child.exclusions, managed.exclusions)
		children = append(children, child)
	}
	return children
}

// isPassedOn reports whether the users of a package get one of its dependencies.
func (m *model) isPassedOn(e entry) bool {
	if m.expandText(e.Optional.text) == "true" {
		return false
	}
	scope := m.scopeOf(e)
	return scope == "" || scope == "compile" || scope == "runtime"
}

// scopeOf returns the scope of a dependency, which may be left to dependency management.
func (m *model) scopeOf(e entry) string {
	if scope := m.expandText(e.Scope.text); scope != "" {
		return scope
	}
	return m.manage(m.keyOf(e)).scope
}
