package config

import (
	"errors"
	"maps"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/run"
)

// Access is what the user allows on the network, for all repositories or for one.
type Access struct {
	// Registries are hosts that count as the user's registries, beside those that their tools are set to.
	Registries []run.Host
	// SetupNetwork is what setup may reach beyond the registries. It is nil where it is not set.
	SetupNetwork *Network
	// AllowPrivate are the hosts with private addresses that a repository may name.
	AllowPrivate []run.Host
}

// with adds the keys of an Access to those of a table.
func (a *Access) with(others fields) fields {
	maps.Copy(others, fields{
		"registries":    list(&a.Registries, ParseHost),
		"allow_private": list(&a.AllowPrivate, ParseHost),
		"setup_network": setupNetwork(&a.SetupNetwork),
	})
	return others
}

// setupNetwork reads a network that cannot be none.
func setupNetwork(target **Network) reader {
	return func(d *decoder, node ast.Node) error {
		if word, ok := node.(*ast.StringNode); ok && strings.EqualFold(word.Value, "none") {
			return errors.New("setup can always reach the package registries: give all, packages, or a list of further hosts")
		}
		return network(target)(d, node)
	}
}
