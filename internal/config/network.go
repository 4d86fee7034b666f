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

	"pawl/internal/run"
)

// Network says what commands can reach. With nothing set, that is nothing.
type Network struct {
	All   bool
	Hosts []run.Host
	// Packages adds the registries that the user's own tools are set to.
	Packages bool
}

func network(target **Network) reader {
	return func(d *decoder, node ast.Node) error {
		n := new(Network)
		*target = n
		return items(scalar(func(s string) error {
			switch word := strings.ToLower(s); {
			case word == "packages":
				n.Packages = true
			case word != "all" && word != "none":
				host, err := ParseHost(word)
				n.Hosts = append(n.Hosts, host)
				return err
			case node.Type() == ast.SequenceType:
				return fmt.Errorf("%s stands alone, and not in a list", word)
			default:
				n.All = word == "all"
			}
			return nil
		}))(d, node)
	}
}

// hostName wants a dot, so that a word such as "off" is not taken for a host.
var hostName = regexp.MustCompile(`^((\*\.)?([a-z0-9_-]+\.)+[a-z][a-z0-9-]*|localhost)$`)

// ParseHost reads a name or an address, with or without a port.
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
		return host, fmt.Errorf("%q is not none, all, packages, or a host like example.com, *.example.com or 10.0.0.5:5432", s)
	}
	if host.Private = host.Loopback(); host.Private && host.Port < 1024 {
		return host, errors.New("a host on this machine needs its port, from 1024 up, like 127.0.0.1:8080")
	}
	return host, nil
}
