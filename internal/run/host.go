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
	// Name is an IP address or a host name. A name that starts with "*." matches all its subdomains.
	Name string `json:"name"`
	// Port is zero to match any port.
	Port int `json:"port,omitempty"`
	// Private marks a host on this machine. It grants nothing, but it is part of stored digests.
	Private bool `json:"private,omitempty"`
}

// HostOf returns the host of an HTTP URL.
func HostOf(u *url.URL) Host {
	port, _ := strconv.Atoi(u.Port())
	defaultPorts := map[string]int{"http": 80, "https": 443}
	return Host{
		Name: strings.TrimSuffix(strings.ToLower(u.Hostname()), "."),
		Port: cmp.Or(port, defaultPorts[u.Scheme]),
	}
}

// Covers reports whether the host matches the given name and port.
func (h Host) Covers(name string, port int) bool {
	suffix, wildcard := strings.CutPrefix(h.Name, "*")
	return (h.Port == 0 || h.Port == port) && (name == h.Name || wildcard && strings.HasSuffix(name, suffix))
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
