package gradle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/literal"
	"pawl/internal/pattern/deps/maven"
)

const (
	springBootPlugin = "org.springframework.boot"
	// springBootBOM is imported by Spring's plugins, at the version of springBootPlugin.
	springBootBOM = "org.springframework.boot:spring-boot-dependencies"
)

var (
	// notDeclarations are the methods in a dependencies block that declare nothing.
	notDeclarations = []string{"include", "exclude", "println", "print", "logger", "apply", "throw", "return"}
	// notPackages start the notations for the build's own projects and files, and for what Gradle or a plugin supplies.
	notPackages = []string{
		"project", "projects", "rootProject", "files", "fileTree", "layout", "sourceSets", "configurations", "tasks",
		"gradleApi", "gradleTestKit", "gradleKotlinDsl", "localGroovy", "kotlin", "embeddedKotlin",
	}
	// wrappers are the functions that take the notation of a package.
	wrappers = []string{"platform", "enforcedPlatform", "testFixtures", "variantOf", "create"}
)

// site is a statement that declares dependencies.
type site struct {
	script *script
	offset int
	// block configures the dependencies.
	block nodes
	isBOM bool
	// forProduction is false if the statement's configuration is one for tests and tools.
	forProduction bool
	// depth counts the variables that lead to the notation.
	depth int
}

// declare adds the dependencies of a statement in a dependencies block.
func (r *reader) declare(s *script, statement nodes) {
	head := statement[0]
	if first, _, _ := strings.Cut(head.text, "."); slices.Contains(notDeclarations, first) {
		return
	}
	arguments, block := call(statement)
	configuration := head.lastName()
	if configuration == "add" && len(arguments) > 2 {
		configuration, arguments = arguments[0].text, arguments[2:]
	}
	at := site{script: s, offset: head.offset, block: block, isBOM: head.text == "mavenBom"}
	at.forProduction = !isDevConfiguration(configuration)
	r.addNotations(at, s, arguments)
}

// isDevConfiguration reports whether a configuration is one of those that Gradle and its plugins have for tests and
// for tools that check the code.
func isDevConfiguration(configuration string) bool {
	tools := []string{"checkstyle", "pmd", "spotbugs", "jacoco", "detekt", "ktlint", "codenarc", "developmentOnly"}
	isTool := func(tool string) bool { return strings.HasPrefix(configuration, tool) }
	return strings.HasPrefix(configuration, "test") || strings.Contains(configuration, "Test") ||
		slices.ContainsFunc(tools, isTool)
}

// addNotations adds the packages in a list of arguments, which is written in the script s.
func (r *reader) addNotations(at site, s *script, arguments nodes) {
	if named := namedArguments(arguments); len(named) > 0 {
		r.addNamed(at, s, named)
		return
	}
	for _, notation := range arguments.split(",") {
		r.addNotation(at, s, notation)
	}
}

func (r *reader) addNotation(at site, s *script, notation nodes) {
	const maxDepth = 3
	head := notation[0]
	first, _, _ := strings.Cut(head.text, ".")
	variable, _ := (&evaluator{variables: r.variables}).find(s, variableName(notation))
	switch {
	case variable != nil && at.depth < maxDepth:
		at.depth++
		r.addNotations(at, variable.script, variable.value)
	case head.kind == brackets:
		r.addNotations(at, s, head.children)
	case head.kind == name && slices.Contains(wrappers, head.lastName()):
		at.isBOM = at.isBOM || strings.HasSuffix(head.text, "latform")
		r.addNotations(at, s, notation.at(1).children)
	case head.kind == name && slices.Contains(notPackages, first), strings.HasSuffix(head.text, ".BOM_COORDINATES"):
	case head.kind == name && r.useCatalog(at, head.text):
	default:
		r.addCoordinates(at, s, notation)
	}
}

// addCoordinates adds a package that is written as group:name:version:classifier@extension.
func (r *reader) addCoordinates(at site, s *script, notation nodes) {
	coordinates, err := r.variables.evaluate(s, notation)
	if err != nil {
		// The name is usually known even if the version is not.
		known, _ := splitCoordinates(text{s.value(notation[0])})
		r.fail(at, known, err)
		return
	}
	if packageName, version := splitCoordinates(coordinates); packageName != "" {
		r.add(at, packageName, version)
	} else {
		r.fail(at, "", fmt.Errorf("%.60q is not group:name:version", coordinates.String()))
	}
}

