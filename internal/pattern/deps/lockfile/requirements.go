package lockfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/literal"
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
	// minimumPython matches the range of versions of Python in a setup.py or a setup.cfg.
	minimumPython = regexp.MustCompile(`python_requires\s*=\s*["']?([<>=!~][^"'\n]*)`)
	// viaComment matches the comments in which such a tool records what required a package.
	viaComment = regexp.MustCompile(`^\s+#(?: via|  )\s*(.*)`)
)

// requirementsFile is a pip requirements file, which may be handwritten or generated.
type requirementsFile struct {
	project *Project
	source  string
	files   toolchain.Files
	// pins maps each package to the places where the file pins it.
	pins map[*Package][]Declaration
	// via maps each package to the packages and input files that required it.
	via map[*Package][]string
}

func readRequirements(p *Project, source string, files toolchain.Files) error {
	r := requirementsFile{
		project: p,
		source:  source,
		files:   files,
		pins:    map[*Package][]Declaration{},
		via:     map[*Package][]string{},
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
	p.MinLanguage = r.minimumPython()
	p.sharesIndexes = true
	p.recipeFor = r.editRecipe
	if c := findCompiler(files, p.File, source); c != nil {
		p.workDir = c.dir
		p.recipeFor = func(moves []Move) recipe { return c.recipe(p, moves) }
	}
	return nil
}

// minimumPython returns the version of Python that a generated file is for, or else the lowest that the nearest project
// at or above the file supports. The files that say so are optional, and the pins are valid even if they are broken.
func (r requirementsFile) minimumPython() string {
	const e = ecosystem.Python
	if match := compilerPython().FindStringSubmatch(r.source); match != nil {
		return e.LowerBound(">=" + match[1])
	}
	for dir := r.project.File; dir != "."; {
		dir = path.Dir(dir)
		read := func(name string) string {
			source, _ := r.files.Read(path.Join(dir, name))
			return strings.TrimSpace(source)
		}
		var manifest pyproject
		_ = toml.Unmarshal([]byte(read("pyproject.toml")), &manifest)
		setup := minimumPython.FindStringSubmatch(read("setup.cfg") + "\n" + read("setup.py"))
		if setup != nil {
			manifest.Project.RequiresPython = cmp.Or(manifest.Project.RequiresPython, setup[1])
		}
		minimum := cmp.Or(
			e.LowerBound(manifest.Project.RequiresPython),
			e.LowerBound(">="+read(".python-version")),
			e.LowerBound(">="+strings.TrimPrefix(read("runtime.txt"), "python-")),
		)
		if minimum != "" {
			return minimum
		}
	}
	return ""
}

func (r requirementsFile) readLines() error {
	var current *Package
	end := 0
	// Joining the continued lines keeps the length of the text, so that positions in it are those in the file.
	for line := range strings.Lines(strings.ReplaceAll(r.source, "\\\n", "  ")) {
		end += len(line)
		start := end - len(strings.TrimLeftFunc(line, unicode.IsSpace))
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
		if current, err = r.readLine(line, start); err != nil {
			return err
		}
	}
	return nil
}

// readLine returns the package that a line pins, or nil if it pins none. offset is where the line starts.
func (r requirementsFile) readLine(line string, offset int) (*Package, error) {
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
	withoutMarker, marker, _ := strings.Cut(line, ";")
	if line[0] == '-' || line[0] == '.' || strings.Contains(withoutMarker, "/") {
		return nil, nil
	}
	required, ok := parseRequirement(line)
	if !ok || !validRange.MatchString(required.versionRange) {
		return nil, fmt.Errorf("%.60q is not a requirement", line)
	}
	if pin := exactVersion.FindStringSubmatch(strings.TrimSpace(required.versionRange)); pin != nil {
		if pkg := p.add(required.name, pin[1]); pkg != nil {
			pkg.addMarker(marker, r.pins[pkg] == nil)
			written := literal.Value{Text: pin[1], File: p.File, Offset: offset + strings.LastIndex(withoutMarker, pin[1])}
			r.pins[pkg] = append(r.pins[pkg], Declaration{Name: required.name, written: written})
			return pkg, nil
		}
	}
	p.Unpinned = append(p.Unpinned, required.name)
	return nil, nil
}

// linkPackages treats each package as direct, unless the file says that only other packages require it.
func (r requirementsFile) linkPackages() {
	byName := r.project.versionsByName()
	isDevInput := r.devInputs()
	for _, pkg := range r.project.Packages {
		direct := len(r.via[pkg]) == 0
		dev := isDevName(r.project.File)
		for _, requirer := range r.via[pkg] {
			// The file may have a version of the parent for each environment.
			if parents := byName[ecosystem.Python.Canonical(requirer)]; parents != nil {
				pkg.requiredBy(parents[len(parents)-1], "")
				pkg.possibleParents = append(pkg.possibleParents, parents...)
			} else if !strings.HasPrefix(requirer, "-c") {
				direct = true
				dev = dev && isDevInput(requirer, pkg)
			}
		}
		if !direct {
			continue
		}
		for _, pin := range r.pins[pkg] {
			pin.dev = dev
			pkg.declare(pin)
		}
	}
}

// devInputs returns a function that reports whether an input of a generated file lists a package only for tests and
// tools. The input is named as in the file's comments.
func (r requirementsFile) devInputs() func(input string, pkg *Package) bool {
	manifest := sync.OnceValue(func() []Declaration {
		dir := r.project.Dir()
		for dir != "." && !r.files.Has(path.Join(dir, "pyproject.toml")) {
			dir = path.Dir(dir)
		}
		// Without the manifest, nothing is known to be for tests and tools.
		m, _ := readManifest[pyproject](r.project, r.files, relativePath(r.project.Dir(), dir)+"/pyproject.toml",
			toml.Unmarshal)
		return poetryDeclarations(m)
	})
	return func(input string, pkg *Package) bool {
		if file, ok := strings.CutPrefix(input, "-r "); ok {
			return isDevName(path.Base(file)) || isDevName(path.Base(path.Dir(file)))
		}
		if !strings.Contains(input, "pyproject.toml") {
			return false
		}
		dev := false
		for _, d := range manifest() {
			if ecosystem.Python.Canonical(d.Name) == pkg.Name {
				if dev = d.dev; !dev {
					break
				}
			}
		}
		return dev
	}
}

// markIncludedForProduction corrects the scope of the files that are named for tests and tools, but are included by a
// file that is not.
func markIncludedForProduction(projects []*Project) {
	queue := slices.DeleteFunc(slices.Clone(projects), func(p *Project) bool { return isDevName(p.File) })
	// The list grows as included files are found.
	for i := 0; i < len(queue); i++ {
		for _, p := range projects {
			if slices.Contains(queue[i].includes, p.File) && !slices.Contains(queue, p) {
				for _, pkg := range p.Packages {
					pkg.DevOnly = false
				}
				queue = append(queue, p)
			}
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

// editRecipe replaces the pins in a file that no tool can regenerate.
func (r requirementsFile) editRecipe(moves []Move) recipe {
	if hasHashes(r.source) {
		return recipe{manualEdit: path.Base(r.project.File) + ", with its hashes"}
	}
	// The file also has a line for each indirect dependency.
	pinned := slices.Clone(moves)
	for i, m := range moves {
		pinned[i].Package = &Package{Declarations: r.pins[m.Package]}
	}
	return r.project.editRecipe(pinned)
}

// hasHashes reports whether a requirements file makes pip check hashes.
func hasHashes(source string) bool {
	for line := range strings.Lines(source) {
		if code, _, _ := strings.Cut(line, "#"); strings.Contains(code, "--hash") {
			return true
		}
	}
	return false
}
