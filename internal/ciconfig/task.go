package ciconfig

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
)

// task is a named list of scripts, such as a target of a Makefile.
type task struct {
	name string
	dir  string
	file string
	// scripts includes a command for each task that this one depends on.
	scripts []string
	inNode  bool
	// isHidden is true if the task is not meant to be run by itself, or needs arguments.
	isHidden bool
}

// tasksIn returns the tasks that a runner finds in a directory.
func (r *reader) tasksIn(runner, dir string) map[string]task {
	key := [2]string{runner, dir}
	if tasks, ok := r.tasks[key]; ok {
		return tasks
	}
	switch runner {
	case "make":
		r.tasks[key] = r.makeTasks(dir)
	case "just":
		r.tasks[key] = r.justTasks(dir)
	case "mise":
		r.tasks[key] = r.miseTasks(dir)
	default:
		r.tasks[key] = r.nodeTasks(dir)
	}
	return r.tasks[key]
}

// tasksOf returns the tasks that a command runs. One whose definition is not found has only a name.
func (r *reader) tasksOf(dir string, words []string) []task {
	runner, args := words[0], words[1:]
	if (runner == "sh" || runner == "bash") && len(args) > 0 {
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
		return r.scriptTask(dir, strings.Join(args[:min(1, len(args))], ""))
	}
	if strings.Contains(runner, "/") {
		return r.scriptTask(dir, runner)
	}
	var names []string
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		switch arg := args[i]; {
		case i+1 < len(args) && slices.Contains([]string{"-C", "--prefix", "--dir", "--cwd"}, arg):
			i++
			dir = join(dir, args[i])
		case slices.Contains([]string{"--filter", "-F", "--workspace", "-f"}, arg):
			i++
		case !strings.HasPrefix(arg, "-") && !strings.Contains(arg, "="):
			names = append(names, arg)
		}
	}
	switch runner {
	case "make", "just", "task", "rake":
	case "run-s", "run-p", "npm-run-all":
		runner, names = "npm", r.matchScripts(dir, names)
	case "npm", "pnpm", "yarn", "bun", "mise", "turbo", "composer":
		if len(names) > 1 && slices.Contains([]string{"run", "run-script", "r"}, names[0]) {
			names = names[1:]
		} else if runner == "npm" && len(names) > 0 && names[0] != "test" {
			return nil
		}
		names = names[:min(1, len(names))]
	default:
		return nil
	}
	var tasks []task
	for _, name := range names {
		var t task
		if !slices.Contains([]string{"task", "rake", "turbo", "composer"}, runner) {
			t = r.tasksIn(runner, dir)[name]
		}
		if t.name == "" {
			t = task{name: name, dir: dir}
			if _, isTool := toolOf(args); isTool && (runner == "pnpm" || runner == "yarn") {
				t.scripts, t.inNode = []string{quote(args...)}, true // These also run a dependency's program.
			}
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// scriptTask returns one of the repository's scripts as a task.
func (r *reader) scriptTask(dir, name string) []task {
	file := join(dir, name)
	if !r.files.Has(file) {
		return nil
	}
	t := task{name: strings.TrimSuffix(path.Base(file), path.Ext(file)), dir: dir, file: file}
	if source := r.text(file); path.Ext(file) == ".sh" || shellScript().MatchString(source) {
		t.scripts = []string{source}
	}
	return []task{t}
}

var shellScript = lazyRegexp(`^#!.*\b(ba|da|z)?sh\b`)

func (r *reader) nodeTasks(dir string) map[string]task {
	file := join(dir, "package.json")
	var manifest struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(r.text(file)), &manifest) // Detection reports a broken manifest.
	tasks := map[string]task{}
	for name, script := range manifest.Scripts {
		scripts := []string{manifest.Scripts["pre"+name], script, manifest.Scripts["post"+name]}
		tasks[name] = task{name: name, dir: dir, file: file, scripts: scripts, inNode: true}
	}
	return tasks
}

// matchScripts returns the scripts of a package.json that match patterns such as check:*.
func (r *reader) matchScripts(dir string, patterns []string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(r.tasksIn("npm", dir))) {
		matches := func(pattern string) bool {
			matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
			return matched
		}
		if slices.ContainsFunc(patterns, matches) {
			names = append(names, name)
		}
	}
	return names
}

// readTasks records the checks that the files at the root define, whether or not CI runs them.
func (r *reader) readTasks() {
	for _, runner := range [][]string{{"just"}, {"mise", "run"}} {
		tasks := r.tasksIn(runner[0], "")
		for _, name := range slices.Sorted(maps.Keys(tasks)) {
			isCheck := kindOfName(name) != "" || slices.Contains([]string{"check", "ci", "verify"}, name)
			if t := tasks[name]; isCheck && !t.isHidden {
				r.readCommand(t.file, quote(append(slices.Clip(runner), name)...))
			}
		}
	}
	for _, e := range slices.Concat(r.toxEnvironments("", nil), r.noxSessions("", nil)) {
		r.readEnvironment(&job{reader: r, file: e.file}, e, step{})
	}
	if file := r.find("", ".pre-commit-config.yaml"); r.yaml(file).get("repos").items != nil {
		isKnown := slices.ContainsFunc(r.found.Commands, func(c Command) bool { return c.Name == "pre-commit" })
		if !isKnown {
			r.readCommand(file, "pre-commit run --all-files")
		}
	}
}

// readCommand records a command that a file defines.
func (r *reader) readCommand(file, command string) {
	j := &job{reader: r, file: file}
	j.run(step{script: command})
	j.finish()
}
