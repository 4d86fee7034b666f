package toolchain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"
)

// Almost any part of a POM can turn tests off: a property, a profile, a directory, or a plugin that deletes classes.
// So this file does not list what to restore. It starts from the base's POM, and takes over what is known to be safe.

// pomDescriptions are the elements that have no effect on the tests.
var pomDescriptions = []string{
	"version", "name", "description", "url", "inceptionYear", "organization", "licenses", "developers", "contributors",
	"mailingLists", "scm", "issueManagement", "ciManagement", "distributionManagement", "reporting",
}

var (
	// testFramework matches the libraries that decide which tests Surefire finds.
	testFramework = compileOnce(`^(junit|org\.(junit|testng|spockframework|apache\.maven\.surefire))\b|-(engine|junit5?):`)
	// testPlugin matches the plugins that run tests. An older version may not find any.
	testPlugin = compileOnce(`(?i)surefire|failsafe`)
	// testProperty matches the names of the properties that Maven or a test plugin reads by itself.
	testProperty = compileOnce(`(?i)^(test|groups|jvm|argLine|it\.test)$|skip|exclude|include|fork|suite|^maven\.`)
	// versionProperty matches the names of the properties that choose a version of a library or of Java.
	versionProperty = compileOnce(`(?i)version|^revision$|^maven\.compiler\.(source|target|release)$`)
	versionValue    = compileOnce(`^v?\d[\w.+-]*$`)
)

// splicePOM returns the base's POM with the change's dependencies, versions, descriptions and new modules.
func splicePOM(base, changed []byte) ([]byte, error) {
	change, err := parseMavenXML(changed, "project")
	if err != nil {
		return nil, err
	}
	// A new module brings its own tests. Only a parent passes settings on, and its packaging is "pom".
	if packaging := childText(change, "packaging"); base == nil && (packaging == "" || packaging == "jar") {
		return changed, nil
	}
	merged, err := parseMavenXML(base, "project")
	if err != nil {
		return nil, err
	}

	if modules := change.SelectElement("modules"); modules != nil && keepsModules(merged, modules) {
		takeChild(merged, change, "modules")
	}
	for _, tag := range pomDescriptions {
		takeChild(merged, change, tag)
	}
	if parent, changedParent := merged.SelectElement("parent"), change.SelectElement("parent"); parent != nil &&
		changedParent != nil && artifactKey(parent) == artifactKey(changedParent) {
		takeChild(parent, changedParent, "version")
	}
	isVersion := versionProperties(merged, change)
	mergePOMPart(merged, change, isVersion)
	for _, profile := range merged.FindElements("profiles/profile") {
		for _, changedProfile := range change.FindElements("profiles/profile") {
			if childText(profile, "id") == childText(changedProfile, "id") {
				mergePOMPart(profile, changedProfile, isVersion)
			}
		}
	}

	if canonicalPOM(merged) == canonicalPOM(change) {
		return changed, nil
	}
	return []byte(formatXML(merged) + "\n"), nil
}

// keepsModules reports whether a list of modules has all those of a POM.
func keepsModules(pom, modules *etree.Element) bool {
	listed := map[string]bool{}
	for _, module := range modules.ChildElements() {
		listed[module.Tag+" "+module.Text()] = true
	}
	isDropped := func(module *etree.Element) bool { return !listed[module.Tag+" "+module.Text()] }
	return !slices.ContainsFunc(pom.FindElements("modules/*"), isDropped)
}

// takeChild gives an element the change's child with a name, or none if the change has none.
func takeChild(merged, change *etree.Element, tag string) {
	removeChildren(merged, func(e *etree.Element) bool { return e.Tag == tag })
	if child := change.SelectElement(tag); child != nil {
		merged.AddChild(child.Copy())
	}
}

// artifactKey identifies a parent, a plugin or a dependency, whatever its version.
func artifactKey(e *etree.Element) string {
	return strings.Join([]string{
		childText(e, "groupId"), childText(e, "artifactId"), childText(e, "type"), childText(e, "classifier"),
	}, ":")
}

// byArtifact returns some plugins or dependencies by their [artifactKey].
func byArtifact(list []*etree.Element) map[string]*etree.Element {
	index := map[string]*etree.Element{}
	for _, e := range list {
		index[artifactKey(e)] = e
	}
	return index
}