// splitCoordinates returns the name and the version of a package. The name is empty if the text is not coordinates.
func splitCoordinates(coordinates text) (packageName string, version literal.Value) {
	withoutExtension, _, _ := strings.Cut(coordinates.String(), "@")
	parts := strings.Split(withoutExtension, ":")
	if len(parts) < 2 {
		return "", version
	}
	packageName = parts[0] + ":" + parts[1]
	if len(parts) > 2 {
		start := len(packageName) + 1
		version = coordinates.slice(start, start+len(strings.TrimSuffix(parts[2], "!!")))
	}
	return packageName, version
}

// addNamed adds a package that is written with the arguments group, name and version.
func (r *reader) addNamed(at site, s *script, arguments map[string]nodes) {
	if arguments["group"] == nil {
		return // This is a file in a flat directory.
	}
	group, groupErr := r.variables.evaluate(s, arguments["group"])
	artifact, artifactErr := r.variables.evaluate(s, arguments["name"])
	if err := cmp.Or(groupErr, artifactErr); err != nil {
		r.fail(at, "", err)
		return
	}
	packageName := group.String() + ":" + artifact.String()
	version, err := r.variables.evaluate(s, arguments["version"])
	if err != nil && arguments["version"] != nil {
		r.fail(at, packageName, err)
		return
	}
	r.add(at, packageName, version.value())
}

// add adds a package. A version in the declaration's block takes precedence.
func (r *reader) add(at site, packageName string, version literal.Value) {
	if rich := setting(setting(at.block, "version"), "strictly", "require", "prefer"); rich != nil {
		evaluated, err := r.variables.evaluate(at.script, rich)
		if err != nil {
			r.fail(at, packageName, err)
			return
		}
		version = evaluated.value()
	}
	d := maven.Dependency{Name: packageName, Version: version, File: at.script.file}
	r.build.Dependencies = append(r.build.Dependencies, d)
	r.build.Uses.Add(packageName, at.forProduction || at.isBOM)
	if at.isBOM {
		r.boms = append(r.boms, d)
	}
}

// fail records a declaration that cannot be read. Without the name of a package, it gives the line.
func (r *reader) fail(at site, packageName string, err error) {
	if packageName == "" {
		err = fmt.Errorf("the dependency on line %d: %w", lineAt(at.script.source, at.offset), err)
	}
	d := maven.Dependency{Name: packageName, File: at.script.file, Err: err}
	r.build.Dependencies = append(r.build.Dependencies, d)
	r.build.Uses.Add(packageName, at.forProduction)
}

// applyPlugin adds the BOM that Spring Boot's plugin implies. Other plugins are not dependencies.
func (r *reader) applyPlugin(s *script, statement nodes) {
	id := cmp.Or(statement.at(1).children.at(0).text, statement.at(1).text)
	if statement[0].text != "id" || id != springBootPlugin || statement.at(2).lastName() != "version" {
		return
	}
	at := site{script: s, offset: statement[0].offset, isBOM: true}
	expression := statement[3:]
	if end := slices.IndexFunc(expression, func(n node) bool { return n.lastName() == "apply" }); end >= 0 {
		expression = expression[:end]
	}
	if version, err := r.variables.evaluate(s, expression); err != nil {
		r.fail(at, springBootBOM, err)
	} else {
		r.add(at, springBootBOM, version.value())
	}
}

// addRepository adds the repository of a statement in a repositories block. Maven Central is always used.
func (r *reader) addRepository(s *script, statement nodes) {
	repository := maven.Repository{ID: statement[0].text}
	switch arguments, block := call(statement); repository.ID {
	case "google":
		repository.URL = maven.GoogleURL
	case "gradlePluginPortal":
		repository.URL = maven.PluginPortalURL
	case "maven":
		address := append(setting(block, "url", "setUrl"), arguments...)
		if address.at(1).isSymbol("=") {
			address = address[2:]
		}
		if address.at(0).text == "uri" || address.at(0).lastName() == "URI" {
			address = address.at(1).children
		}
		// If the URL is computed, the packages that only this repository has are reported as not found.
		url, _ := r.variables.evaluate(s, address)
		id, _ := r.variables.evaluate(s, setting(block, "name"))
		repository = maven.Repository{ID: id.String(), URL: url.String()}
	}
	if repository.URL != "" && !slices.Contains(r.build.Repositories, repository) {
		r.build.Repositories = append(r.build.Repositories, repository)
	}
}
