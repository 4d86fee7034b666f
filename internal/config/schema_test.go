package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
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

	"pawl/internal/testenv"
)

func TestTheCommittedSchemasAreCurrent(t *testing.T) {
	for _, kind := range Kinds() {
		want, err := Schema(kind)
		testenv.Must(t, err)
		if got, err := os.ReadFile(fmt.Sprintf("../../schemas/%s.schema.json", kind)); string(got) != string(want) {
			t.Errorf("the schema of %s is out of date, which `make schemas` mends (%v)", kind, err)
		}
	}
}

// judges are the two that must agree on a kind of declaration. They are given it as JSON, which is YAML too.
type judges struct {
	kind   Kind
	schema *jsonschema.Resolved
	dir    string
}

func newJudges(t *testing.T, kind Kind) judges {
	t.Helper()
	source, err := Schema(kind)
	testenv.Must(t, err)
	var s jsonschema.Schema
	testenv.Must(t, json.Unmarshal(source, &s))
	resolved, err := s.Resolve(nil)
	testenv.Must(t, err)
	return judges{kind, resolved, testenv.Dir(t, map[string]string{Dir + "/config.yaml": ""})}
}

func (j judges) validate(document string) error {
	return j.schema.Validate(gjson.Parse(document).Value())
}

func (j judges) read(document string) error {
	if j.kind == KindLoop {
		loop := newLoop("a", "a.md")
		return loop.parse("---\n" + document + "\n---\nLook.")
	}
	err := os.WriteFile(filepath.Join(j.dir, Dir, "config.yaml"), []byte(document), 0o600)
	if err == nil && j.kind == KindUser {
		_, err = LoadUser(filepath.Join(j.dir, Dir))
	} else if err == nil {
		_, err = LoadRepo(j.dir)
	}
	return err
}

