package config

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	"go.yaml.in/yaml/v3"

	"pawl/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the schemas and the reference page from the key tables")

func TestGeneratedFilesAreUpToDate(t *testing.T) {
	files := map[string][]byte{"docs/reference/configuration-keys.md": referencePage(t)}
	for _, kind := range Kinds() {
		schema, err := Schema(kind)
		testenv.Must(t, err)
		files[fmt.Sprintf("schemas/%s.schema.json", kind)] = schema
	}
	for name, want := range files {
		path := filepath.Join("..", "..", name)
		if *update {
			testenv.Must(t, os.WriteFile(path, want, 0o644))
		}
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run `go test ./internal/config -update` (%v)", name, err)
		}
	}
}

// A section is the part of the reference page for one kind of file.
type section struct {
	Title, Anchor, Introduction string
	keys                        []key
}

func sections() []section {
	return []section{
		{
			Title:  "Your configuration",
			Anchor: "your-configuration",
			Introduction: "This file is `~/.config/pawl/config.yaml`, or `pawl/config.yaml` under `$XDG_CONFIG_HOME`. With\n" +
				"`PAWL_HOME=DIR` it is `DIR/config.yaml`. Only this file can set endpoints, keys, prices and the sandbox.",
			keys: newUser().table().keys,
		},
		{
			Title:        "Repository configuration",
			Anchor:       "repository-configuration",
			Introduction: "This file is `.pawl/config.yaml` in the repository. It applies to every run there.",
			keys:         new(Repo).table().keys,
		},
		{
			Title:  "Loops",
			Anchor: "loops",
			Introduction: "A loop is the file `.pawl/loops/NAME.md`. It starts with these keys between two lines of `---`,\n" +
				"and its prompt follows.",
			keys: new(Loop).table(&patternOptions{}).keys,
		},
		{
			Title:  "Specs",
			Anchor: "specs",
			Introduction: "A spec is a Markdown file that describes a goal, for `pawl goal --spec`. It may start with these\n" +
				"keys between two lines of `---`. Command-line flags override them.",
			keys: new(Loop).specTable().keys,
		},
	}
}

// A referenceTable lists the keys below Parent, or the top-level keys if Parent is empty.
type referenceTable struct {
	Parent string
	Rows   []referenceRow
}

type referenceRow struct{ Key, Type, Default, About string }

// Tables returns a table of the top-level keys, and one for each of them that has nested keys.
func (s section) Tables() []referenceTable {
	tables := []referenceTable{{Rows: rows(s.keys)}}
	for _, k := range s.keys {
		if below := descendants(k); below != nil {
			tables = append(tables, referenceTable{Parent: k.name, Rows: rows(below)})
		}
	}
	return tables
}

// descendants returns all keys below parent, each named by its full path.
func descendants(parent key) []key {
	var all []key
	for _, k := range prefixKeys(parent.name+".", parent.value.nested()) {
		all = append(all, k)
		all = append(all, descendants(k)...)
	}
	return all
}

func rows(keys []key) []referenceRow {
	var rows []referenceRow
	for _, k := range keys {
		row := referenceRow{Key: k.name, Type: k.value.typeName(), Default: k.byDefault, About: k.about}
		if k.required {
			row.Default = "required"
		}
		if k.example != "" {
			row.About += " Example: `" + k.example + "`"
		}
		rows = append(rows, row)
	}
	return rows
}

func referencePage(t *testing.T) []byte {
	t.Helper()
	layout, err := template.ParseFiles("testdata/reference.md.tmpl")
	testenv.Must(t, err)
	var page bytes.Buffer
	testenv.Must(t, layout.Execute(&page, sections()))
	return page.Bytes()
}

func TestEveryKeyIsDocumentedWithAValidExample(t *testing.T) {
	for _, s := range sections() {
		for _, top := range s.keys {
			for _, k := range append(descendants(top), top) {
				if !strings.HasSuffix(k.about, ".") || k.required == (k.byDefault != "") {
					t.Errorf("%s: %s needs a description, and must either have a default or be required", s.Title, k.name)
				}
				if strings.Contains(k.about+k.byDefault+k.example, "|") {
					t.Errorf("%s: %s contains a |, which would break its table", s.Title, k.name)
				}
				if err := checkExample(k); err != nil {
					t.Errorf("%s: the example of %s is invalid: %v", s.Title, k.name, err)
				}
			}
		}
	}
}

// checkExample passes the key's example, if it has one, to both its reader and its schema.
func checkExample(k key) error {
	if k.example == "" {
		return nil
	}
	if err := decode("example", k.example, k.value.read); err != nil {
		return err
	}
	var parsed any
	if err := yaml.Unmarshal([]byte(k.example), &parsed); err != nil {
		return err
	}
	schema, err := k.value.schema().Resolve(nil)
	if err != nil {
		return err
	}
	return schema.Validate(parsed)
}
