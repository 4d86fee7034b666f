package maven

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"

	"pawl/internal/pattern/deps/literal"
)

// maxAncestors ends a cycle of parents.
const maxAncestors = 32

// model is a POM together with what it inherits, under one choice of profiles.
type model struct {
	resolver *Resolver
	// chain is the POM, followed by its ancestors.
	chain []*pom
	// parentErr says why the chain is incomplete.
	parentErr error
	// layers are the active sections of the chain, with those that take precedence first.
	layers       []layer
	properties   properties
	repositories []Repository
	managed      map[managementKey]entry
	imports      []entry
	// boms returns the result of readBOMs, which it calls only once.
	boms func() []importedBOM
	// dependencies are those that the POM declares or inherits.
	dependencies []entry
}

// layer is an active section of a POM in a model.
type layer struct {
	*section
	pom *pom
	// managedBy is empty for a POM in the repository. For any other it is the first ancestor from a registry.
	managedBy string
}

// entry is a dependency element in a layer.
type entry struct {
	*dependencyElement
	layer layer
}

// newModel builds the model of a POM. It looks for parents in the declared repositories, and in those that it finds.
func (r *Resolver) newModel(p *pom, profile string, declared ...Repository) *model {
	m := &model{resolver: r, properties: properties{}, managed: map[managementKey]entry{}}
	m.repositories, m.boms = slices.Clone(declared), sync.OnceValue(m.readBOMs)
	for managedBy := ""; p != nil; p = m.nextParent(p) {
		if p.file == "" && len(m.chain) > 0 {
			managedBy = cmp.Or(managedBy, p.name())
		}
		m.chain = append(m.chain, p)
		for _, s := range p.sections(profile) {
			m.addLayer(layer{s, p, managedBy})
		}
	}
	m.addBuiltInProperties()
	declaredKeys := map[managementKey]bool{}
	for _, l := range m.layers {
		m.addRepositories(l) // An ancestor may define a property that a URL needs.
		for _, element := range l.Dependencies {
			e := entry{element, l}
			// A dependency in the system scope is a file on the user's machine.
			if key := m.keyOf(e); !declaredKeys[key] && m.expandText(e.Scope.text) != "system" {
				declaredKeys[key] = true
				m.dependencies = append(m.dependencies, e)
			}
		}
		for _, element := range l.Managed {
			e := entry{element, l}
			if _, overridden := m.managed[m.keyOf(e)]; overridden {
				continue
			}
			m.managed[m.keyOf(e)] = e
			if m.expandText(e.Scope.text) == "import" {
				m.imports = append(m.imports, e)
			}
		}
	}
	return m
}

// nextParent returns the parent of the last POM in the chain, or nil.
func (m *model) nextParent(p *pom) (parent *pom) {
	switch {
	case p.Parent == nil:
	case len(m.chain) == maxAncestors:
		m.parentErr = errors.New("its parents form a cycle")
	default:
		parent, m.parentErr = m.resolver.parentOf(p, m.repositories)
	}
	return parent
}

func (m *model) addLayer(l layer) {
	m.layers = append(m.layers, l)
	// Within one section, the last definition of a property counts.
	for _, property := range slices.Backward(l.Properties.All) {
		if _, overridden := m.properties[property.name]; !overridden {
			m.properties[property.name] = l.pom.value(property)
		}
	}
	m.addRepositories(l)
}

// addRepositories adds the repositories of a layer, unless the model is that of someone else's package.
func (m *model) addRepositories(l layer) {
	if m.chain[0].file == "" {
		return
	}
	for _, element := range l.Repositories {
		r := element.Repository(m.expandText)
		if !strings.Contains(r.URL, "${") && !slices.Contains(m.repositories, r) {
			m.repositories = append(m.repositories, r)
		}
	}
}

// addBuiltInProperties adds the properties that stand for the POM's own elements, and those of .mvn/maven.config.
func (m *model) addBuiltInProperties() {
	p := m.chain[0]
	builtIn := properties{
		"groupId":    {Text: p.Group.text, File: p.file},
		"artifactId": {Text: p.Artifact.text, File: p.file},
		"version":    {Text: p.Version.text, File: p.file},
	}
	if p.Parent != nil {
		builtIn["parent.groupId"] = p.value(p.Parent.Group)
		builtIn["parent.artifactId"] = p.value(p.Parent.Artifact)
		builtIn["parent.version"] = p.value(p.Parent.Version)
	}
	for name, v := range builtIn {
		m.properties["project."+name], m.properties["pom."+name] = v, v
		m.properties[name] = cmp.Or(m.properties[name], v)
	}
	for dir := p.file; dir != "" && dir != "."; {
		dir = path.Dir(dir)
		if file := path.Join(dir, ".mvn/maven.config"); m.resolver.files.Has(file) {
			source, _ := m.resolver.files.Read(file) // A property that is then missing is reported.
			m.properties.addArguments(file, source)
			return
		}
	}
}

