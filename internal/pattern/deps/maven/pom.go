package maven

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/literal"
)

// Decode parses one of Maven's XML files, whose text has already been converted to UTF-8.
func Decode(source string, into any) error {
	decoder := xml.NewDecoder(strings.NewReader(source))
	decoder.Entity = xml.HTMLEntity // Maven accepts these, and old POMs use them in the names of developers.
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return decoder.Decode(into)
}

// element is the trimmed text of an XML element, with the span of the element's content in the source.
type element struct {
	name, text string
	start, end int
}

func (e *element) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	e.name, e.start = start.Name.Local, int(d.InputOffset())
	err := d.DecodeElement(&e.text, &start)
	e.text, e.end = strings.TrimSpace(e.text), int(d.InputOffset())
	return err
}

type coordinates struct {
	Group    element `xml:"groupId"`
	Artifact element `xml:"artifactId"`
	Version  element `xml:"version"`
}

func (c coordinates) name() string { return c.Group.text + ":" + c.Artifact.text }

func splitName(name string) (group, artifact string) {
	group, artifact, _ = strings.Cut(name, ":")
	return group, artifact
}

type dependencyElement struct {
	coordinates
	Type       element       `xml:"type"`
	Classifier element       `xml:"classifier"`
	Scope      element       `xml:"scope"`
	Optional   element       `xml:"optional"`
	Exclusions []coordinates `xml:"exclusions>exclusion"`
}

// RepositoryElement is a repository as a POM or the user's settings declare it.
type RepositoryElement struct {
	ID       string `xml:"id"`
	URL      string `xml:"url"`
	Releases string `xml:"releases>enabled"`
}

// Repository returns the declared repository. expand replaces the properties in its URL.
func (e RepositoryElement) Repository(expand func(string) string) Repository {
	return Repository{
		ID:            strings.TrimSpace(e.ID),
		URL:           expand(strings.TrimSpace(e.URL)),
		SnapshotsOnly: strings.TrimSpace(e.Releases) == "false",
	}
}

// section has the elements that both a project and a profile may have.
type section struct {
	Properties struct {
		All []element `xml:",any"`
	} `xml:"properties"`
	Modules      []element            `xml:"modules>module"`
	Subprojects  []element            `xml:"subprojects>subproject"`
	Dependencies []*dependencyElement `xml:"dependencies>dependency"`
	Managed      []*dependencyElement `xml:"dependencyManagement>dependencies>dependency"`
	Repositories []RepositoryElement  `xml:"repositories>repository"`
}

type profile struct {
	section
	ID        element `xml:"id"`
	IsDefault element `xml:"activation>activeByDefault"`
}

// pom is one POM, without what it inherits.
type pom struct {
	XMLName xml.Name `xml:"project"`
	coordinates
	section
	Parent *struct {
		coordinates
		RelativePath *element `xml:"relativePath"`
	} `xml:"parent"`
	Profiles []profile `xml:"profiles>profile"`

	// file is empty for a POM from a registry.
	file   string
	source string
}

func parsePOM(file, source string) (*pom, error) {
	p := &pom{file: file, source: source}
	if err := Decode(source, p); err != nil {
		return nil, fmt.Errorf("it is not a valid POM: %w", err)
	}
	if p.Parent != nil {
		p.Group.text = cmp.Or(p.Group.text, p.Parent.Group.text)
		p.Version.text = cmp.Or(p.Version.text, p.Parent.Version.text)
	}
	return p, nil
}

// value returns the text of one of the POM's elements, with its place.
func (p *pom) value(e element) literal.Value {
	v := literal.Value{Text: e.text, File: p.file}
	// A comment inside the element may repeat the text.
	if content := p.source[e.start:e.end]; e.text != "" && strings.Count(content, e.text) == 1 {
		v.Offset = e.start + strings.Index(content, e.text)
	}
	return v
}

// sections returns the parts of the POM that apply if a profile is selected, with those that take precedence first.
// As in Maven, the default profiles apply only if the POM has no other active profile.
func (p *pom) sections(selected string) (active []*section) {
	isSelected := func(candidate profile) bool { return p.file != "" && selected != "" && candidate.ID.text == selected }
	hasSelected := slices.ContainsFunc(p.Profiles, isSelected)
	for i, candidate := range slices.Backward(p.Profiles) {
		if isSelected(candidate) || !hasSelected && candidate.IsDefault.text == "true" {
			active = append(active, &p.Profiles[i].section)
		}
	}
	return append(active, &p.section)
}

// modules returns the paths of the modules in all profiles, relative to the POM's directory.
func (p *pom) modules() (paths []string) {
	all := slices.Concat(p.Modules, p.Subprojects)
	for _, profile := range p.Profiles {
		all = slices.Concat(all, profile.Modules, profile.Subprojects)
	}
	for _, module := range all {
		paths = append(paths, module.text)
	}
	return paths
}
