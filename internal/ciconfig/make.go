package ciconfig

import "strings"

var (
	makeAssignment = lazyRegexp(`^(?:export +)?(\w+) *[:?]*= *(.*)`)
	makeRule       = lazyRegexp(`^([^\s:=#][^:=#]*?) *::? *([^=;#]*)(?:;(.*)|#.*)?$`)
	makeReference  = lazyRegexp(`\$\$|\$[({][^(){}]*[)}]|\$[@<^*]`)
)

// makeTasks returns the targets of a Makefile. It ignores conditions, so a target has the recipes of all branches.
func (r *reader) makeTasks(dir string) map[string]task {
	file := r.find(dir, "GNUmakefile", "Makefile")
	values := variables{"MAKE": "make"}
	expand := func(s string) string {
		return makeReference().ReplaceAllStringFunc(s, func(reference string) string {
			name := strings.Trim(reference, "$(){}")
			switch {
			case reference == "$$":
				return "$"
			case values.has(name):
				return values[name]
			default:
				return "$value"
			}
		})
	}
	tasks := map[string]task{}
	var current []string
	add := func(script string) {
		for _, name := range current {
			tasks[name] = task{name: name, dir: dir, file: file, scripts: append(tasks[name].scripts, script)}
		}
	}
	for line := range strings.SplitSeq(strings.ReplaceAll(r.text(file), "\\\n", " "), "\n") {
		if strings.HasPrefix(line, "\t") {
			add(expand(strings.TrimLeft(line, "\t @-+")))
		} else if match := makeAssignment().FindStringSubmatch(line); match != nil {
			values[match[1]] = bounded(expand(match[2]))
		} else if match := makeRule().FindStringSubmatch(line); match != nil {
			current = strings.Fields(match[1])
			current = current[:min(len(current), maxCombinations)]
			add(quote(append([]string{"make"}, strings.Fields(expand(match[2]))...)...))
			add(expand(match[3]))
		}
	}
	return tasks
}
