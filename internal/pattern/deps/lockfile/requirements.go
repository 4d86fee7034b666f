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

// requirement matches the name, the extras and the range of one of Python's requirements.
var requirement = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*\(?([^;)]*)`)

var (
	fileOption = regexp.MustCompile(`^(-i|--index-url|--extra-index-url|-r|--requirement|-c|--constraint)[\s=]*(\S+)`)
	trailing   = regexp.MustCompile(`(^|\s)#.*|\s--.*`)
	pinned     = regexp.MustCompile(`^===?\s*([^\s,]+)$`)
	// compiledBy matches the heading of a file that a tool wrote, and gives its command.
	compiledBy = regexp.MustCompile(`(?m)^#\s+(uv pip compile|pip-compile)\b([\w ./=-]*)$`)
	// viaLine matches the lines in which such a tool says what asked for a package.
	viaLine = regexp.MustCompile(`^\s+#(?: via|  )\s*(.*)`)
	// ranged matches what may follow a name in a requirement.
	ranged = regexp.MustCompile(`^($|[<>=!~]=|[<>@])`)
)

// requirements is a requirements file.
type requirements struct {
	*Project
	source string
	files  toolchain.Files
	// spelled holds each package's name as it is written, and via what asks for it.
	spelled map[*Package]string
	via     map[*Package][]string
}

func readRequirements(p *Project, source string, files toolchain.Files) error {
	r := requirements{p, source, files, map[*Package]string{}, map[*Package][]string{}}
	p.Indexes = make([]string, 1)
	var (
		last *Package
		err  error
	)
	for line := range strings.Lines(strings.ReplaceAll(source, "\\\n", " ")) {
		if asker := viaLine.FindStringSubmatch(line); asker != nil && last != nil && strings.TrimSpace(asker[1]) != "" {
			r.via[last] = append(r.via[last], strings.TrimSpace(asker[1]))
		} else if line = trailing.ReplaceAllString(strings.TrimSpace(line), ""); line != "" {
			if last, err = r.readLine(line); err != nil {
				return err
			}
		}
	}
	if len(p.Packages) == 0 && len(p.Unpinned) > 0 {
		return errors.New("it pins no version with ==. Pin them, or list this file under `with: {exclude: […]}`")
	}
	r.link()
	if len(p.Packages)+len(p.includes) > 0 {
		p.covers = []string{"."}
		if path.Base(p.Dir()) == "requirements" {
			p.covers = []string{".."}
		}
	}
	if tool := compiledBy.FindStringSubmatch(source); tool != nil && strings.Contains(tool[2], p.Dir()+"/") {
		p.workDir = "."
	}
	// The pins stand without either of these.
	project, _ := manifest[pyproject](p, files, "pyproject.toml", toml.Unmarshal)
	python, _ := files.Read(path.Join(p.Dir(), ".python-version"))
	p.Floor, p.update = cmp.Or(ecosystem.Python.Floor(project.Project.RequiresPython), ecosystem.Python.Floor(">="+strings.TrimSpace(python))), r.update
	return nil
}

// readLine returns the package that a line pins, if it does.
func (r requirements) readLine(line string) (*Package, error) {
	switch option := fileOption.FindStringSubmatch(line); {
	case option == nil:
	case option[1] == "--extra-index-url":
		r.Indexes = append(r.Indexes, option[2])
	case strings.Contains(option[1], "-i"):
		r.Indexes[0] = option[2]
	default:
		r.includes = append(r.includes, path.Join(r.Dir(), option[2]))
	}
	// Options, folders and addresses are not packages of a registry.
	if before, _, _ := strings.Cut(line, ";"); line[0] == '-' || line[0] == '.' || strings.Contains(before, "/") {
		return nil, nil
	}
	parts := requirement.FindStringSubmatch(line)
	if parts == nil || !ranged.MatchString(parts[3]) {
		return nil, fmt.Errorf("%.60q is not a requirement", line)
	}
	if pin := pinned.FindStringSubmatch(strings.TrimSpace(parts[3])); pin != nil {
		if pkg := r.add(parts[1], pin[1]); pkg != nil {
			r.spelled[pkg] = parts[1]
			return pkg, nil
		}
	}
	r.Unpinned = append(r.Unpinned, parts[1])
	return nil, nil
}

// link takes a package for direct unless the file says that only others ask for it.
func (r requirements) link() {
	byName := map[string]*Package{}
	for _, pkg := range r.Packages {
		byName[pkg.Name] = pkg
	}
	for _, pkg := range r.Packages {
		direct := len(r.via[pkg]) == 0
		for _, asker := range r.via[pkg] {
			parent := byName[ecosystem.Python.Canonical(asker)]
			pkg.link(parent, "")
			direct = direct || parent == nil && !strings.HasPrefix(asker, "-c")
		}
		if direct {
			pkg.use(Use{As: r.spelled[pkg]})
		}
	}
}

// shareIndexes gives files that are installed together each other's indexes.
func shareIndexes(projects []*Project) {
	for _, p := range slices.Concat(projects, projects) { // Twice, for a chain of three.
		for _, file := range p.includes {
			if i := slices.IndexFunc(projects, func(q *Project) bool { return q.File == file }); i >= 0 && projects[i].Indexes != nil {
				q := projects[i]
				extra := slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Indexes[1:], q.Indexes[1:]))))
				p.Indexes = append([]string{cmp.Or(p.Indexes[0], q.Indexes[0])}, extra...)
				q.Indexes = p.Indexes
			}
		}
	}
}

// update runs the tool that wrote the file. No tool updates one that a person wrote, so that is edited.
func (r requirements) update(moves []Move) (p recipe) {
	if tool := compiledBy.FindStringSubmatch(r.source); tool != nil {
		command := strings.Fields(tool[1] + tool[2])
		for _, m := range moves {
			command = append(command, "--upgrade-package", m.Name+"=="+m.To)
			p.byHand = cmp.Or(p.byHand, r.pinnedIn(m.Package))
		}
		p.commands = []string{words(command...)}
		return p
	}
	if strings.Contains(r.source, "--hash") {
		return recipe{byHand: path.Base(r.File) + ", with its hashes"}
	}
	command := []string{"sed", "-i", "-E"}
	for _, m := range moves {
		command = append(command, "-e", fmt.Sprintf(`/^\W*%s(\[|\s|=)/s/%s/%s/`, r.spelled[m.Package], regexp.QuoteMeta(m.Version), m.To))
	}
	return recipe{commands: []string{words(append(command, notAFlag(path.Base(r.File)))...)}}
}

// pinnedIn returns the input of a compiled file that holds a package at its version, if one does.
func (r requirements) pinnedIn(pkg *Package) string {
	for _, asker := range r.via[pkg] {
		input, ok := strings.CutPrefix(asker, "-r ")
		source, _ := r.files.Read(path.Join(r.workDir, input)) // If it is missing, the tool says so.
		for line := range strings.Lines(source) {
			if parts := requirement.FindStringSubmatch(line); ok && parts != nil && r.Ecosystem.Canonical(parts[1]) == pkg.Name && strings.HasPrefix(parts[3], "==") {
				return input
			}
		}
	}
	return ""
}
