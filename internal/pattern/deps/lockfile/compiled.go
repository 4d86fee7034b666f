package lockfile

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/shell"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

var (
	// compilerHeader matches the comment in which a tool records the command that generated a requirements file.
	compilerHeader = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?m)^#\s+((?:uv pip compile|pip-compile)(?: .*)?)$`)
	})
	// compilerPython matches the version of Python that such a file says it is for.
	compilerPython = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?im)^#.*(?:pip-compile with Python |\s(?:--python-version|--python|-p)[ =])(\d\.[\d.]+)`)
	})
)

// compiler is the command of pip-compile or uv that generated a requirements file.
type compiler struct {
	// command has the words of the command, without those that would keep it from updating just the file.
	command []string
	// inputs are the files that the command reads, relative to dir.
	inputs []string
	// output is the file that the recorded command writes, relative to dir. It is empty for standard output.
	output string
	dir    string
}

// findCompiler returns the command that regenerates a requirements file, or nil if the file records none that can run.
func findCompiler(files toolchain.Files, file, source string) *compiler {
	header := compilerHeader().FindStringSubmatch(source)
	// The tools replace a password with asterisks, and the values of variables are not known.
	if header == nil || strings.ContainsAny(header[1], "$*") {
		return nil
	}
	words, err := shell.Fields(header[1], func(string) string { return "" })
	if err != nil {
		return nil
	}
	c := parseCompiler(words)
	if !c.findDir(files, file) {
		return nil
	}
	// The file may have been renamed or copied, or the tool's output may have been redirected.
	if !c.writes(c.dir, file) {
		c.command = append(withoutOption(c.command, "-o", "--output-file"), "--output-file="+relativePath(c.dir, file))
	}
	if hasHashes(source) && !slices.Contains(c.command, "--generate-hashes") {
		c.command = append(c.command, "--generate-hashes")
	}
	return c
}

func parseCompiler(words []string) *compiler {
	words = slices.DeleteFunc(withoutOption(words, "-P", "--upgrade-package"), func(word string) bool {
		return word == "-U" || word == "--upgrade" || word == "--dry-run"
	})
	c := &compiler{command: words}
	for i, word := range words {
		if value, _ := optionValue(words, i, "-o", "--output-file"); value != "" {
			c.output = value
		} else if word == "-" && !slices.Contains([]string{"-o", "--output-file"}, words[i-1]) {
			c.inputs = append(c.inputs, word) // Standard input is not a committed file.
		}
	}
	for _, word := range withoutOption(words, "-o", "--output-file") {
		if _, value, ok := strings.Cut(word, "="); ok {
			word = value
		}
		if slices.Contains([]string{".in", ".txt", ".toml", ".py", ".cfg"}, path.Ext(word)) && !strings.Contains(word, ":") {
			c.inputs = append(c.inputs, word)
		}
	}
	// pip-compile names its output after a single .in file. uv prints it.
	if c.output == "" && words[0] == "pip-compile" && len(c.inputs) <= 1 {
		c.output = "requirements.txt"
		if len(c.inputs) == 1 && path.Ext(c.inputs[0]) == ".in" {
			c.output = strings.TrimSuffix(c.inputs[0], ".in") + ".txt"
		} else if len(c.inputs) == 1 {
			c.output = path.Join(path.Dir(c.inputs[0]), c.output)
		}
	}
	return c
}

// optionValue returns the value of an option that starts at words[i], and the number of words that the option takes.
func optionValue(words []string, i int, short, long string) (value string, length int) {
	switch word := words[i]; {
	case (word == short || word == long) && i+1 < len(words):
		return words[i+1], 2
	case strings.HasPrefix(word, long+"="):
		return word[len(long)+1:], 1
	case strings.HasPrefix(word, short):
		return strings.TrimPrefix(word[len(short):], "="), 1
	default:
		return "", 0
	}
}

func withoutOption(words []string, short, long string) (rest []string) {
	for i := 0; i < len(words); {
		_, length := optionValue(words, i, short, long)
		if length == 0 {
			rest = append(rest, words[i])
		}
		i += max(length, 1)
	}
	return rest
}

func (c *compiler) writes(dir, file string) bool {
	return c.output != "" && !path.IsAbs(c.output) && path.Join(dir, c.output) == file
}

