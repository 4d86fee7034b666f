package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"go.yaml.in/yaml/v3"

	"pawl/internal/frontmatter"
	"pawl/internal/testenv"
)

// checkers holds the reader and the schema for one kind of file, which must agree. Both receive documents as JSON,
// which is also valid YAML.
type checkers struct {
	kind   Kind
	schema *jsonschema.Resolved
}

func newCheckers(t *testing.T, kind Kind) checkers {
	t.Helper()
	source, err := Schema(kind)
	testenv.Must(t, err)
	var s jsonschema.Schema
	testenv.Must(t, json.Unmarshal(source, &s))
	resolved, err := s.Resolve(nil)
	testenv.Must(t, err)
	return checkers{kind, resolved}
}

func (c checkers) validate(document string) error {
	return c.schema.Validate(gjson.Parse(document).Value())
}

func (c checkers) read(document string) error {
	if c.kind == KindLoop {
		loop := newLoop("a", "a.md")
		return loop.parse("---\n" + document + "\n---\nLook.")
	}
	if c.kind == KindUser {
		return decode("config.yaml", document, newUser().table().read)
	}
	return decode("config.yaml", document, new(Repo).table().read)
}

// examples returns the starter loops and the compatibility fixtures of one kind, as JSON.
func examples(t *testing.T, kind Kind) (documents []string) {
	t.Helper()
	add := func(source string) {
		if kind == KindLoop {
			source, _, _ = frontmatter.Split(source)
		}
		var value any
		testenv.Must(t, yaml.Unmarshal([]byte(source), &value))
		document, err := json.Marshal(value)
		testenv.Must(t, err)
		documents = append(documents, string(document))
	}
	for _, p := range Patterns() {
		if _, source := Starter(p); kind == KindLoop {
			add(source)
		}
	}
	fixtures, err := filepath.Glob("../../cmd/pawl/testdata/formats/[0-9]*/*.txtar")
	testenv.Must(t, err)
	prefixes := map[Kind]string{KindUser: "config.yaml", KindRepo: "repo/.pawl/config.yaml", KindLoop: "repo/.pawl/loops/"}
	for _, fixture := range fixtures {
		archive, err := txtar.ParseFile(fixture)
		testenv.Must(t, err)
		for _, file := range archive.Files {
			if strings.HasPrefix(file.Name, prefixes[kind]) {
				add(string(file.Data))
			}
		}
	}
	return documents
}

// A location is a value in an example, with the schemas that may apply to it.
type location struct {
	document, path string
	value          gjson.Result
	schemas        []*jsonschema.Schema
}

// choices returns a schema with its alternatives.
func choices(s *jsonschema.Schema) []*jsonschema.Schema {
	if s == nil {
		return nil
	}
	return append([]*jsonschema.Schema{s}, s.AnyOf...)
}

func (c checkers) locations(document string) (all []location) {
	var visit func(p location)
	visit = func(p location) {
		all = append(all, p)
		if p.value.Type != gjson.JSON {
			return
		}
		p.value.ForEach(func(name, value gjson.Result) bool {
			inner := location{document: p.document, path: p.below(name.String()), value: value}
			if p.path == "" {
				// The rest of a large example would only slow each trial down.
				kept := []string{"pattern", "level", "budget", name.Str}
				slices.Sort(kept)
				inner.document = p.value.Get("{" + strings.Join(slices.Compact(kept), ",") + "}").Raw
			}
			for _, s := range p.schemas {
				switch {
				case p.value.IsArray():
					inner.schemas = append(inner.schemas, choices(cmp.Or(s.Items, s.AdditionalItems))...)
				case s.Properties != nil:
					inner.schemas = append(inner.schemas, choices(s.Properties[name.Str])...)
				default:
					inner.schemas = append(inner.schemas, choices(s.AdditionalProperties)...)
				}
			}
			visit(inner)
			return true
		})
	}
	root := location{document: document, value: gjson.Parse(document), schemas: choices(c.schema.Schema())}
	for _, branch := range c.schema.Schema().AllOf {
		if branch.If.Properties["pattern"].Enum[0] == root.value.Get("pattern").Value() {
			root.schemas = append(root.schemas, branch.Then)
		}
	}
	visit(root)
	return all
}

func (p location) below(name string) string {
	return strings.TrimPrefix(p.path+"."+gjson.Escape(name), ".")
}

// with returns the example with another value in this location.
func (p location) with(t *testing.T, raw string) string {
	t.Helper()
	if p.path == "" {
		return raw
	}
	document, err := sjson.SetRaw(p.document, p.path, raw)
	testenv.Must(t, err)
	return document
}

func (p location) keys() []string {
	keys := map[string]*jsonschema.Schema{}
	for _, s := range p.schemas {
		maps.Copy(keys, s.Properties)
	}
	return slices.Sorted(maps.Keys(keys))
}

func (p location) words() (words []string) {
	for _, s := range p.schemas {
		for _, word := range s.Enum {
			words = append(words, fmt.Sprint(word))
		}
	}
	slices.Sort(words)
	return words
}

