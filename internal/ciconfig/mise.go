package ciconfig

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var miseTaskFile = lazyRegexp(`^(\.?mise-tasks|(\.config/|\.)?mise/tasks)/(.+)$`)

// miseTasks returns the tasks of mise's configuration, and those that are files of their own.
func (r *reader) miseTasks(dir string) map[string]task {
	tasks := map[string]task{}
	for _, name := range []string{
		".config/mise/config.toml", ".config/mise.toml", ".mise/config.toml", "mise/config.toml", ".mise.toml", "mise.toml",
	} {
		file := r.find(dir, name)
		declared := r.toml(file).get("tasks")
		for _, name := range declared.keys {
			settings := declared.get(name)
			t := task{name: name, dir: dir, file: file, isHidden: settings.get("hide").text == "true"}
			for _, dependency := range settings.get("depends").texts() {
				t.scripts = append(t.scripts, quote("mise", "run", dependency))
			}
			for _, script := range slices.Concat(settings.texts(), settings.get("run").texts()) {
				script = justInterpolation().ReplaceAllLiteralString(script, "$value")
				if sub := settings.get("dir").text; sub != "" {
					script = quote("cd", strings.TrimPrefix(sub, "{{config_root}}/")) + "\n" + script
				}
				t.scripts = append(t.scripts, script)
			}
			tasks[name] = t
		}
	}
	for _, file := range r.files.Paths {
		if match := miseTaskFile().FindStringSubmatch(file); match != nil && dir == "" {
			name := strings.ReplaceAll(strings.TrimSuffix(match[3], path.Ext(file)), "/", ":")
			tasks[name] = task{name: name, file: file, scripts: r.scriptTask("", file)[0].scripts}
		}
	}
	return tasks
}

// toml returns the content of a TOML file, with the keys of each table sorted.
func (r *reader) toml(file string) node {
	var content map[string]any
	if err := toml.Unmarshal([]byte(r.text(file)), &content); err != nil {
		r.noteUnread(file, err)
		return node{}
	}
	return fromTOML(content)
}

func fromTOML(value any) node {
	var n node
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.set(key, fromTOML(value[key]))
		}
	case []any:
		for _, item := range value {
			n.items = append(n.items, fromTOML(item))
		}
	default:
		n.text = fmt.Sprint(value)
	}
	return n
}
