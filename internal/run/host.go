package run

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

// Host is a server that commands may reach.
type Host struct {
	// Name is an address, or a name, which may start with "*." for all below it.
	Name string `json:"name"`
	// Port is zero for any.
	Port int `json:"port,omitempty"`
	// Private marks a host on this machine. It is part of stored digests, and allows nothing.
	Private bool `json:"private,omitempty"`
}

// HostOf returns the host of an HTTP URL.
func HostOf(u *url.URL) Host {
	port, _ := strconv.Atoi(u.Port())
	return Host{
		Name: strings.TrimSuffix(strings.ToLower(u.Hostname()), "."),
		Port: cmp.Or(port, map[string]int{"http": 80, "https": 443}[u.Scheme]),
	}
}

// Covers reports whether a connection is to this host.
func (h Host) Covers(name string, port int) bool {
	below, wild := strings.CutPrefix(h.Name, "*")
	return (h.Port == 0 || h.Port == port) && (name == h.Name || wild && strings.HasSuffix(name, below))
}

// Loopback reports whether the host is this machine.
func (h Host) Loopback() bool {
	ip, _ := netip.ParseAddr(h.Name)
	return ip.IsLoopback() || h.Name == "localhost"
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}
