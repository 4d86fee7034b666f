package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// proposalKeys are the keys of a repository's configuration that a model may propose.
var proposalKeys = []string{"setup", "gates", "sidecars"}

// ParseRepo parses the text of a repository's configuration. Errors refer to it as name.
func ParseRepo(name, source string) (Repo, error) {
	var r Repo
	err := decode(name, source, r.table().read)
	return r, err
}

// ParseProposal parses a configuration that a model has written. It takes only setup, gates and sidecars, and returns
// the names of the other keys.
func ParseProposal(source string) (r Repo, ignored []string, err error) {
	const name = "proposal"
	if len(source) > MaxFileSize {
		return r, nil, fmt.Errorf("the %s is larger than %d KiB", name, MaxFileSize>>10)
	}
	keys := r.table().keys
	err = decode(name, source, func(d *decoder, node ast.Node) error {
		return d.readEntries(node, func(given string) reader {
			lower := strings.ToLower(given)
			if slices.Contains(proposalKeys, lower) {
				return keys[slices.IndexFunc(keys, func(k key) bool { return k.name == lower })].value.read
			}
			ignored = append(ignored, given)
			return func(*decoder, ast.Node) error { return nil }
		})
	})
	return r, ignored, err
}
