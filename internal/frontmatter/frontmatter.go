// Package frontmatter reads the YAML at the start of a Markdown file.
//
// Much of the front matter that people write for coding agents is not valid YAML, such as `globs: *.go` or
// `argument-hint: [version] [channel]`. The agents accept it, and so does [Parse].
package frontmatter

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"pawl/internal/text"
)

var (
	// delimited stops at the end of the header, so that the time to match does not grow with the text after it.
	delimited = regexp.MustCompile(`(?ms)\A(\s*)---[ \t]*$(.*?)^---[ \t]*$`)
	// keyLine matches the start of a line that begins a top-level entry.
	keyLine = regexp.MustCompile(`(?m)^["']?(\w[\w-]*)["']?[ \t]*:`)
)

// Split splits a Markdown file into the header between two lines of "---" and the text after them.
// The header keeps any blank lines before it, so that its line numbers match the file's.
func Split(source string) (header, body string, ok bool) {
	parts := delimited.FindStringSubmatch(source)
	if parts == nil {
		return "", source, false
	}
	return parts[1] + parts[2], source[len(parts[0]):], true
}

// Read returns the fields of a Markdown file's header, and the text after the header. A file need not have a header.
// A header that does not end is an error, because reading on would lose the restrictions in it.
func Read(source string) (fields Fields, body string, err error) {
	header, body, ok := Split(source)
	if !ok && strings.HasPrefix(strings.TrimSpace(source), "---") {
		return nil, "", errors.New("its front matter does not end: put it between two lines of ---")
	}
	return Parse(header), strings.TrimSpace(body), nil
}

// Fields holds the top-level entries of a header. Its methods ignore case, hyphens and underscores in a key.
type Fields map[string]field

type field struct {
	key  string
	node *yaml.Node
	// malformed means that the entry is not YAML, and that node is a guess at its meaning.
	malformed bool
}

func canonical(key string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "-", ""), "_", ""))
}

// Parse reads a header. If the header is not valid YAML, each entry is read by itself, so that a mistake in one entry
// cannot hide a restriction in another.
func Parse(header string) Fields {
	fields := Fields{}
	if fields.addYAML(header) {
		return fields
	}
	starts := keyLine.FindAllStringSubmatchIndex(header, -1)
	for i, at := range starts {
		end := len(header)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		key, value := header[at[2]:at[3]], header[at[1]:end]
		if !fields.addYAML(key + ": " + value) {
			fields[canonical(key)] = field{key: key, node: guess(value), malformed: true}
		}
	}
	return fields
}

// addYAML adds the entries of a YAML mapping, and reports whether source is one.
func (f Fields) addYAML(source string) bool {
	var entries map[string]yaml.Node
	if yaml.Unmarshal([]byte(source), &entries) != nil {
		return false
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		f[canonical(key)] = field{key: key, node: new(entries[key])}
	}
	return true
}

// guess reads a value that is not YAML: as a list if it has a dash on each line, and otherwise as plain text.
func guess(value string) *yaml.Node {
	plain := func(s string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSpace(s)}
	}
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for line := range strings.Lines(strings.TrimSpace(value)) {
		item, ok := strings.CutPrefix(strings.TrimSpace(line), "- ")
		if !ok {
			return plain(value)
		}
		list.Content = append(list.Content, plain(item))
	}
	return list
}

func unquote(s string) string {
	if len(s) >= 2 && s[0] == s[len(s)-1] && (s[0] == '"' || s[0] == '\'') {
		return s[1 : len(s)-1]
	}
	return s
}

// Keys returns the keys as they are written, in sorted order.
func (f Fields) Keys() []string {
	var keys []string
	for _, entry := range f {
		keys = append(keys, entry.key)
	}
	slices.Sort(keys)
	return keys
}

// Malformed reports whether a key's value is not valid YAML.
func (f Fields) Malformed(key string) bool { return f[canonical(key)].malformed }

// value returns a key's value, or nil if the key is missing or blank.
func (f Fields) value(key string) *yaml.Node {
	node := f[canonical(key)].node
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

// Has reports whether a key has a value, which may be an empty list.
func (f Fields) Has(key string) bool { return f.value(key) != nil }

// String returns a key's value as one line of plain text. It returns "" for a list or a mapping.
func (f Fields) String(key string) string {
	node := f.value(key)
	if node == nil {
		return ""
	}
	if f.Malformed(key) {
		return unquote(oneLine(node.Value))
	}
	return oneLine(node.Value)
}

func oneLine(s string) string { return strings.Join(strings.Fields(text.StripControl(s)), " ") }

// Bool reports whether a key is set to true.
func (f Fields) Bool(key string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(f.String(key)))
}

// List returns a key's items, which may be written as a YAML list or with commas between them.
func (f Fields) List(key string) []string {
	node := f.value(key)
	if node == nil {
		return nil
	}
	if node.Kind == yaml.ScalarNode {
		written := oneLine(node.Value)
		if f.Malformed(key) && strings.HasPrefix(written, "[") {
			written = strings.TrimSuffix(written[1:], "]")
		}
		return splitAtCommas(written)
	}
	var items []string
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			items = append(items, splitAtCommas(oneLine(item.Value))...)
		}
	}
	return items
}

// splitAtCommas splits s at the commas outside braces and parentheses, and drops blank items.
func splitAtCommas(s string) []string {
	var items []string
	depth, start := 0, 0
	add := func(end int) {
		if item := unquote(strings.TrimSpace(s[start:end])); item != "" {
			items = append(items, item)
		}
		start = end + 1
	}
	for i, r := range s {
		switch {
		case r == '{', r == '(':
			depth++
		case r == '}', r == ')':
			depth = max(0, depth-1)
		case r == ',' && depth == 0:
			add(i)
		}
	}
	add(len(s))
	return items
}