// keysIn maps each key of a schema to its path.
func keysIn(s *jsonschema.Schema, path string, keys map[*jsonschema.Schema]string) {
	if s == nil {
		return
	}
	for name, inner := range s.Properties {
		keys[inner] = path + "." + name
		keysIn(inner, path+"."+name, keys)
	}
	for _, inner := range slices.Concat(s.AnyOf, s.AllOf, []*jsonschema.Schema{s.Then, s.Items, s.AdditionalProperties}) {
		keysIn(inner, path, keys)
	}
}

func TestTheExamplesAreValidAndUseEveryKey(t *testing.T) {
	for _, kind := range Kinds() {
		c := newCheckers(t, kind)
		keys := map[*jsonschema.Schema]string{}
		used := map[string]bool{}
		keysIn(c.schema.Schema(), string(kind), keys)
		for _, document := range examples(t, kind) {
			if readErr, schemaErr := c.read(document), c.validate(document); readErr != nil || schemaErr != nil {
				t.Errorf("%s\nreader: %v\nschema: %v", document, readErr, schemaErr)
			}
			for _, p := range c.locations(document) {
				for _, s := range p.schemas {
					used[keys[s]] = true
				}
			}
		}
		for s, path := range keys {
			if !used[path] {
				t.Errorf("no declaration under testdata/formats uses %s", path)
			}
			if s.Description == "" {
				t.Errorf("%s has no description", path)
			}
		}
	}
}

// A reader lists all the keys or words that it knows when it gets one that resembles none of them.
func TestReadersAndSchemasKnowTheSameKeysAndWords(t *testing.T) {
	const strange = "zzzzzzzzzzzz"
	named := func(err error, after string) []string {
		if m := regexp.MustCompile(after + `(.*)`).FindStringSubmatch(fmt.Sprint(err)); m != nil {
			return slices.Sorted(strings.SplitSeq(m[1], ", "))
		}
		return nil
	}
	for _, kind := range Kinds() {
		c := newCheckers(t, kind)
		for _, document := range examples(t, kind) {
			for _, p := range c.locations(document) {
				read := named(c.read(p.with(t, `{"`+strange+`": null}`)), strange+": unknown key. Use one of: ")
				if !slices.Equal(read, p.keys()) {
					t.Errorf("%s, at %q: the reader has the keys %v, and the schema %v", kind, p.path, read, p.keys())
				}
				read = named(c.read(p.with(t, `"`+strange+`"`)), "is not one of: ")
				if read != nil && !slices.Contains(read, "true") && !slices.Equal(read, p.words()) {
					t.Errorf("%s, at %q: the reader has the words %v, and the schema %v", kind, p.path, read, p.words())
				}
			}
		}
	}
}

// readerOnly matches the errors that a schema cannot express, such as conflicts between values.
var readerOnly = regexp.MustCompile(strings.Join([]string{
	"is not a schedule", "is not a time zone", "is not a path inside", "lies outside the repository",
	"the subagent ", "name the packages that move together", "needs its port", "osv: a URL must", "has a scan of its own",
	"are for an agent with `metered: false`", "give `chat`", "give either `url`", "a GitHub App needs both",
}, "|"))

func TestReadersAndSchemasAcceptTheSameValues(t *testing.T) {
	samples := []string{
		`null`, `true`, `0`, `3`, `-1`, `0.5`, `2000000000`, `""`, `"word"`, `"two words"`, `"no"`,
		`"$0.50"`, `"-$1"`, `"200k"`, `"90s"`, `"7d"`, `"a/b"`, `"/opt"`, `"~/a"`,
		`"!a"`, `"a,b"`, `"a.example.com:443"`, `"https://a.example.com"`, `"https://me:pw@a.example.com"`,
		`"all"`, `"packages"`,
		`[]`, `["word"]`, `["all"]`, `[["a", "b"]]`, `[null]`, `{}`, `{"strange": "word"}`, `{"a b/@": {}}`,
	}
	for _, kind := range Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			c, tried := newCheckers(t, kind), map[string]bool{}
			for _, document := range examples(t, kind) {
				for _, p := range c.locations(document) {
					if id := fmt.Sprint(p.path, p.keys()); !tried[id] {
						tried[id] = true
						c.compare(t, p, samples)
					}
				}
			}
		})
	}
}

func (c checkers) compare(t *testing.T, p location, samples []string) {
	t.Helper()
	variants := map[string]string{}
	for _, sample := range samples {
		variants[sample] = p.with(t, sample)
	}
	if p.path != "" {
		variants["nothing"], _ = sjson.Delete(p.document, p.path) // The path is known to exist.
	}
	for sample, document := range variants {
		readErr, schemaErr := c.read(document), c.validate(document)
		switch {
		case readErr == nil && sample == "true" && c.validate(p.with(t, `"true"`)) == nil:
			// For a name, the schema requires quotes around true. Otherwise editors would suggest true and false.
		case readErr == nil && schemaErr != nil:
			t.Errorf("%s at %q: only the schema refuses it: %.200v", sample, p.path, schemaErr)
		case readErr != nil && schemaErr == nil && !readerOnly.MatchString(readErr.Error()):
			t.Errorf("%s at %q: only the reader refuses it: %v", sample, p.path, readErr)
		}
	}
}