// versionProperties returns a function that reports whether a property only chooses a version.
func versionProperties(base, change *etree.Element) func(name string) bool {
	testVersions, versions := map[string]bool{}, map[string]bool{}
	for _, version := range slices.Concat(base.FindElements(".//version"), change.FindElements(".//version")) {
		isOfTestPlugin := testPlugin().MatchString(childText(version.Parent(), "artifactId"))
		for _, reference := range mavenReference().FindAllStringSubmatch(version.Text(), -1) {
			name := reference[1]
			versions[name], testVersions[name] = true, testVersions[name] || isOfTestPlugin
		}
	}
	return func(name string) bool {
		return !testPlugin().MatchString(name) && !testVersions[name] &&
			(versionProperty().MatchString(name) || versions[name] && !testProperty().MatchString(name))
	}
}

// mergePOMPart takes over the dependencies and the versions of a project or of a profile.
func mergePOMPart(merged, change *etree.Element, isVersion func(property string) bool) {
	properties := ensureChild(merged, "properties")
	changedProperties := change.SelectElement("properties").NotNil()
	for _, property := range slices.Concat(properties.ChildElements(), changedProperties.ChildElements()) {
		changed := changedProperties.SelectElement(property.Tag)
		if isVersion(property.Tag) && (changed == nil || versionValue().MatchString(changed.Text())) {
			takeChild(properties, changedProperties, property.Tag)
		}
	}

	mergeDependencies(ensureChild(merged, "dependencies"), change.FindElements("dependencies/dependency"))
	mergeDependencies(ensureChild(ensureChild(merged, "dependencyManagement"), "dependencies"),
		change.FindElements("dependencyManagement/dependencies/dependency"))

	for _, path := range []string{"build/plugins/plugin", "build/pluginManagement/plugins/plugin"} {
		changedPlugins := byArtifact(change.FindElements(path))
		for _, plugin := range merged.FindElements(path) {
			changed := changedPlugins[artifactKey(plugin)]
			if changed == nil || testPlugin().MatchString(childText(plugin, "artifactId")) {
				continue
			}
			takeChild(plugin, changed, "version")
			if childText(plugin, "artifactId") == "maven-compiler-plugin" {
				for _, tag := range []string{"source", "target", "release"} {
					takeChild(ensureChild(plugin, "configuration"), ensureChild(changed, "configuration"), tag)
				}
			}
		}
	}
}

// mergeDependencies takes over a list of dependencies. Of a test framework it takes only the version, because tests
// are not found if their engine is removed or excluded, or if another framework is added.
func mergeDependencies(merged *etree.Element, change []*etree.Element) {
	isFramework := func(e *etree.Element) bool { return testFramework().MatchString(artifactKey(e)) }
	// Any library for tests may be the one that brings in an engine.
	isForTests := func(e *etree.Element) bool { return isFramework(e) || childText(e, "scope") == "test" }
	originals, changed := byArtifact(merged.ChildElements()), byArtifact(change)
	var result []*etree.Element
	for _, dependency := range change {
		original := originals[artifactKey(dependency)]
		switch {
		case original != nil && isForTests(original):
			kept := original.Copy()
			takeChild(kept, dependency, "version")
			result = append(result, kept)
		case !isFramework(dependency):
			result = append(result, dependency.Copy())
		}
	}
	for _, dependency := range merged.ChildElements() {
		if isForTests(dependency) && changed[artifactKey(dependency)] == nil {
			result = append(result, dependency.Copy())
		}
	}
	setChildren(merged, result)
}

// canonicalPOM returns a text that is the same for elements which mean the same to Maven.
func canonicalPOM(e *etree.Element) string {
	children := e.ChildElements()
	slices.SortStableFunc(children, func(a, b *etree.Element) int { return cmp.Compare(a.Tag, b.Tag) })
	var content strings.Builder
	for _, attribute := range e.Attr {
		fmt.Fprintf(&content, "%q=%q", attribute.FullKey(), attribute.Value)
	}
	if e.Text() != "" {
		content.WriteString(strconv.Quote(e.Text()))
	}
	for _, child := range children {
		content.WriteString(canonicalPOM(child))
	}
	// An empty list means the same as none. That is not true of other elements, which override what they inherit.
	lists := []string{"properties", "dependencies", "dependencyManagement", "configuration"}
	if content.Len() == 0 && slices.Contains(lists, e.Tag) {
		return ""
	}
	return e.FullTag() + "(" + content.String() + ")"
}