// examples returns the starters, and the declarations that every version must open.
func examples(t *testing.T, kind Kind) (documents []string) {
	t.Helper()
	add := func(source string) {
		if kind == KindLoop {
			source = frontMatter.FindStringSubmatch(source)[2]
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
	for _, fixture := range fixtures {
		archive, err := txtar.ParseFile(fixture)
		testenv.Must(t, err)
		for _, file := range archive.Files {
			if strings.HasPrefix(file.Name, map[Kind]string{KindUser: "config.yaml", KindRepo: "repo/.pawl/config.yaml", KindLoop: "repo/.pawl/loops/"}[kind]) {
				add(string(file.Data))
			}
		}
	}
	return documents
}

// A place is a value in an example, with the schemas that may apply to it.
type place struct {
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

func (j judges) places(document string) (all []place) {
	var visit func(p place)
	visit = func(p place) {
		if all = append(all, p); p.value.Type != gjson.JSON {
			return
		}
		p.value.ForEach(func(name, value gjson.Result) bool {
			inner := place{document: p.document, path: p.below(name.String()), value: value}
			if p.path == "" {
				// The rest of a large example would only slow each trial down.
				inner.document = p.value.Get("{" + strings.Join(slices.Compact(slices.Sorted(slices.Values([]string{"pattern", "level", "budget", name.Str}))), ",") + "}").Raw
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
	root := place{document: document, value: gjson.Parse(document), schemas: choices(j.schema.Schema())}
	for _, branch := range j.schema.Schema().AllOf {
		if branch.If.Properties["pattern"].Enum[0] == root.value.Get("pattern").Value() {
			root.schemas = append(root.schemas, branch.Then)
		}
	}
	visit(root)
	return all
}

func (p place) below(name string) string {
	return strings.TrimPrefix(p.path+"."+gjson.Escape(name), ".")
}

// with returns the example with another value in this place.
func (p place) with(t *testing.T, raw string) string {
	t.Helper()
	if p.path == "" {
		return raw
	}
	document, err := sjson.SetRaw(p.document, p.path, raw)
	testenv.Must(t, err)
	return document
}

func (p place) keys() []string {
	keys := map[string]*jsonschema.Schema{}
	for _, s := range p.schemas {
		maps.Copy(keys, s.Properties)
	}
	return slices.Sorted(maps.Keys(keys))
}

func (p place) words() (words []string) {
	for _, s := range p.schemas {
		for _, word := range s.Enum {
			words = append(words, fmt.Sprint(word))
		}
	}
	slices.Sort(words)
	return words
}

// keysIn maps each key of a schema to where it is.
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

func TestTheExamplesPassBothAndUseEveryKey(t *testing.T) {
	for _, kind := range Kinds() {
		j, keys, used := newJudges(t, kind), map[*jsonschema.Schema]string{}, map[string]bool{}
		keysIn(j.schema.Schema(), string(kind), keys)
		for _, document := range examples(t, kind) {
			if readErr, schemaErr := j.read(document), j.validate(document); readErr != nil || schemaErr != nil {
				t.Errorf("%s\nreader: %v\nschema: %v", document, readErr, schemaErr)
			}
			for _, p := range j.places(document) {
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

// A reader names all that it knows when it is given a key or a word that is like none of them.
func TestReadersAndSchemasKnowTheSameKeysAndWords(t *testing.T) {
	const strange = "zzzzzzzzzzzz"
	named := func(err error, after string) []string {
		if m := regexp.MustCompile(after + `(.*)`).FindStringSubmatch(fmt.Sprint(err)); m != nil {
			return slices.Sorted(strings.SplitSeq(m[1], ", "))
		}
		return nil
	}
	for _, kind := range Kinds() {
		j := newJudges(t, kind)
		for _, document := range examples(t, kind) {
			for _, p := range j.places(document) {
				if read := named(j.read(p.with(t, `{"`+strange+`": null}`)), strange+": unknown key. Use one of: "); !slices.Equal(read, p.keys()) {
					t.Errorf("%s, at %q: the reader has the keys %v, and the schema %v", kind, p.path, read, p.keys())
				}
				read := named(j.read(p.with(t, `"`+strange+`"`)), "is not one of: ")
				if read != nil && !slices.Contains(read, "true") && !slices.Equal(read, p.words()) {
					t.Errorf("%s, at %q: the reader has the words %v, and the schema %v", kind, p.path, read, p.words())
				}
			}
		}
	}
}

// beyondASchema matches what only a reader finds: a fault between values, or in the meaning of one.
var beyondASchema = regexp.MustCompile(strings.Join([]string{
	"is not a schedule", "is not a time zone", "is not a path inside", "lies outside the repository",
	"the subagent ", "name the packages that move together", "needs its port", "osv: an address", "has a scan of its own",
	"are for an agent with `metered: false`", "give `chat`", "give either `url`",
}, "|"))

func TestReadersAndSchemasJudgeValuesAlike(t *testing.T) {
	samples := []string{
		`null`, `true`, `0`, `3`, `-1`, `0.5`, `2000000000`, `""`, `"word"`, `"two words"`, `"no"`, `"$0.50"`, `"-$1"`, `"200k"`, `"90s"`, `"7d"`, `"a/b"`, `"/opt"`, `"~/a"`,
		`"!a"`, `"a,b"`, `"a.example.com:443"`, `"https://a.example.com"`, `"https://me:pw@a.example.com"`, `"all"`, `"packages"`,
		`[]`, `["word"]`, `["all"]`, `[["a", "b"]]`, `[null]`, `{}`, `{"strange": "word"}`, `{"a b/@": {}}`,
	}
	for _, kind := range Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			j, tried := newJudges(t, kind), map[string]bool{}
			for _, document := range examples(t, kind) {
				for _, p := range j.places(document) {
					if id := fmt.Sprint(p.path, p.keys()); !tried[id] {
						tried[id] = true
						j.compare(t, p, samples)
					}
				}
			}
		})
	}
}

func (j judges) compare(t *testing.T, p place, samples []string) {
	t.Helper()
	variants := map[string]string{}
	for _, sample := range samples {
		variants[sample] = p.with(t, sample)
	}
	if p.path != "" {
		variants["nothing"], _ = sjson.Delete(p.document, p.path) // The path is one that was found.
	}
	for sample, document := range variants {
		readErr, schemaErr := j.read(document), j.validate(document)
		switch {
		case readErr == nil && sample == "true" && j.validate(p.with(t, `"true"`)) == nil:
			// Where a name is meant, the schema asks for quotes, or editors would offer true and false.
		case readErr == nil && schemaErr != nil:
			t.Errorf("%s at %q: only the schema refuses it: %.200v", sample, p.path, schemaErr)
		case readErr != nil && schemaErr == nil && !beyondASchema.MatchString(readErr.Error()):
			t.Errorf("%s at %q: only the reader refuses it: %v", sample, p.path, readErr)
		}
	}
}
