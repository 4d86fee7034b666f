package ciconfig

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/text"
)

// job follows the steps of one CI job in order, and records the commands that check something.
type job struct {
	reader *reader
	file   string
	env    variables
	inCI   bool
	// task is as in [Command].
	task string

	containers []container
	// commands are those that have been found. They are completed by finish, when the services are known.
	commands []draft
	// installs holds the commands that have installed something.
	installs []call
	// databases holds the names of the databases that steps create.
	databases []string
	// builds holds the steps that have built something.
	builds []located
	// prerequisite is the first step whose effect is not known, if that comes before the job's first check.
	prerequisite string
}

// step is one script of a job.
type step struct {
	script string
	dir    string
	env    variables
	// mayFail is true if CI ignores a failure.
	mayFail bool
	// isWholeJob is true if the script is all the lines of a job, which do not make sense as one command.
	isWholeJob bool
}

// located is a script with its directory, which a step may have made.
type located struct{ dir, script string }

// draft is a command without its variables.
type draft struct {
	Command
	env variables
	// reads lists the variables that the command itself refers to.
	reads []string
	// isSimple is true if the command is a single program.
	isSimple bool
}

func (r *reader) newJob(file string) *job { return &job{reader: r, file: file, inCI: true} }

var workspaceVariable = lazyRegexp(`\$(GITHUB_WORKSPACE|CI_PROJECT_DIR)\b|\$\{(GITHUB_WORKSPACE|CI_PROJECT_DIR)\}`)

// run follows a step.
func (j *job) run(s step) {
	statements, ok := j.reader.parse(workspaceVariable().ReplaceAllString(s.script, workspace))
	if !ok {
		j.reader.note(j.file, "a script is left out because it cannot be parsed")
		return
	}
	s.env = j.env.with(s.env)
	statements = splitAnd(statements)
	var entered []string
	for i, statement := range statements {
		words := simpleWords(statement)
		values, assigns := assignments(statement, s.env)
		switch {
		case assigns && j.analyze(s, statement).kind != "":
			// The statements that follow decide what the check's output means.
			j.runStatements(s, usersOf(values, statements[i:], s.isWholeJob))
			if !s.isWholeJob {
				return
			}
		case assigns:
			s.env = s.env.with(values)
		case len(words) == 2 && (words[0] == "cd" || words[0] == "pushd"):
			entered = append(entered, s.dir)
			if words = wordsOf(statement.Cmd.(*syntax.CallExpr), s.env); words[len(words)-1] == "-" {
				s.dir = entered[max(0, len(entered)-2)]
			} else {
				s.dir = join(s.dir, words[len(words)-1])
			}
		case len(words) == 1 && words[0] == "popd" && len(entered) > 0:
			s.dir, entered = entered[len(entered)-1], entered[:len(entered)-1]
		default:
			j.runStatement(s, statement)
		}
	}
}

// usersOf returns an assignment, which is the first statement, together with the statements that belong to it.
func usersOf(assigned variables, statements []*syntax.Stmt, onlyReaders bool) []*syntax.Stmt {
	end := 1
	for end < len(statements) && (!onlyReaders || slices.ContainsFunc(references(statements[end:end+1]), assigned.has)) {
		end++
	}
	return statements[:end]
}

func (j *job) analyze(s step, statements ...*syntax.Stmt) analysis {
	return j.reader.analyzeStatements(s.dir, statements, scope{env: s.env})
}

func (j *job) runStatement(s step, statement *syntax.Stmt) {
	switch command := statement.Cmd.(type) {
	case *syntax.Subshell:
		s.script = source(command.Stmts...)
		j.run(s)
		return
	case *syntax.BinaryCmd:
		right := flat(simpleWords(command.Y))
		ignoresFailure := right == "true" || right == ":" || right == "exit 0" || strings.HasPrefix(right, "echo ")
		if command.Op == syntax.OrStmt && ignoresFailure {
			s.mayFail = true
			j.runStatement(s, command.X)
			return
		}
		if command.Op == syntax.Pipe && strings.HasPrefix(right, "tee ") && !strings.Contains(right, "/dev/stderr") {
			j.runStatement(s, command.X)
			return
		}
	case *syntax.CallExpr:
		if _, words := unwrap(wordsOf(command, s.env)); len(words) > 0 && j.runEnvironments(s, words) {
			return
		}
	}
	j.runStatements(s, []*syntax.Stmt{statement})
}

