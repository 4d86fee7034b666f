package lockfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

var requirementsFormat = format{named(`([^/]*[-_.])?requirements([-_./][^/]*)?\.txt`), readRequirements}

var (
	// fileOption matches an option that names an index or another file, and its value.
	fileOption = regexp.MustCompile(`^(-i|--index-url|--extra-index-url|-r|--requirement|-c|--constraint)[\s=]*(\S+)`)
	// lineTrailer matches a comment, or the options after a requirement.
	lineTrailer = regexp.MustCompile(`(^|\s)#.*|\s--.*`)
	// exactVersion matches a range that pins one version.
	exactVersion = regexp.MustCompile(`^===?\s*([^\s,]+)$`)
	// validRange matches what may follow the name in a requirement.
	validRange = regexp.MustCompile(`^($|[<>=!~]=|[<>@])`)
	// compilerHeader matches the comment in which a tool records the command that generated the file.
	compilerHeader = regexp.MustCompile(`(?m)^#\s+(uv pip compile|pip-compile)\b([\w ./=-]*)$`)
	// viaComment matches the comments in which such a tool records what required a package.
	viaComment = regexp.MustCompile(`^\s+#(?: via|  )\s*(.*)`)
)

// requirementsFile is a pip requirements file, which may be handwritten or generated.
type requirementsFile struct {
	project *Project
	source  string
	files   toolchain.Files
	// spelling maps each package to its name as the file writes it.
	spelling map[*Package]string
	// via maps each package to the packages and input files that required it.
	via map[*Package][]string
}

func readRequirements(p *Project, source string, files toolchain.Files) error {
	r := requirementsFile{
		project:  p,
		source:   source,
		files:    files,
		spelling: map[*Package]string{},
		via:      map[*Package][]string{},
	}
	if err := r.readLines(); err != nil {
		return err
	}
	if len(p.Packages) == 0 && len(p.Unpinned) > 0 {
		return errors.New("it pins no version with ==. Pin them, or list this file under `with: {exclude: […]}`")
	}
	r.linkPackages()
	if len(p.Packages)+len(p.includes) > 0 {
		p.coveredDirs = []string{"."}
		if path.Base(p.Dir()) == "requirements" {
			p.coveredDirs = []string{".."}
		}
	}
	if header := compilerHeader.FindStringSubmatch(source); header != nil && strings.Contains(header[2], p.Dir()+"/") {
		p.workDir = "." // The tool's arguments are relative to the root of the repository.
	}
	// These two files are optional, and the pinned versions are valid even if they are broken.
	manifest, _ := readManifest[pyproject](p, files, "pyproject.toml", toml.Unmarshal)
	pythonVersion, _ := files.Read(path.Join(p.Dir(), ".python-version"))
	p.MinLanguage = cmp.Or(
		ecosystem.Python.LowerBound(manifest.Project.RequiresPython),
		ecosystem.Python.LowerBound(">="+strings.TrimSpace(pythonVersion)),
	)
	p.sharesIndexes = true
	p.recipeFor = r.recipe
	return nil
}

func (r requirementsFile) readLines() error {
	var current *Package
	for line := range strings.Lines(strings.ReplaceAll(r.source, "\\\n", " ")) {
		if via := viaComment.FindStringSubmatch(line); via != nil {
			if requirer := strings.TrimSpace(via[1]); current != nil && requirer != "" {
				r.via[current] = append(r.via[current], requirer)
			}
			continue
		}
		line = lineTrailer.ReplaceAllString(strings.TrimSpace(line), "")
		if line == "" {
			continue
		}
		var err error
		if current, err = r.readLine(line); err != nil {
			return err
		}
	}
	return nil
}

