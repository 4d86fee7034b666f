package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"pawl/internal/run"
)

const dialTimeout = 10 * time.Second

// Guard keeps connections away from this machine and from private addresses, except those that the user has named.
// The zero value allows only public addresses.
type Guard struct {
	// Upstream returns the user's own proxy for a URL, or nil. It may itself be nil.
	Upstream func(*url.URL) (*url.URL, error)

	mu      sync.Mutex
	private []run.Host
}

// Allow lets hosts have private addresses. They must come from the user's own settings.
func (g *Guard) Allow(hosts ...run.Host) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.private = append(g.private, hosts...)
}

// RefusedError says why no connection to an address was made, and how the user can allow it.
type RefusedError struct{ Address, Why string }

func (e RefusedError) Error() string { return fmt.Sprintf("%.100s, which %s", e.Address, e.Why) }

// check returns an error unless a host may be reached at an IP address.
func (g *Guard) check(host run.Host, ip netip.Addr) error {
	ip = ip.Unmap().WithZone("")
	g.mu.Lock()
	defer g.mu.Unlock()
	if public(ip, ownAddresses()) || slices.ContainsFunc(g.private, func(h run.Host) bool {
		return h.Covers(host.Name, host.Port) || h.Covers(ip.String(), host.Port) ||
			h.Loopback() && ip.IsLoopback() && h.Port == host.Port
	}) {
		return nil
	}
	why := "is a private address"
	if host.Name != ip.String() {
		why = "leads to the private address " + ip.String()
	}
	return RefusedError{host.String(), why + ": to allow that, add it to `allow_private` in your own configuration"}
}

// CheckListed returns an error if a host is written as a private address that is not allowed. It looks up no name.
func (g *Guard) CheckListed(host run.Host) error {
	if host.Name == "localhost" {
		return g.check(host, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	} else if ip, err := netip.ParseAddr(host.Name); err == nil {
		return g.check(host, ip)
	}
	return nil
}

// numeric matches the names that some resolvers read as an IPv4 address, such as 2130706433 and 0x7f.1.
var numeric = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)

// Check is for a connection that a proxy or another program will make. It returns an error if the host has a
// private address that is not allowed. A name that is unknown here passes, since only a proxy may know it.
func (g *Guard) Check(ctx context.Context, host run.Host) error {
	if _, err := netip.ParseAddr(host.Name); err != nil && numeric.MatchString(host.Name) {
		return RefusedError{host.String(), "is neither a name nor an address in the usual form"}
	}
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host.Name)
	for _, ip := range ips {
		if err := g.check(host, ip); err != nil {
			return err
		}
	}
	return nil
}

// dial connects directly. Each address is checked as it is connected to, so a name cannot change its meaning in between.
func (g *Guard) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, target string, _ syscall.RawConn) error {
		to, err := netip.ParseAddrPort(target)
		return cmp.Or(err, g.check(hostAt(address), to.Addr()))
	}}
	return dialer.DialContext(ctx, network, address)
}

// via returns the user's proxy for a URL once the URL has been checked, or nil for a direct connection.
func (g *Guard) via(ctx context.Context, target *url.URL) (*url.URL, error) {
	if g.Upstream == nil {
		return nil, nil
	}
	upstream, err := g.Upstream(target)
	if upstream == nil || err != nil {
		return nil, err
	}
	return upstream, g.Check(ctx, run.HostOf(target))
}

// Transport returns a transport with the settings of base that checks every request, and so every redirect.
func (g *Guard) Transport(base *http.Transport) http.RoundTripper {
	t := transport{guard: g, direct: base.Clone(), proxied: base.Clone()}
	t.direct.Proxy, t.direct.DialContext = nil, g.dial
	t.proxied.Proxy = func(r *http.Request) (*url.URL, error) { return g.Upstream(r.URL) }
	t.proxied.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return t
}

// transport has two sets of connections, because the user's proxy may have a private address that no URL may name.
type transport struct {
	guard           *Guard
	direct, proxied *http.Transport
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	switch upstream, err := t.guard.via(r.Context(), r.URL); {
	case err != nil:
		if r.Body != nil {
			_ = r.Body.Close() // A RoundTripper must, and the refusal is the error that matters.
		}
		return nil, err
	case upstream != nil:
		return t.proxied.RoundTrip(r)
	default:
		return t.direct.RoundTrip(r)
	}
}

// CloseIdleConnections is called by [http.Client].
func (t transport) CloseIdleConnections() {
	t.direct.CloseIdleConnections()
	t.proxied.CloseIdleConnections()
}

// hostAt reads HOST:PORT.
func hostAt(address string) run.Host {
	name, number, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(number)
	return run.Host{Name: strings.TrimSuffix(strings.ToLower(name), "."), Port: port}
}

// internal are the further ranges that lead into someone's own network: "this" network, those of carriers, VPNs
// and benchmarks, reserved and site-local ones, and those that hold an IPv4 address.
var internal = strings.Fields(`0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4
	::/96 64:ff9b::/32 2001::/32 2002::/16 fec0::/10`)

// public reports whether an address is on the internet, and is not one of this machine's own.
func public(ip netip.Addr, own []netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.Contains(own, ip) &&
		!slices.ContainsFunc(internal, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) })
}

func ownAddresses() (own []netip.Addr) {
	addresses, _ := net.InterfaceAddrs() // Without them, the private ranges still hold.
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr().Unmap())
		}
	}
	return own
}