var createsDatabase = lazyRegexp(`(?i)^createdb .*?\b(\w+)$|^psql .*create·database·\W{0,2}(\w+)`)

// runStatements follows statements that belong together.
func (j *job) runStatements(s step, statements []*syntax.Stmt) {
	a := j.analyze(s, statements...)
	script := withoutPythonRunner(source(statements...))
	for _, c := range a.calls {
		j.findContainers(c)
	}
	if len(a.calls) == 0 || a.delivers || statements[0].Background {
		return
	}
	first := a.calls[0].words
	switch line := flat(first); {
	case a.kind != "" && !installs().MatchString(line):
		j.addCommand(s, statements, script, a)
	case installs().MatchString(line):
		j.installs = append(j.installs, a.calls[0])
	case builds().MatchString(line) && a.needs == "":
		j.builds = append(j.builds, located{s.dir, script})
	case createsDatabase().MatchString(line):
		name := createsDatabase().FindStringSubmatch(line)
		j.databases = appendNew(j.databases, name[1]+name[2])
	case a.needs == "" && j.commands == nil && !changesNothing().MatchString(line):
		j.prerequisite = cmp.Or(j.prerequisite, strings.ReplaceAll(script, unknown, "…"))
	}
}

func (j *job) addCommand(s step, statements []*syntax.Stmt, script string, a analysis) {
	// A directory that the repository does not have is made by a step, so the command starts above it.
	dir := s.dir
	for filepath.IsLocal(dir) && !j.reader.hasDir(dir) {
		dir = join("", path.Dir(dir))
	}
	var parts []located
	if needsBuild().MatchString(script) {
		parts = slices.Clone(j.builds)
	}
	for _, build := range parts {
		a.programs = appendNew(a.programs, j.reader.analyze(build.dir, build.script, scope{env: s.env}).programs...)
	}
	parts = append(parts, located{s.dir, script})
	run := chain(dir, parts)
	all, _ := j.reader.parse(run)
	reads := references(all)
	isMissing := func(name string) bool { return serverVariable().MatchString(name) || isUnknown(s.env[name]) }
	isElsewhere := s.dir != "" && !filepath.IsLocal(s.dir) || dir != s.dir && len(parts) == 1
	if isUnknown(run+s.dir) || strings.Contains(run, "${{") || isElsewhere || slices.ContainsFunc(reads, isMissing) {
		shown := text.FirstLine(strings.ReplaceAll(script, unknown, "…"), 60)
		j.reader.note(j.file, "`"+shown+"` is left out because it depends on what only CI has")
		return
	}

	c := Command{
		Kind: a.kind, Name: cmp.Or(gateName(a.name), string(a.kind)), Run: run, Dir: dir, File: j.file, Task: j.task,
		InCI: j.inCI, Checks: a.checks, Programs: a.programs,
	}
	for i, program := range c.Programs {
		c.Programs[i].Install = j.installCommand(program.Name)
	}
	if c.Kind == Test {
		c.Packages = j.pipPackages(s.dir)
	}
	switch {
	case a.needs != "":
		c.Doubt = "it needs " + a.needs + ", which a gate does not have"
	case s.mayFail:
		c.Doubt = "CI lets it fail"
	case a.uninstalled != "" && len(parts) == 1:
		c.Doubt = "`setup` must install what " + text.FirstLine(a.uninstalled, 50) + " needs"
	case strings.Contains(script, "cargo +"):
		c.Doubt = "it needs a particular Rust toolchain"
	case j.prerequisite != "":
		c.Doubt = "`" + text.FirstLine(j.prerequisite, 50) + "` runs before it"
	}
	_, isCall := statements[0].Cmd.(*syntax.CallExpr)
	j.commands = append(j.commands, draft{c, s.env, reads, isCall && len(all) == 1 && len(parts) == 1})
}