// findDir sets the directory in which the command runs: one at or above the file that has all the inputs. It prefers
// a directory from which the recorded command writes the file. It reports false if there is none.
func (c *compiler) findDir(files toolchain.Files, file string) bool {
	recorded := c.inputs
	for dir := file; dir != "."; {
		dir = path.Dir(dir)
		isMissing := func(input string) bool { return path.IsAbs(input) || !files.Has(path.Join(dir, input)) }
		inputs := recorded
		if len(inputs) == 0 {
			defaults := slices.DeleteFunc([]string{"requirements.in", "setup.py", "pyproject.toml", "setup.cfg"}, isMissing)
			inputs = defaults[:min(1, len(defaults))]
		}
		if len(inputs) > 0 && !slices.ContainsFunc(inputs, isMissing) && (c.dir == "" || c.writes(dir, file)) {
			c.dir, c.inputs = dir, inputs
		}
	}
	return c.dir != ""
}

func (c *compiler) recipe(p *Project, moves []Move) (r recipe) {
	command := slices.Clone(c.command)
	for _, m := range moves {
		command = append(command, p.upgradeArguments(m)...)
		// Unlike uv, pip-compile does not move a parent to make room.
		for _, parent := range p.blockingParents(m) {
			if command[0] == "pip-compile" && !slices.ContainsFunc(moves, func(o Move) bool { return o.Package == parent }) {
				command = append(command, "--upgrade-package", parent.Name)
			}
		}
		if r.manualEdit == "" {
			r.manualEdit = c.blockingInput(p, m)
		}
	}
	r.commands = []string{shellJoin(command...)}
	return r
}

// blockingInput returns an input, or a file that an input includes, whose range does not allow a move. It returns "" if
// there is none.
func (c *compiler) blockingInput(p *Project, m Move) string {
	var queue []string
	for _, input := range c.inputs {
		queue = append(queue, path.Join(c.dir, input))
	}
	// The list grows as included files are found.
	for i := 0; i < len(queue); i++ {
		source, _ := p.reader.Files.Read(queue[i]) // The tool reports an input that it cannot read.
		for line := range strings.Lines(source) {
			line = lineTrailer.ReplaceAllString(strings.TrimSpace(line), "")
			if option := fileOption.FindStringSubmatch(line); option != nil {
				if included := path.Join(path.Dir(queue[i]), option[2]); !slices.Contains(queue, included) {
					queue = append(queue, included)
				}
			} else if blocks(line, m) {
				return queue[i]
			}
		}
	}
	return ""
}

// blocks reports whether a line has a requirement that allows the installed version of a move but not the new one.
// In a pyproject.toml or a setup.py, the requirements are in quotes.
func blocks(line string, m Move) bool {
	const e = ecosystem.Python
	return slices.ContainsFunc(strings.FieldsFunc(line, func(r rune) bool { return r == '"' || r == '\'' }),
		func(candidate string) bool {
			required, ok := parseRequirement(candidate)
			return ok && e.Canonical(required.name) == m.Name &&
				!pythonExcludes(required.versionRange, m.Version) && pythonExcludes(required.versionRange, m.To)
		})
}

// pythonExcludes reports whether a range rules out a version. A range without a local version ignores that part.
func pythonExcludes(versionRange, version string) bool {
	if !strings.Contains(versionRange, "+") {
		version, _, _ = strings.Cut(version, "+")
	} else if pin := exactVersion.FindStringSubmatch(strings.TrimSpace(versionRange)); pin != nil {
		return pin[1] != version
	}
	return ecosystem.Python.Excludes(strings.TrimSpace(versionRange), version)
}

// upgradeArguments returns the arguments that make uv or pip-compile move one pin. If the package has other pins, for
// other environments, each version is restricted to its own.
func (p *Project) upgradeArguments(m Move) (arguments []string) {
	for _, pkg := range p.Packages {
		if pkg.Name == m.Name && pkg != m.Package && pkg.marker != "" && m.marker != "" {
			arguments = append(arguments, "--upgrade-package", pkg.Name+"=="+pkg.Version+"; "+pkg.marker)
		}
	}
	if arguments == nil {
		return []string{"--upgrade-package", m.Name + "==" + m.To}
	}
	return append(arguments, "--upgrade-package", m.Name+"=="+m.To+"; "+m.marker)
}
