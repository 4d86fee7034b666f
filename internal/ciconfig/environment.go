package ciconfig

import (
	"cmp"
	"slices"
	"strings"
)

// environment is an environment of tox or a session of nox. Both install packages and then run commands. A gate has no
// network, so the commands are offered by themselves, and the packages go into the project's virtual environment.
type environment struct {
	name string
	file string
	// command runs the environment, as in `tox -e lint`.
	command string
	scripts []string
	// dir is where the scripts run, from the file's directory.
	dir string
	env variables
	// packages are the arguments for `pip install`.
	packages []string
	// create and reuse make the environment, and run it without installing anything. They are for an environment whose
	// scripts cannot be resolved.
	create, reuse string
}

// runEnvironments follows a command if it runs tox or nox, and reports whether it does.
func (j *job) runEnvironments(s step, words []string) bool {
	var list func(dir string, names []string) []environment
	switch words[0] {
	case "tox":
		list = j.reader.toxEnvironments
	case "nox":
		list = j.reader.noxSessions
	default:
		return false
	}
	runsNothing := func(word string) bool { return word == "--notest" || word == "--install-only" || word == "--version" }
	if slices.ContainsFunc(words, runsNothing) {
		return true
	}
	names := selectedEnvironments(words)
	if selected := s.env["TOXENV"]; names == nil && selected != "" {
		names = strings.Split(selected, ",")
	}
	if names == nil {
		names = []string{} // The default environments, and not all of them.
	}
	for _, e := range list(s.dir, names) {
		j.reader.readEnvironment(j, e, s)
	}
	return true
}

// editable makes the arguments of `pip install` link to the project, because a copy would hide a change from the tests.
func editable(arguments []string) []string {
	var result []string
	for i, argument := range arguments {
		isProject := argument == "." || strings.HasPrefix(argument, ".[")
		if isProject && (i == 0 || arguments[i-1] != "-e" && arguments[i-1] != "--editable") {
			result = append(result, "-e")
		}
		result = append(result, argument)
	}
	return result
}

// selectedEnvironments returns the names that a command line of tox or nox selects.
func selectedEnvironments(words []string) []string {
	var names []string
	selecting := false
	for _, word := range words[1:] {
		flag, value, _ := strings.Cut(word, "=")
		switch {
		case word == "--":
			return names
		case slices.Contains([]string{"-e", "-s", "--session", "--sessions"}, flag):
			selecting = true
		case strings.HasPrefix(word, "-e"):
			value = word[2:]
		case strings.HasPrefix(word, "-"):
			selecting, value = false, ""
		case selecting:
			value = word
		}
		names = append(names, strings.FieldsFunc(value, func(c rune) bool { return c == ',' })...)
	}
	return names
}

// readEnvironment records the checks of an environment that a step of a job runs.
func (r *reader) readEnvironment(outer *job, e environment, s step) {
	if otherName().MatchString(e.name) {
		return
	}
	j := &job{reader: r, file: e.file, inCI: outer.inCI, task: e.command, env: s.env.with(e.env)}
	if len(e.packages) > 0 {
		j.installs = []call{{s.dir, append([]string{"pip", "install"}, e.packages...)}}
	}
	script := strings.Join(e.scripts, "\n")
	if !isUnknown(script + e.dir + strings.Join(e.packages, "")) {
		j.run(step{script: script, dir: join(s.dir, e.dir), mayFail: s.mayFail, isWholeJob: true})
	} else if kind := cmp.Or(r.analyze(s.dir, script, scope{}).kind, kindOfName(e.name)); kind != "" {
		runner, _, _ := strings.Cut(e.command, " ")
		j.commands = []draft{{isSimple: true, env: s.env, Command: Command{
			Kind: kind, Name: cmp.Or(gateName(e.name), string(kind)), Run: e.reuse, Dir: s.dir, File: e.file, InCI: j.inCI,
			Checks:   []string{checkID(s.dir, strings.Fields(e.command))},
			Programs: []Program{{Name: runner, Dir: s.dir, Install: "pip install " + runner}},
			Prepare:  []string{e.create},
		}}}
	}
	for _, d := range j.commands {
		if d.Task != "" && len(e.packages) > 0 {
			d.Packages = editable(e.packages)
		}
		outer.commands = append(outer.commands, d)
	}
	if !outer.inCI {
		outer.finish()
	}
}