// readLine returns the package that a line pins, or nil if it pins none.
func (r requirementsFile) readLine(line string) (*Package, error) {
	p := r.project
	if option := fileOption.FindStringSubmatch(line); option != nil {
		switch value := option[2]; option[1] {
		case "-i", "--index-url":
			p.MainIndex = value
		case "--extra-index-url":
			p.ExtraIndexes = append(p.ExtraIndexes, value)
		default:
			p.includes = append(p.includes, path.Join(p.Dir(), value))
		}
	}
	// Options, directories and URLs are not packages from a registry.
	withoutMarker, _, _ := strings.Cut(line, ";")
	if line[0] == '-' || line[0] == '.' || strings.Contains(withoutMarker, "/") {
		return nil, nil
	}
	required, ok := parseRequirement(line)
	if !ok || !validRange.MatchString(required.versionRange) {
		return nil, fmt.Errorf("%.60q is not a requirement", line)
	}
	if pin := exactVersion.FindStringSubmatch(strings.TrimSpace(required.versionRange)); pin != nil {
		if pkg := p.add(required.name, pin[1]); pkg != nil {
			r.spelling[pkg] = required.name
			return pkg, nil
		}
	}
	p.Unpinned = append(p.Unpinned, required.name)
	return nil, nil
}

// linkPackages treats each package as direct, unless the file says that only other packages require it.
func (r requirementsFile) linkPackages() {
	byName := map[string]*Package{}
	for _, pkg := range r.project.Packages {
		byName[pkg.Name] = pkg
	}
	for _, pkg := range r.project.Packages {
		direct := len(r.via[pkg]) == 0
		for _, requirer := range r.via[pkg] {
			parent := byName[ecosystem.Python.Canonical(requirer)]
			pkg.requiredBy(parent, "")
			if isConstraint := strings.HasPrefix(requirer, "-c"); parent == nil && !isConstraint {
				direct = true
			}
		}
		if direct {
			pkg.declare(Declaration{Name: r.spelling[pkg]})
		}
	}
}

// shareIndexes gives the same indexes to files that include each other, because pip installs them together.
func shareIndexes(projects []*Project) {
	// The second pass handles a chain of three files.
	for _, p := range slices.Concat(projects, projects) {
		for _, file := range p.includes {
			i := slices.IndexFunc(projects, func(other *Project) bool { return other.File == file })
			if i < 0 || !projects[i].sharesIndexes {
				continue
			}
			included := projects[i]
			extra := slices.Concat(p.ExtraIndexes, included.ExtraIndexes)
			slices.Sort(extra)
			p.MainIndex = cmp.Or(p.MainIndex, included.MainIndex)
			p.ExtraIndexes = slices.Compact(extra)
			included.MainIndex = p.MainIndex
			included.ExtraIndexes = p.ExtraIndexes
		}
	}
}

// recipe reruns the tool that generated the file. No tool updates a handwritten file, so that is edited with sed.
func (r requirementsFile) recipe(moves []Move) recipe {
	if header := compilerHeader.FindStringSubmatch(r.source); header != nil {
		command := strings.Fields(header[1] + header[2])
		manualEdit := ""
		for _, m := range moves {
			command = append(command, "--upgrade-package", m.Name+"=="+m.To)
			if manualEdit == "" {
				manualEdit = r.inputThatPins(m.Package)
			}
		}
		return recipe{commands: []string{shellJoin(command...)}, manualEdit: manualEdit}
	}
	name := path.Base(r.project.File)
	if strings.Contains(r.source, "--hash") {
		return recipe{manualEdit: name + ", with its hashes"}
	}
	command := []string{"sed", "-i", "-E"}
	for _, m := range moves {
		edit := fmt.Sprintf(`/^\W*%s(\[|\s|=)/s/%s/%s/`, r.spelling[m.Package], regexp.QuoteMeta(m.Version), m.To)
		command = append(command, "-e", edit)
	}
	return recipe{commands: []string{shellJoin(append(command, pathArgument(name))...)}}
}

// inputThatPins returns the input of a generated file that pins a package to its version, or "" if no input does.
func (r requirementsFile) inputThatPins(pkg *Package) string {
	for _, requirer := range r.via[pkg] {
		input, isFile := strings.CutPrefix(requirer, "-r ")
		if !isFile {
			continue
		}
		source, _ := r.files.Read(path.Join(r.project.workDir, input)) // The tool reports a missing input.
		for line := range strings.Lines(source) {
			required, ok := parseRequirement(line)
			isPin := ok && strings.HasPrefix(required.versionRange, "==")
			if isPin && ecosystem.Python.Canonical(required.name) == pkg.Name {
				return input
			}
		}
	}
	return ""
}
