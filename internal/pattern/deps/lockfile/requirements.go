package lockfile

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

var (
	indexOption = regexp.MustCompile(`^(?:-i|--index-url)[\s=]+(\S+)`)
	pinned      = regexp.MustCompile(`^===?\s*([^\s,]+)$`)
	// compiledBy matches the heading of a file that a tool wrote, and gives its command.
	compiledBy = regexp.MustCompile(`(?m)^#\s+(uv pip compile|pip-compile)\b([\w ./=-]*)$`)
	// viaLine matches the lines in which such a tool says what asked for a package.
	viaLine = regexp.MustCompile(`^\s+#(?: via|  )\s*(.*)`)
	// ranged matches what may follow a name in a requirement.
	ranged = regexp.MustCompile(`^($|[<>=!~]=|[<>@])`)
)

func readRequirements(p *Project, source string, files toolchain.Files) error {
	var (
		index, via = "", map[*Package][]string{}
		byName     = map[string]*Package{}
		spelled    = map[*Package]string{}
		last       *Package
	)
	for line := range strings.Lines(strings.ReplaceAll(source, "\\\n", " ")) {
		if asker := viaLine.FindStringSubmatch(line); asker != nil && last != nil && strings.TrimSpace(asker[1]) != "" {
			via[last] = append(via[last], strings.TrimSpace(asker[1]))
		}
		line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
		line, _, _ = strings.Cut(line, " --")
		if option := indexOption.FindStringSubmatch(line); option != nil {
			index = option[1]
		}
		// Options, folders and addresses are not packages of a registry.
		if before, _, _ := strings.Cut(line, ";"); line == "" || line[0] == '-' || line[0] == '.' || strings.Contains(before, "/") {
			continue
		}
		parts := requirement.FindStringSubmatch(line)
		if parts == nil || !ranged.MatchString(parts[3]) {
			return fmt.Errorf("%.60q is not a requirement", line)
		}
		last = nil
		if pin := pinned.FindStringSubmatch(strings.TrimSpace(parts[3])); pin != nil {
			last = p.add(parts[1], pin[1])
		}
		if last == nil {
			p.Unpinned = append(p.Unpinned, parts[1])
			continue
		}
		byName[last.Name], spelled[last] = last, parts[1]
	}
	if len(p.Packages) == 0 && len(p.Unpinned) > 0 {
		return errors.New("it pins no version with ==. Pin them, or list this file under `with: {exclude: […]}`")
	}
	for _, pkg := range p.Packages {
		pkg.Source = index
		direct := len(via[pkg]) == 0
		for _, asker := range via[pkg] {
			parent := byName[ecosystem.Python.Canonical(asker)]
			pkg.link(parent, "")
			direct = direct || parent == nil && !strings.HasPrefix(asker, "-c")
		}
		if direct {
			pkg.use(Use{As: spelled[pkg]})
		}
	}
	project, _ := manifest[pyproject](p, files, "pyproject.toml", toml.Unmarshal) // The pins stand without it.
	p.Floor = ecosystem.Python.Floor(project.Project.RequiresPython)
	p.update = func(moves []Move) []string { return updateRequirements(path.Base(p.File), source, spelled, moves) }
	return nil
}

// updateRequirements runs the tool that wrote the file. No tool updates one that a person wrote, so that is edited.
func updateRequirements(file, source string, spelled map[*Package]string, moves []Move) []string {
	if tool := compiledBy.FindStringSubmatch(source); tool != nil {
		command := strings.Fields(tool[1] + tool[2])
		for _, m := range moves {
			command = append(command, "--upgrade-package", m.Name+"=="+m.To)
		}
		return []string{words(command...)}
	}
	command := []string{"sed", "-i", "-E"}
	for _, m := range moves {
		command = append(command, "-e", fmt.Sprintf(`/^\W*%s(\[|\s|=)/s/%s/%s/`, cmp.Or(spelled[m.Package], m.Name), regexp.QuoteMeta(m.Version), m.To))
	}
	return []string{words(append(command, notAFlag(file))...)}
}
