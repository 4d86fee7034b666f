package ciconfig

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxNodes limits the size of a YAML document with its aliases expanded.
const maxNodes = 200_000

// node is a YAML value with its aliases and merge keys resolved. Asking for something that a value does not have gives
// the zero node, which suits files in which most keys have several forms.
type node struct {
	// text is a scalar as it was written, so that a version such as 3.10 keeps its digits.
	text  string
	items []node
	// keys lists a mapping's keys in order.
	keys   []string
	values map[string]node
	// isReference marks a list with GitLab's tag !reference.
	isReference bool
}

// get returns the value at a path of keys.
func (n node) get(keys ...string) node {
	for _, key := range keys {
		n = n.values[key]
	}
	return n
}

func (n node) has(key string) bool {
	_, ok := n.values[key]
	return ok
}

// list returns the items of a list. Any other value that is not empty counts as a list of one.
func (n node) list() []node {
	if n.text != "" || n.keys != nil {
		return []node{n}
	}
	return n.items
}

// texts returns the scalars of a list.
func (n node) texts() []string {
	var texts []string
	for _, item := range n.list() {
		if item.text != "" {
			texts = append(texts, item.text)
		}
	}
	return texts
}

// variables returns a mapping, or a list of NAME=VALUE, as variables.
func (n node) variables() variables {
	env := variables{}
	for _, key := range n.keys {
		value := n.get(key)
		env[key] = value.text + value.get("value").text
	}
	for _, item := range n.items {
		if name, value, ok := strings.Cut(item.text, "="); ok {
			env[name] = value
		}
	}
	return env
}

func (n *node) set(key string, value node) {
	if n.values == nil {
		n.values = map[string]node{}
	}
	if !n.has(key) {
		n.keys = append(n.keys, key)
	}
	n.values[key] = value
}

// merged returns a mapping with the entries of another laid over it, at every depth.
func (n node) merged(over node) node {
	if n.keys == nil || over.keys == nil {
		return over
	}
	result := node{keys: slices.Clone(n.keys), values: maps.Clone(n.values)}
	for _, key := range over.keys {
		result.set(key, n.get(key).merged(over.get(key)))
	}
	return result
}

// yaml returns the last document of a file. GitLab allows a header before it.
func (r *reader) yaml(file string) node {
	decoder := yaml.NewDecoder(strings.NewReader(r.text(file)))
	var result node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return result
		}
		if err != nil {
			r.noteUnread(file, err)
			return node{}
		}
		budget := maxNodes
		if converted := convert(&document, &budget); budget < 0 {
			r.noteUnread(file, errors.New("its aliases expand to too much"))
			return node{}
		} else if converted.keys != nil {
			result = converted
		}
	}
}

// convert resolves a parsed value. It stops once budget, the number of nodes that it may still visit, is negative.
func convert(from *yaml.Node, budget *int) node {
	if *budget--; *budget < 0 {
		return node{}
	}
	var n node
	switch from.Kind {
	case yaml.DocumentNode:
		return convert(from.Content[0], budget)
	case yaml.AliasNode:
		*budget -= 10 // An alias inside its own anchor must not exhaust the stack.
		return convert(from.Alias, budget)
	case yaml.ScalarNode:
		if from.Tag != "!!null" {
			n.text = from.Value
		}
	case yaml.SequenceNode:
		n.isReference = from.Tag == "!reference"
		for _, item := range from.Content {
			n.items = append(n.items, convert(item, budget))
		}
	case yaml.MappingNode:
		for pair := range slices.Chunk(from.Content, 2) {
			value := convert(pair[1], budget)
			if pair[0].Value != "<<" {
				n.set(pair[0].Value, value)
				continue
			}
			for _, source := range value.list() {
				for _, key := range source.keys {
					if !n.has(key) {
						n.set(key, source.get(key))
					}
				}
			}
		}
	}
	return n
}
