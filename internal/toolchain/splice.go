package toolchain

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

// A Splicer returns the changed version of a file with the base's tests and test settings in it.
// If the change leaves those alone, it returns changed byte for byte.
type Splicer func(base, changed []byte) ([]byte, error)

// MixedFileFor returns the rules for a file that holds tests among other things. It reports false for any other file.
func MixedFileFor(file string) (MixedFile, bool) {
	name := path.Base(file)
	for _, t := range all {
		for _, mixed := range t.Tests.Mixed {
			if matchesName(mixed.Name, name) {
				return mixed, true
			}
		}
	}
	return MixedFile{}, false
}

// spliceSection returns a Splicer that removes a section from the changed file and appends the base's section.
func spliceSection(section *regexp.Regexp) Splicer {
	return func(base, changed []byte) ([]byte, error) {
		original := section.Find(base)
		if bytes.Equal(bytes.TrimSpace(original), bytes.TrimSpace(section.Find(changed))) {
			return changed, nil
		}
		return slices.Concat(section.ReplaceAllLiteral(changed, nil), []byte("\n"), original), nil
	}
}

// document is a manifest of any shape.
type document = map[string]any

// documentFormat reads and writes manifests.
type documentFormat struct {
	unmarshal func([]byte, any) error
	marshal   func(any) ([]byte, error)
}

var (
	jsonFormat = documentFormat{json.Unmarshal, json.Marshal}
	tomlFormat = documentFormat{toml.Unmarshal, toml.Marshal}
)

func (f documentFormat) parse(data []byte) (document, error) {
	source, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	var doc document
	err = f.unmarshal([]byte(source), &doc)
	return doc, err
}

// spliceKeys returns a Splicer that restores the base's values at the given dotted keys.
func spliceKeys(format documentFormat, keys ...string) Splicer {
	return func(base, changed []byte) ([]byte, error) {
		from, err := format.parse(base)
		if err != nil {
			return nil, err
		}
		to, err := format.parse(changed)
		if err != nil {
			return nil, err
		}
		if to == nil {
			return base, nil
		}
		differs := false
		for _, key := range keys {
			if copyKey(from, to, strings.Split(key, ".")) {
				differs = true
			}
		}
		if !differs {
			return changed, nil
		}
		return format.marshal(to)
	}
}

// copyKey copies the value at a key, or its absence, from one document to another.
// It reports whether that changed the destination.
func copyKey(from, to document, key []string) bool {
	name := key[0]
	if len(key) > 1 {
		source, _ := from[name].(document)
		destination, ok := to[name].(document)
		if !ok {
			destination = document{}
		}
		changed := copyKey(source, destination, key[1:])
		if changed {
			to[name] = destination
		}
		return changed
	}
	value, present := from[name]
	switch {
	case reflect.DeepEqual(value, to[name]):
		return false
	case present:
		to[name] = value
	default:
		delete(to, name)
	}
	return true
}