// expandText replaces the properties in a text. It returns the text unchanged if any of them is not defined.
func (m *model) expandText(text string) string {
	if v, err := m.properties.expand(literal.Value{Text: text}); err == nil {
		return v.Text
	}
	return text
}

func (m *model) ownName() string { return m.expandText(m.chain[0].name()) }

func (m *model) keyOf(e entry) managementKey {
	return managementKey{m.expandText(e.name()), cmp.Or(m.expandText(e.Type.text), "jar"), m.expandText(e.Classifier.text)}
}

// profiles returns the IDs of the repository's profiles that may change the model's dependencies. Pawl cannot know
// which of them a build activates, so it checks each.
func (m *model) profiles() (ids []string) {
	for _, p := range m.chain {
		for _, candidate := range p.Profiles {
			matters := len(candidate.Dependencies)+len(candidate.Managed)+len(candidate.Properties.All) > 0
			if p.file != "" && matters && !slices.Contains(ids, candidate.ID.text) {
				ids = append(ids, candidate.ID.text)
			}
		}
	}
	return ids
}

// addTo adds the model's parent, dependencies and repositories to a build.
func (m *model) addTo(b *Build) {
	for _, r := range m.repositories {
		if !slices.Contains(b.Repositories, r) {
			b.Repositories = append(b.Repositories, r)
		}
	}
	b.Dependencies = append(b.Dependencies, m.parent()...)
	for _, e := range m.dependencies {
		b.Dependencies = append(b.Dependencies, m.dependency(e))
	}
	for _, l := range m.layers {
		// A managed version also applies to indirect dependencies, so it counts even if no module declares the package.
		for _, element := range l.Managed {
			e := entry{element, l}
			if l.managedBy == "" && e.Version.text != "" && m.managed[m.keyOf(e)] == e && e.Scope.text != "system" {
				b.Dependencies = append(b.Dependencies, m.resolve(e))
			}
		}
	}
}

// parent returns the first ancestor that is not in the repository, and the reason if the ancestors are incomplete.
func (m *model) parent() (found []Dependency) {
	last := m.chain[0]
	for _, p := range m.chain {
		if p.file != "" {
			last = p
		}
	}
	if last.Parent == nil {
		return nil
	}
	found = append(found, m.resolve(entry{&dependencyElement{coordinates: last.Parent.coordinates}, layer{pom: last}}))
	if m.parentErr != nil {
		found = append(found, Dependency{File: last.file, Err: m.parentErr})
	}
	return found
}

// dependency resolves a declaration, which may leave its version to dependency management.
func (m *model) dependency(e entry) Dependency {
	d := m.resolve(e)
	if d.Err != nil || d.Version.Text != "" {
		return d
	}
	managed := m.manage(m.keyOf(e))
	d.Version, d.Through, d.Err = managed.Version, managed.Through, managed.Err
	if d.Err == nil && d.Version.Text == "" {
		d.Err = undefinedError("it has no version, and no dependencyManagement gives it one")
	}
	return d
}

// resolve replaces the properties in an entry.
func (m *model) resolve(e entry) Dependency {
	d := Dependency{Name: e.name(), File: cmp.Or(e.layer.pom.file, m.chain[0].file), Through: e.layer.managedBy}
	name, err := m.properties.expand(literal.Value{Text: d.Name})
	if err == nil {
		d.Name = name.Text
		d.Version, err = m.properties.expand(e.layer.pom.value(e.Version))
	}
	if err != nil {
		d.Err = cmp.Or(m.parentErr, err)
		return d
	}
	if d.Version.File == "" {
		d.Through = m.layers[len(m.layers)-1].managedBy
	}
	// Editing this text would change the version of the project itself.
	if own, _ := m.properties.expand(m.properties["project.version"]); own == d.Version {
		d.Version = d.Version.Fixed()
	}
	return d
}

// exclusions returns the exclusions of an entry, with their properties replaced.
func (m *model) exclusions(e entry) []coordinates {
	all := slices.Clone(e.Exclusions)
	for i, c := range all {
		all[i].Group.text, all[i].Artifact.text = m.expandText(c.Group.text), m.expandText(c.Artifact.text)
	}
	return all
}
