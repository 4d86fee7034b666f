package proxy

import (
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

// Guard refuses connections to this machine and to private addresses, except those that the user has allowed.
// The zero value allows only public addresses.
type Guard struct {
	// Upstream, if set, returns the user's own proxy for a URL, or nil for a direct connection.
	Upstream func(*url.URL) (*url.URL, error)

	mu      sync.Mutex
	allowed []run.Host
}

// Allow lets hosts have private addresses. The hosts must come from the user's own settings, never from a repository.
func (g *Guard) Allow(hosts ...run.Host) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.allowed = append(g.allowed, hosts...)
}

// RefusedError says why a connection was refused, and how the user can allow it.
type RefusedError struct {
	Address string
	// Why completes the sentence "ADDRESS, which …".
	Why string
}

func (e RefusedError) Error() string { return fmt.Sprintf("%.100s, which %s", e.Address, e.Why) }

// checkIP returns an error unless a host may be reached at an IP address.
func (g *Guard) checkIP(host run.Host, ip netip.Addr) error {
	ip = ip.Unmap().WithZone("")
	if isPublic(ip, localAddresses()) || g.isAllowed(host, ip) {
		return nil
	}
	why := "is a private address"
	if host.Name != ip.String() {
		why = "leads to the private address " + ip.String()
	}
	return RefusedError{host.String(), why + ": to allow that, add it to `allow_private` in your own configuration"}
}

// isAllowed reports whether the user has allowed a host, either by its name or by its IP address.
func (g *Guard) isAllowed(host run.Host, ip netip.Addr) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.ContainsFunc(g.allowed, func(h run.Host) bool {
		sameLoopbackPort := h.Loopback() && ip.IsLoopback() && h.Port == host.Port
		return h.Covers(host.Name, host.Port) || h.Covers(ip.String(), host.Port) || sameLoopbackPort
	})
}

// CheckLiteral returns an error if a host is localhost or a literal private address, and is not allowed.
// It does not resolve names.
func (g *Guard) CheckLiteral(host run.Host) error {
	if host.Name == "localhost" {
		return g.checkIP(host, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	}
	if ip, err := netip.ParseAddr(host.Name); err == nil {
		return g.checkIP(host, ip)
	}
	return nil
}

// numericName matches the names that some resolvers read as an IPv4 address, such as 2130706433 and 0x7f.1.
var numericName = regexp.MustCompile(`(^|\.)(\d+|0x[0-9a-f]*)$`)

// Check is for a connection that a proxy or another program will make. It returns an error if the host resolves to a
// private address that is not allowed. It accepts a name that does not resolve, because the proxy may know that name.
func (g *Guard) Check(ctx context.Context, host run.Host) error {
	if _, err := netip.ParseAddr(host.Name); err != nil && numericName.MatchString(host.Name) {
		return RefusedError{host.String(), "is neither a name nor an address in the usual form"}
	}
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host.Name)
	for _, ip := range ips {
		if err := g.checkIP(host, ip); err != nil {
			return err
		}
	}
	return nil
}

// dialDirect connects without a proxy. It checks each IP address at the moment of connecting, so that a name cannot
// resolve differently between the check and the connection.
func (g *Guard) dialDirect(ctx context.Context, network, address string) (net.Conn, error) {
	check := func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return g.checkIP(parseHost(address), target.Addr())
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: check}
	return dialer.DialContext(ctx, network, address)
}

// upstreamFor returns the user's proxy for a URL, or nil for a direct connection.
// If there is a proxy it also checks the URL, because the connection will not go through dialDirect.
func (g *Guard) upstreamFor(ctx context.Context, target *url.URL) (*url.URL, error) {
	if g.Upstream == nil {
		return nil, nil
	}
	upstream, err := g.Upstream(target)
	if upstream == nil || err != nil {
		return nil, err
	}
	return upstream, g.Check(ctx, run.HostOf(target))
}

// Transport returns a transport with the settings of base that checks every request, including redirects.
func (g *Guard) Transport(base *http.Transport) http.RoundTripper {
	t := transport{guard: g, direct: base.Clone(), proxied: base.Clone()}
	t.direct.Proxy = nil
	t.direct.DialContext = g.dialDirect
	t.proxied.Proxy = func(r *http.Request) (*url.URL, error) { return g.Upstream(r.URL) }
	t.proxied.DialContext = (&net.Dialer{Timeout: dialTimeout}).DialContext
	return t
}

// transport keeps direct and proxied connections apart, because the user's proxy may have a private address that a
// request must not reach directly.
type transport struct {
	guard           *Guard
	direct, proxied *http.Transport
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	upstream, err := t.guard.upstreamFor(r.Context(), r.URL)
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // A RoundTripper must close the body, but the refusal is the error to report.
		}
		return nil, err
	}
	if upstream != nil {
		return t.proxied.RoundTrip(r)
	}
	return t.direct.RoundTrip(r)
}

// CloseIdleConnections is called by [http.Client].
func (t transport) CloseIdleConnections() {
	t.direct.CloseIdleConnections()
	t.proxied.CloseIdleConnections()
}

// parseHost parses HOST:PORT. It returns the zero value for a malformed address.
func parseHost(address string) run.Host {
	name, portText, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(portText)
	return run.Host{Name: strings.TrimSuffix(strings.ToLower(name), "."), Port: port}
}

// specialRanges can lead into a private network, although [netip.Addr.IsPrivate] does not include them.
var specialRanges = []string{
	"0.0.0.0/8",     // "This" network.
	"100.64.0.0/10", // Carrier-grade NAT and VPNs.
	"192.0.0.0/24",  // Protocol assignments.
	"198.18.0.0/15", // Benchmarks.
	"240.0.0.0/4",   // Reserved.
	"::/96",         // IPv4-compatible, which embeds an IPv4 address.
	"64:ff9b::/32",  // NAT64, which embeds an IPv4 address.
	"2001::/32",     // Teredo, which embeds an IPv4 address.
	"2002::/16",     // 6to4, which embeds an IPv4 address.
	"fec0::/10",     // Site-local.
}

// isPublic reports whether an address is on the internet, and is not among this machine's local addresses.
func isPublic(ip netip.Addr, local []netip.Addr) bool {
	inRange := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) }
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.Contains(local, ip) &&
		!slices.ContainsFunc(specialRanges, inRange)
}

// localAddresses returns the addresses of this machine's network interfaces.
func localAddresses() (local []netip.Addr) {
	addresses, _ := net.InterfaceAddrs() // If this fails, the private ranges are still refused.
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			local = append(local, prefix.Addr().Unmap())
		}
	}
	return local
}
