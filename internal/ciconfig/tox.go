package ciconfig

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// toxSettings returns tox's configuration for a directory, in the form that it has in TOML.
func (r *reader) toxSettings(dir string) (file string, settings node) {
	for _, name := range []string{"tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"} {
		switch file = r.find(dir, name); name {
		case "pyproject.toml":
			settings = r.toml(file).get("tool", "tox")
			if legacy := settings.get("legacy_tox_ini").text; legacy != "" {
				settings = fromToxINI(legacy)
			}
		case "tox.toml":
			settings = r.toml(file)
		default:
			settings = fromToxINI(r.text(file))
		}
		if settings.has("env") || settings.has("env_run_base") {
			return file, settings
		}
	}
	return "", node{}
}

var (
	iniComment = lazyRegexp(`(?m)^\s*[#;].*$|\s+#\s.*$`)
	// toxAliases maps the older names of settings to the current ones.
	toxAliases = map[string]string{"envlist": "env_list", "changedir": "change_dir", "setenv": "set_env"}
)

// fromToxINI parses tox's INI format. Each value is a list of lines.
func fromToxINI(source string) node {
	source = strings.ReplaceAll(iniComment().ReplaceAllString(source, ""), "\\\n", " ")
	var (
		sections     node
		section, key string
	)
	for line := range strings.SplitSeq(source, "\n") {
		value := strings.TrimSpace(line)
		switch {
		case value == "":
			continue
		case line[0] == '[':
			section, key = strings.Trim(value, "[]"), ""
			continue
		case line[0] != ' ' && line[0] != '\t':
			key, value, _ = strings.Cut(value, "=")
			key = strings.TrimSpace(key)
			key = cmp.Or(toxAliases[key], key)
		}
		entries := sections.get(section)
		entries.set(key, node{items: append(entries.get(key).items, node{text: strings.TrimSpace(value)})})
		sections.set(section, entries)
	}
	var settings, named node
	settings.set("env_list", node{items: slices.Concat(
		sections.get("tox", "env_list").items, sections.get("tox:tox", "env_list").items)})
	for _, section := range sections.keys {
		if section == "testenv" {
			settings.set("env_run_base", sections.get(section))
		} else if names, ok := strings.CutPrefix(section, "testenv:"); ok {
			for _, name := range expandBraces(names) {
				named.set(name, sections.get(section))
			}
			settings.set("env", named)
		}
	}
	return settings
}

var toxName = lazyRegexp(`(?:[^\s,{}]|\{[^{}]*\})+`)

// expandBraces returns the names in a list such as "py{39,310}, lint".
func expandBraces(list string) []string {
	var names []string
	for pending := toxName().FindAllString(list, maxCombinations); len(pending) > 0; pending = pending[1:] {
		before, rest, found := strings.Cut(pending[0], "{")
		if !found {
			names = append(names, pending[0])
			continue
		}
		choices, after, _ := strings.Cut(rest, "}")
		for choice := range strings.SplitSeq(choices, ",") {
			if len(pending)+len(names) < maxCombinations {
				pending = append(pending, before+strings.TrimSpace(choice)+after)
			}
		}
	}
	return names
}

// toxEnvironments returns the named environments. It returns the default ones if names is empty, and all if it is nil.
func (r *reader) toxEnvironments(dir string, names []string) []environment {
	file, settings := r.toxSettings(dir)
	if file == "" {
		return nil
	}
	if len(names) == 0 {
		listed := expandBraces(strings.Join(settings.get("env_list").texts(), ","))
		if listed == nil {
			listed = []string{"py"}
		}
		if names == nil {
			listed = appendNew(listed, settings.get("env").keys...)
		}
		names = listed
	}
	var environments []environment
	for _, name := range names {
		// This machine has its own version of Python, and that is what a name from CI's variables usually selects.
		if isUnknown(name) || strings.Contains(name, dynamic) {
			name = "py"
		} else if !settings.get("env").has(name) {
			name = pythonFactor().ReplaceAllString(name, "py$3")
		}
		setting := func(key string) node {
			if own := settings.get("env", name); own.has(key) {
				return own.get(key)
			}
			return settings.get("env_run_base", key)
		}
		command := quote("tox", "-e", name)
		e := environment{
			name: name, file: file, command: command, env: variables{},
			create: command + " --notest", reuse: command + " --skip-pkg-install",
			scripts: toxLines(setting("commands"), name),
			dir:     strings.Join(toxLines(setting("change_dir"), name), ""),
		}
		for _, line := range toxLines(setting("deps"), name) {
			if flag, rest, ok := strings.Cut(line, " "); ok && strings.HasPrefix(flag, "-") {
				e.packages = append(e.packages, flag, join("", strings.TrimSpace(rest)))
			} else {
				e.packages = append(e.packages, strings.ReplaceAll(line, workspace+"/", ""))
			}
		}
		for _, group := range toxLines(setting("dependency_groups"), name) {
			e.packages = append(e.packages, r.dependencyGroup(path.Dir(file), group)...)
		}
		if extras := toxLines(setting("extras"), name); extras != nil {
			e.packages = append(e.packages, "-e", ".["+strings.Join(extras, ",")+"]")
		}
		for _, line := range toxLines(node{items: setting("set_env").items}, name) {
			if key, value, ok := strings.Cut(line, "="); ok {
				e.env[strings.TrimSpace(key)] = strings.TrimSpace(value)
			}
		}
		environments = append(environments, e)
	}
	return environments
}

