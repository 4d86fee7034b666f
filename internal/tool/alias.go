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

// Models are trained on their vendors' own tools, and sometimes use the names of those tools and their arguments.
// Accepting a name whose meaning is clear saves a step.

// pathAliases are other names for the argument "path".
var pathAliases = []string{"file_path", "file", "filename", "absolute_path", "dir_path", "directory", "target_file"}

// explanatoryArguments are arguments that only explain a call, so nothing is lost by ignoring them.
var explanatoryArguments = []string{"description", "explanation", "instruction", "justification", "reason"}

// arguments lists, for each argument of a tool, the other names that it accepts.
type arguments map[string][]string

// sameName compares names while ignoring case and separators, so that filePath equals file_path.
func sameName(a, b string) bool {
	plain := strings.NewReplacer("_", "", "-", "").Replace
	return strings.EqualFold(plain(a), plain(b))
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return sameName(other, name) })
}

// withAliases returns a copy of the tool that accepts other names for itself and for its arguments.
func (t Tool) withAliases(names []string, args arguments) Tool {
	run := t.run
	t.aliases = append([]string{t.Name}, names...)
	t.run = func(ctx context.Context, call invocation) (string, error) {
		renamed, unknown, err := args.rename(call.input)
		if err != nil {
			return "", err
		}
		call.input = renamed
		output, err := run(ctx, call)
		if len(unknown) > 0 {
			output = fmt.Sprintf("[ignored, since %s has no such argument: %.200s]\n%s", t.Name, text.List(unknown), output)
		}
		return output, err
	}
	return t
}

// rename returns the input with each alias replaced by the argument's real name, and the names that it does not know.
func (a arguments) rename(input json.RawMessage) (renamed json.RawMessage, unknown []string, err error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(input, &given) != nil {
		return input, nil, nil //nolint:nilerr // The tool reports the error, together with its schema.
	}
	values := map[string]json.RawMessage{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		switch name, value := a.find(key), given[key]; {
		case string(value) == "null", name == "" && hasName(explanatoryArguments, key):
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

// find returns the real name of the argument that key refers to, or "".
func (a arguments) find(key string) string {
	for name, aliases := range a {
		if sameName(name, key) || hasName(aliases, key) {
			return name
		}
	}
	return ""
}
