package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// Patterns returns the patterns, sorted by name.
func Patterns() []run.Pattern { return slices.Sorted(maps.Keys(starterNames)) }

// ParsePattern parses the name of a pattern.
func ParsePattern(s string) (run.Pattern, error) { return parseEnum(s, Patterns()...) }

// optionKeys returns the keys that a pattern accepts under `with`.
func (l *Loop) optionKeys(pattern run.Pattern) []key {
	switch pattern {
	case run.PatternDeps:
		return depsKeys(&l.Options)
	case run.PatternIssues:
		return []key{
			{
				name:      "label",
				value:     one(&l.Options.Label, labelType),
				about:     "For `issues`: the label of the issues to work on.",
				byDefault: "`pawl`",
			},
			{
				name:      "max_issues",
				value:     count(&l.Options.MaxIssues),
				about:     "For `issues`: the most issues that one run takes, all under its run cap. Follow-ups do not count.",
				byDefault: "1",
			},
			{
				name:      "priority",
				value:     list(&l.Options.Priority, labelType),
				about:     "For `issues`: issues with an earlier label of this list go first, and then the oldest.",
				byDefault: "none",
				example:   "[security, bug]",
			},
			{
				name:      "max_open",
				value:     count(&l.MaxOpen),
				about:     "For `issues`: the same setting as the top-level `max_open`, which it overrides.",
				byDefault: "3",
			},
		}
	case run.PatternTodos:
		return []key{{
			name:      "exclude",
			value:     list(&l.Options.Exclude, globType),
			about:     "For `todos`: files to skip.",
			byDefault: "none",
			example:   "[docs]",
		}}
	default:
		return nil
	}
}

func depsKeys(options *run.PatternOptions) []key {
	return []key{
		{
			name:      "min_age",
			value:     one(&options.MinAge, ageType),
			about:     "For `deps`: skip releases that are younger than this, or whose age the registry does not give.",
			byDefault: "no minimum",
			example:   "7d",
		},
		{
			name:  "together",
			value: packageGroups{&options.Together},
			about: "For `deps`: packages that must be updated together. Those that share a version keep sharing one. " +
				"For several groups, write a list of lists.",
			byDefault: "none",
			example:   "[react, react-dom]",
		},
		{
			name:  "ignore",
			value: sequence{item: func() value { return ignoreEntry(options) }},
			about: "For `deps`: what to ignore. An item is a package (with its advisories), a package with a " +
				"version prefix, or any ID of an advisory. To give it a reason or an end date, write it as a mapping.",
			byDefault: "none",
			example:   `[left-pad, "@types/*", typescript@6, GHSA-29mw-wpgm-hmr9]`,
		},
		{
			name:  "try_major",
			value: list(&options.TryMajor, packageType),
			about: "For `deps` at L2: packages whose latest major version to try, one at a time and in this order. " +
				"The agent fixes what the update breaks.",
			byDefault: "none",
			example:   "[express]",
		},
		{
			name:      "exclude",
			value:     list(&options.Exclude, globType),
			about:     "For `deps`: lockfiles and manifests to skip.",
			byDefault: "none",
			example:   "[examples]",
		},
		{
			name:  "osv",
			value: one(&options.OSV, osvType),
			about: "For `deps`: the URL of an OSV API, or a directory of OSV records. An API that you set here " +
				"receives the name and version of every package. The public API receives all but private packages.",
			byDefault: "the public OSV API",
			example:   "security/osv",
		},
	}
}

// ignoreEntry returns one item of `ignore`, which is a name or a table.
func ignoreEntry(options *run.PatternOptions) value {
	var exception run.Exception
	name := one(&exception.Name, packageType)
	keys := []key{
		{
			name:     "name",
			value:    name,
			about:    "The package, the version or the advisory to ignore.",
			required: true,
			example:  "GHSA-29mw-wpgm-hmr9",
		},
		{
			name:      "reason",
			value:     one(&exception.Reason, reasonType),
			about:     "Why it is ignored. The report shows this.",
			byDefault: "none",
			example:   "only the build uses it",
		},
		{
			name:      "until",
			value:     one(&exception.Until, dateType),
			about:     "The last day, in UTC, on which it is ignored.",
			byDefault: "no end",
			example:   `"2030-06-30"`,
		},
	}
	entry := then(shortOrLong{short: name, long: tableOf(keys)}, func() error {
		switch exception {
		case run.Exception{Reason: exception.Reason, Until: exception.Until}:
			return errors.New("`name` is missing")
		case run.Exception{Name: exception.Name}:
			options.Ignore = append(options.Ignore, exception.Name)
		default:
			options.Exceptions = append(options.Exceptions, exception)
		}
		return nil
	})
	return renamed{entry, "packages or mapping"}
}