// dependencyGroup returns the requirements in a dependency group of a pyproject.toml.
func (r *reader) dependencyGroup(dir, name string) []string {
	groups := r.toml(r.find(dir, "pyproject.toml")).get("dependency-groups")
	var requirements []string
	for names, i := []string{name}, 0; i < len(names); i++ {
		requirements = append(requirements, groups.get(names[i]).texts()...)
		for _, member := range groups.get(names[i]).items {
			names = appendNew(names, member.get("include-group").texts()...)
		}
	}
	return requirements
}

var (
	pythonFactor    = lazyRegexp(`^(py|pypy|(\d\.))[\d.]*t?(-|$)`)
	toxCondition    = lazyRegexp(`^([\w!{},.-]+):\s+(.*)`)
	toxSubstitution = lazyRegexp(`\{[^{}]*\}`)
)

// toxLines returns the lines of a setting that apply to an environment, with tox's substitutions made.
func toxLines(setting node, name string) []string {
	var lines []string
	for _, item := range setting.list() {
		line := item.text
		if item.items != nil {
			line = toxCommand(item, name)
		} else if match := toxCondition().FindStringSubmatch(line); match != nil {
			if line = match[2]; !matchesFactors(match[1], name) {
				continue
			}
		}
		if rest, mayFail := strings.CutPrefix(line, "- "); mayFail {
			line = rest + " || true"
		}
		if line = strings.TrimSpace(substituteTox(line, name)); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// toxCommand returns a command that is written as a list of arguments.
func toxCommand(arguments node, name string) string {
	var words []string
	for _, argument := range arguments.items {
		switch {
		case argument.get("replace").text == "posargs":
			words = append(words, argument.get("default").texts()...)
		case argument.keys != nil:
			words = append(words, unknown)
		default:
			words = append(words, argument.text)
		}
	}
	for i, word := range words {
		words[i] = substituteTox(word, name)
	}
	return quote(slices.DeleteFunc(words, func(word string) bool { return word == "" })...)
}

// matchesFactors reports whether a condition such as "py39-!cov,lint" holds for an environment.
func matchesFactors(condition, name string) bool {
	factors := strings.Split(name, "-")
	return slices.ContainsFunc(expandBraces(condition), func(alternative string) bool {
		return !slices.ContainsFunc(strings.Split(alternative, "-"), func(factor string) bool {
			factor, negated := strings.CutPrefix(factor, "!")
			return slices.Contains(factors, factor) == negated
		})
	})
}

func substituteTox(line, name string) string {
	for range maxDepth {
		line = toxSubstitution().ReplaceAllStringFunc(line, func(match string) string {
			key, rest, _ := strings.Cut(match[1:len(match)-1], ":")
			switch strings.ReplaceAll(key, "_", "") {
			case "posargs":
				return rest
			case "env":
				if _, fallback, ok := strings.Cut(rest, ":"); ok {
					return fallback
				}
			case "toxinidir", "toxroot":
				return workspace
			case "envpython":
				return "python"
			case "envname":
				return name
			case "envtmpdir", "tempdir":
				return ".tox-tmp"
			case "tty":
				return ""
			case "/":
				return "/"
			}
			return unknown
		})
	}
	return line
}
