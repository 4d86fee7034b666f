package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// Network says what commands can reach. The zero value allows nothing.
//
// Its JSON is hashed along with [Loop], so the same rules apply to its fields.
type Network struct {
	// All allows every host.
	All   bool       `json:"All"`
	Hosts []run.Host `json:"Hosts"`
	// Packages allows the package registries that the user's tools are configured to use.
	Packages bool `json:"Packages"`
}

// A network value is "none", "all", or a list of hosts that may include "packages".
type network struct {
	target **Network
	// forSetup rejects "none", because setup can always reach the package registries.
	forSetup bool
}

func (v network) read(d *decoder, node ast.Node) error {
	if word, ok := node.(*ast.StringNode); ok && v.forSetup && strings.EqualFold(word.Value, "none") {
		return errors.New("setup can always reach the package registries: give all, packages, or a list of further hosts")
	}
	n := new(Network)
	*v.target = n
	inList := node.Type() == ast.SequenceType
	return d.readItems(node, func(_ *decoder, item ast.Node) error {
		word, err := scalarText(item)
		if err != nil {
			return err
		}
		return n.add(strings.ToLower(word), inList)
	})
}

func (n *Network) add(word string, inList bool) error {
	switch word {
	case "packages":
		n.Packages = true
		return nil
	case "all", "none":
		if inList {
			return fmt.Errorf("%s stands alone, and not in a list", word)
		}
		n.All = word == "all"
		return nil
	default:
		host, err := ParseHost(word)
		n.Hosts = append(n.Hosts, host)
		return err
	}
}

func (v network) schema() *jsonschema.Schema {
	hosts := listSchema(func() *jsonschema.Schema { return anyOf(enumSchema("packages"), hostType.schema()) })
	if v.forSetup {
		return anyOf(enumSchema("all"), hosts)
	}
	return anyOf(enumSchema("none", "all"), hosts)
}

func (v network) typeName() string {
	if v.forSetup {
		return "`all`, or list of hosts"
	}
	return "`none`, `all`, or list of hosts"
}

func (network) nested() []key { return nil }

// Access is the network access that the user allows, for all repositories or for one.
type Access struct {
	// Registries are package registries in addition to those that the user's tools are configured to use.
	Registries []run.Host
	// SetupNetwork is what setup may reach in addition to the registries. It is nil if the key is absent.
	SetupNetwork *Network
	// AllowPrivate lists the hosts with private IP addresses that a repository may connect to.
	AllowPrivate []run.Host
}

func (a *Access) keys() []key {
	return []key{
		{
			name:  "registries",
			value: list(&a.Registries, hostType),
			about: "Package registries that setup may reach with your credentials, in addition to those that your " +
				"package managers are configured to use.",
			byDefault: "none",
			example:   "[npm.corp.example]",
		},
		{
			name:  "setup_network",
			value: network{target: &a.SetupNetwork, forSetup: true},
			about: "What setup may reach in addition to the package registries, when it runs on the agent's change " +
				"or has your credentials.",
			byDefault: "only the registries",
			example:   "[downloads.example.com]",
		},
		{
			name:      "allow_private",
			value:     list(&a.AllowPrivate, hostType),
			about:     "Hosts on this machine or at private IP addresses that a repository may connect to.",
			byDefault: "only your registries",
			example:   `["127.0.0.1:5432", "*.corp.example"]`,
		},
	}
}

// hostName requires a dot, so that a word such as "off" is not mistaken for a host.
var hostName = regexp.MustCompile(`^((\*\.)?([a-z0-9_-]+\.)+[a-z][a-z0-9-]*|localhost)$`)

// ParseHost parses a host name or an IP address, with an optional port.
func ParseHost(s string) (run.Host, error) {
	host := run.Host{Name: strings.ToLower(s)}
	if name, number, err := net.SplitHostPort(host.Name); err == nil {
		if port, err := strconv.ParseUint(number, 10, 16); err == nil && port > 0 {
			host.Name, host.Port = name, int(port)
		}
	}
	if ip, err := netip.ParseAddr(host.Name); err == nil {
		host.Name = ip.Unmap().String()
	} else if !hostName.MatchString(host.Name) {
		return host, fmt.Errorf(
			"%q is not none, all, packages, or a host like example.com, *.example.com or 10.0.0.5:5432", s)
	}
	host.Private = host.Loopback()
	if host.Private && host.Port < 1024 {
		return host, errors.New("a host on this machine needs its port, from 1024 up, like 127.0.0.1:8080")
	}
	return host, nil
}

var hostType = scalarType[run.Host]{
	name:  "host",
	parse: ParseHost,
	schema: func() *jsonschema.Schema {
		const (
			withPort = `((\*\.)?([\w-]+\.)+[\w-]+|localhost|\[[\dA-Fa-f:.]+\])(:\d+)?`
			bareIPv6 = `[\dA-Fa-f]*:[\dA-Fa-f]*:[\dA-Fa-f:.]*`
		)
		return stringSchema(`^(` + withPort + `|` + bareIPv6 + `)$`)
	},
}
