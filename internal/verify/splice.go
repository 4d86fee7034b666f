package verify

import (
	"bytes"
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/text"
)

// A splicer returns the changed version of a file with the base's test
// settings in it. If those have not changed, it returns changed itself.
type splicer func(base, changed []byte) ([]byte, error)

var (
	pytestSection = regexp.MustCompile(`(?m)^\[tool:pytest\].*\n?(?:[^\[\n].*\n?|\n)*`)
	// By convention, and by Clippy's rule, a Rust file ends with its test module.
	rustTestModule = regexp.MustCompile(rustTestHead + `\w+ \{.*`)
	rustTestFile   = regexp.MustCompile(rustTestHead + `\w*test\w*;`)
	visibility     = regexp.MustCompile(`pub\S* |\s`)
)

const rustTestHead = `(?ms)^#\[cfg\((?:all\()?test\b[^\n]*?\]\s*(?:#\[[^\n]*\]\s*)*(?:pub\S* )?mod `

// takesEffectAlone reports whether a test runner reads a file's settings though nothing refers to it, so that even a new one counts.
func takesEffectAlone(file string) bool {
	return slices.Contains([]string{"pyproject.toml", "setup.cfg"}, path.Base(file))
}

func splicerFor(file string) splicer {
	switch name := path.Base(file); {
	case name == "package.json":
		return spliceKeys(json.Unmarshal, json.Marshal, "scripts workspaces config jest mocha ava vitest tap c8 nyc")
	case name == "pyproject.toml":
		return spliceKeys(toml.Unmarshal, toml.Marshal,
			"tool.pytest tool.tox tool.coverage tool.hatch.envs tool.pdm.scripts tool.poe project.entry-points.pytest11")
	case name == "Cargo.toml":
		return spliceKeys(toml.Unmarshal, toml.Marshal,
			"test lib.test lib.doctest lib.harness package.autotests profile.test workspace.default-members workspace.exclude")
	case name == "setup.cfg":
		return spliceSection(pytestSection)
	case path.Ext(name) == ".rs":
		return spliceRust
	default:
		return nil
	}
}

// spliceSection moves the base's match of section to the end of the changed file, in place of its own.
func spliceSection(section *regexp.Regexp) splicer {
	return func(base, changed []byte) ([]byte, error) {
		want := section.Find(base)
		if bytes.Equal(bytes.TrimSpace(want), bytes.TrimSpace(section.Find(changed))) {
			return changed, nil
		}
		return slices.Concat(section.ReplaceAllLiteral(changed, nil), []byte("\n"), want), nil
	}
}

// spliceRust puts back the base's test module, and the declarations of those that have files of their own.
func spliceRust(base, changed []byte) ([]byte, error) {
	mixed, err := spliceSection(rustTestModule)(base, changed)
	kept := rustTestFile.FindAllString(string(mixed), -1)
	for _, was := range rustTestFile.FindAllString(string(base), -1) {
		if !slices.ContainsFunc(kept, func(now string) bool {
			return visibility.ReplaceAllString(now, "") == visibility.ReplaceAllString(was, "")
		}) {
			mixed = slices.Concat(mixed, []byte("\n"+was+"\n"))
		}
	}
	return mixed, err
}

// document is a manifest of any shape.
type document = map[string]any

// spliceKeys puts back the base's values at the given dotted keys.
func spliceKeys(unmarshal func([]byte, any) error, marshal func(any) ([]byte, error), keys string) splicer {
	parse := func(data []byte) (doc document, err error) {
		source, err := text.Decode(data)
		if err == nil {
			err = unmarshal([]byte(source), &doc)
		}
		return doc, err
	}
	return func(base, changed []byte) ([]byte, error) {
		from, err := parse(base)
		if err != nil {
			return nil, err
		}
		to, err := parse(changed)
		if err != nil || to == nil {
			return base, err
		}
		same := true
		for key := range strings.FieldsSeq(keys) {
			same = !copyKey(from, to, strings.Split(key, ".")) && same
		}
		if same {
			return changed, nil
		}
		return marshal(to)
	}
}

// copyKey makes to agree with from at a key, and reports whether that changed it.
func copyKey(from, to document, key []string) bool {
	name := key[0]
	if len(key) > 1 {
		inner, _ := from[name].(document)
		target, ok := to[name].(document)
		if !ok {
			target = document{}
		}
		changed := copyKey(inner, target, key[1:])
		if changed {
			to[name] = target
		}
		return changed
	}
	value, present := from[name]
	if reflect.DeepEqual(value, to[name]) {
		return false
	}
	if to[name] = value; !present {
		delete(to, name)
	}
	return true
}