// patternOptions is the value of `with`. Its keys depend on the pattern, which may come later in the file, so read
// only saves the node for readInto.
type patternOptions struct{ node ast.Node }

func (o *patternOptions) read(_ *decoder, node ast.Node) error {
	o.node = node
	return nil
}

// readInto reads the saved node with the keys of the loop's pattern.
func (o *patternOptions) readInto(d *decoder, l *Loop) {
	if o.node == nil {
		return
	}
	d.read("with", o.node, o.node, func(d *decoder, node ast.Node) error {
		if keys := l.optionKeys(l.Pattern); keys != nil {
			return tableOf(keys).read(d, node)
		}
		return d.readEntries(node, func(string) reader {
			return reject(fmt.Sprintf("the pattern %s has no settings", l.Pattern))
		})
	})
}

// schema accepts any mapping. The conditions from [patternSchemas] narrow it.
func (*patternOptions) schema() *jsonschema.Schema { return objectSchema(&jsonschema.Schema{}) }

func (*patternOptions) typeName() string { return "mapping" }

func (*patternOptions) nested() []key {
	var keys []key
	for _, pattern := range Patterns() {
		keys = append(keys, new(Loop).optionKeys(pattern)...)
	}
	return keys
}

// patternSchemas returns a condition for each pattern that restricts `with` to that pattern's keys.
func patternSchemas() []*jsonschema.Schema {
	var conditions []*jsonschema.Schema
	for _, pattern := range Patterns() {
		selected := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"pattern": enumSchema(pattern)}}
		if pattern != run.PatternPrompt {
			selected.Required = []string{"pattern"}
		}
		options := tableOf(new(Loop).optionKeys(pattern)).schema()
		options.Description = "The settings of the pattern " + string(pattern) + "."
		conditions = append(conditions, &jsonschema.Schema{
			If:   selected,
			Then: &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"with": options}},
		})
	}
	return conditions
}

var labelType = scalarType[string]{
	name:   "string",
	parse:  func(s string) (string, error) { return checkPattern(s, labelPattern, "one label, without a comma") },
	schema: func() *jsonschema.Schema { return textSchema(labelPattern) },
}

var packageType = scalarType[string]{
	name: "package",
	parse: func(s string) (string, error) {
		const what = `the name of a package, like lodash, "@types/*" or typescript@6, nor the id of an advisory`
		return checkPattern(s, packagePattern, what)
	},
	schema: func() *jsonschema.Schema { return unsignedTextSchema(packagePattern) },
}

var reasonType = scalarType[string]{
	name:   "string",
	parse:  func(s string) (string, error) { return checkPattern(s, notBlankPattern, "a reason") },
	schema: func() *jsonschema.Schema { return textSchema(notBlankPattern) },
}

var dateType = scalarType[time.Time]{
	name: "date",
	parse: func(s string) (time.Time, error) {
		date, err := time.Parse(time.DateOnly, s)
		if err != nil {
			return date, fmt.Errorf("%q is not a date, like 2030-06-30", s)
		}
		return date, nil
	},
	schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{Type: "string", Pattern: `^\s*\d{4}-\d\d-\d\d\s*$`}
	},
}

var osvType = scalarType[string]{
	name: "URL or path",
	parse: func(s string) (string, error) {
		if strings.Contains(s, "://") && !strings.HasPrefix(s, "file://") {
			return ParseURL(s)
		}
		return checkPattern(s, `.`, "the URL of an OSV API, nor a directory of its records")
	},
	schema: func() *jsonschema.Schema { return textSchema(notBlankPattern) },
}

// packageGroups is a list of lists of packages. A plain list of packages is one group.
type packageGroups struct{ target *[][]string }

func (g packageGroups) read(d *decoder, node ast.Node) error {
	outer, ok := node.(*ast.SequenceNode)
	if ok && len(outer.Values) > 0 && outer.Values[0].Type() == ast.SequenceType {
		return d.readItems(node, g.readGroup)
	}
	return g.readGroup(d, node)
}

func (g packageGroups) readGroup(d *decoder, node ast.Node) error {
	var names []string
	return then(list(&names, packageType), func() error {
		*g.target = append(*g.target, names)
		if len(names) == 1 && !strings.Contains(names[0], "*") {
			return errors.New("name the packages that move together, like [react, react-dom], or a list of such lists")
		}
		return nil
	}).read(d, node)
}

func (packageGroups) schema() *jsonschema.Schema {
	return anyOf(listSchema(packageType.schema), &jsonschema.Schema{
		Type:            "array",
		ItemsArray:      []*jsonschema.Schema{arraySchema(packageType.schema())},
		AdditionalItems: listSchema(packageType.schema),
	})
}

func (packageGroups) typeName() string { return "list of packages" }

func (packageGroups) nested() []key { return nil }