// chain returns one command that runs scripts in order, each in its own directory. It starts in the directory from.
func chain(from string, parts []located) string {
	if len(parts) == 1 {
		return parts[0].script
	}
	var commands []string
	for len(parts) > 0 {
		dir := parts[0].dir
		var scripts []string
		for ; len(parts) > 0 && parts[0].dir == dir; parts = parts[1:] {
			script := parts[0].script
			if strings.Contains(script, "||") || strings.Contains(script, "\n") {
				script = "( " + script + " )"
			}
			scripts = append(scripts, script)
		}
		command := strings.Join(scripts, " && ")
		if relative, err := filepath.Rel("/"+from, "/"+dir); err == nil && relative != "." {
			command = fmt.Sprintf("(mkdir -p %[1]s && cd %[1]s && %[2]s)", quote("./"+relative), command)
		}
		commands = append(commands, command)
	}
	return strings.Join(commands, " && ")
}

var (
	userInstall = lazyRegexp(`^(go install|cargo install|pip3? install|uv pip install|uv tool install|pipx install) `)
	packageName = lazyRegexp(`([\w.-]+?)(/v\d+)?([@=<>~\[].*)?$`)
)

// installCommand returns a command that installs a program, in the version that the job has installed, or "".
func (j *job) installCommand(program string) string {
	for _, install := range j.installs {
		words := install.words
		if !userInstall().MatchString(flat(words)) {
			continue
		}
		for _, word := range words[2:] {
			name := packageName().FindStringSubmatch(word)
			switch {
			case name == nil || name[1] != program || isUnknown(word) || strings.Contains(word, dynamic):
			case words[0] == "go" || words[0] == "cargo":
				return quote(words[0], "install", word)
			default:
				return quote("pip", "install", word)
			}
		}
	}
	if slices.Contains(pythonTools, program) {
		return "pip install " + program
	}
	return ""
}

// pipPackages returns the arguments with which the job has run `pip install` in a directory.
func (j *job) pipPackages(dir string) []string {
	var arguments []string
	for _, install := range j.installs {
		start := slices.Index(install.words, "install") + 1
		isPip := start > 1 && strings.HasPrefix(install.words[start-2], "pip") && install.words[0] != "pipx"
		if line := flat(install.words); !isPip || install.dir != dir || isUnknown(line) || strings.Contains(line, dynamic) {
			continue
		}
		for _, word := range install.words[start:] {
			if !slices.Contains([]string{"-U", "--upgrade", "--user", "--system", "-q", "pip"}, word) {
				arguments = append(arguments, strings.ReplaceAll(word, workspace, "."))
			}
		}
	}
	return editable(arguments)
}

// finish records the job's services, and its commands with the variables that do not belong to a service.
func (j *job) finish() {
	env := j.env
	for _, d := range j.commands {
		if d.Kind == Test {
			env = env.with(d.env)
		}
	}
	var ofServices variables
	for _, c := range j.containers {
		service := c.service(env)
		service.File = cmp.Or(c.file, j.file)
		service.Used = true
		if service.Server == PostgreSQL {
			service.Databases = appendNew(service.Databases, j.databases...)
		}
		j.reader.addService(service)
		ofServices = ofServices.with(service.Env)
	}
	for _, d := range j.commands {
		var settings []string
		for _, name := range slices.Sorted(maps.Keys(d.env)) {
			isRead := slices.Contains(d.reads, name) && variableName().MatchString(name)
			if (isRead || isPortable(name, d.env[name])) && !ofServices.has(name) {
				settings = append(settings, name+"="+quote(d.env[name]))
				d.isSimple = d.isSimple && !isRead
			}
		}
		switch {
		case settings == nil:
		case d.isSimple:
			d.Run = strings.Join(settings, " ") + " " + d.Run
		default:
			d.Run = "export " + strings.Join(settings, " ") + "; " + d.Run
		}
		root, _ := filepath.Rel("/"+d.Dir, "/") // Both paths are absolute.
		if d.Run = strings.ReplaceAll(d.Run, workspace, root); !strings.Contains(d.Run, "${{") {
			j.reader.add(d.Command)
		}
	}
}
