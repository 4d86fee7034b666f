package tool

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pawl/internal/text"
)

// Models are trained on their vendors' own tools, and sometimes use those names here. Accepting a name whose meaning
// is clear saves a step.

// pathAliases are other names of the argument path.
var pathAliases = []string{"file_path", "file", "filename", "absolute_path", "dir_path", "directory", "target_file"}

// remarks are arguments that only explain a call, so nothing is lost by ignoring them.
var remarks = []string{"description", "explanation", "instruction", "justification", "reason"}

// arguments lists, for each argument of a tool, the other names that it accepts.
type arguments map[string][]string

// sameName compares names without regard to case or separators, so that filePath is file_path.
func sameName(a, b string) bool {
	plain := strings.NewReplacer("_", "", "-", "").Replace
	return strings.EqualFold(plain(a), plain(b))
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sameName(other, name) })
}

// withAliases returns the tool with other names for itself and for its arguments.
func (t Tool) withAliases(names []string, args arguments) Tool {
	run := t.run
	t.aliases = append([]string{t.Name}, names...)
	t.run = func(s *Set, ctx context.Context, input json.RawMessage) (string, error) {
		input, unknown, err := args.rename(input)
		if err != nil {
			return "", err
		}
		output, err := run(s, ctx, input)
		if len(unknown) > 0 {
			output = fmt.Sprintf("[ignored, as %s has no such argument: %.200s]\n%s", t.Name, text.List(unknown), output)
		}
		return output, err
	}
	return t
}

// rename returns an input with each argument under its own name, and the names that belong to no argument.
func (a arguments) rename(input json.RawMessage) (renamed json.RawMessage, unknown []string, err error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(input, &given) != nil {
		return input, nil, nil //nolint:nilerr // The tool reports this, with its schema.
	}
	values := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch name, value := a.find(key), given[key]; {
		case string(value) == "null", name == "" && hasName(remarks, key):
		case name == "":
			unknown = append(unknown, key)
		case values[name] != nil && !bytes.Equal(values[name], value):
			return nil, nil, fmt.Errorf("%q is given twice under different names: give it once", name)
		default:
			values[name] = value
		}
	}
	renamed, err = json.Marshal(values)
	return renamed, unknown, err
}

// find returns the argument that a key names, or an empty string.
func (a arguments) find(key string) string {
	for name, aliases := range a {
		if sameName(name, key) || hasName(aliases, key) {
			return name
		}
	}
	return ""
}
