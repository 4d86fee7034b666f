// Package proxy is the only way out of a sandbox whose network is a list of hosts.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"pawl/internal/run"
)

// maxRefused keeps a command that tries many hosts from filling the record.
const maxRefused = 20

// Proxy is an HTTP proxy to some hosts.
type Proxy struct {
	Hosts []run.Host

	mu      sync.Mutex
	refused []string
}

// Refused returns the first hosts that were refused, each with the reason.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

type refusal struct{ host, why string }

func (r refusal) Error() string { return fmt.Sprintf("%.100s, which %s", r.host, r.why) }

// Serve serves until the listener is closed, and then ends every connection.
func (p *Proxy) Serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	transport, quiet := &http.Transport{DialContext: p.dial}, log.New(io.Discard, "", 0)
	defer transport.CloseIdleConnections()
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorLog: quiet, FlushInterval: -1, ErrorHandler: fail}
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			p.tunnel(ctx, w, r)
			return
		}
		r.Host = r.URL.Host
		forward.ServeHTTP(w, r)
	})}
	_ = server.Serve(listener) // It ends with the listener.
	_ = server.Close()
}

func fail(w http.ResponseWriter, _ *http.Request, err error) {
	if refused, ok := errors.AsType[refusal](err); ok {
		http.Error(w, "Pawl refused "+refused.Error(), http.StatusForbidden)
	} else {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func (p *Proxy) tunnel(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	out, err := p.dial(ctx, "tcp", r.Host)
	if err != nil {
		fail(w, r, err)
		return
	}
	in, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = out.Close()
		return
	}
	_, _ = io.WriteString(in, "HTTP/1.1 200 OK\r\n\r\n") // If the command has gone, so has its input.
	join(ctx, in, buffered, out)
}

// Forward returns what serves a port inside the sandbox as that of a listed host on the machine's own loopback, for which programs use no proxy.
func (p *Proxy) Forward(host run.Host) func(net.Listener) {
	return func(listener net.Listener) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
			go func(in net.Conn) {
				if out, err := p.dial(ctx, "tcp", host.String()); err == nil {
					join(ctx, in, in, out)
				}
				_ = in.Close()
			}(in)
		}
	}
}

// join copies both ways until the far side ends, or ctx does.
func join(ctx context.Context, in net.Conn, from io.Reader, out net.Conn) {
	closeBoth := func() { _, _ = in.Close(), out.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	go func() {
		_, _ = io.Copy(out, from)
		_ = out.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(in, out)
}

// dial refuses a host that is not listed before its name is looked up, which would itself be a message.
func (p *Proxy) dial(ctx context.Context, _, address string) (conn net.Conn, err error) {
	name, number, _ := net.SplitHostPort(address)
	port, _ := strconv.Atoi(number)
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	listed := func(name string) int {
		return slices.IndexFunc(p.Hosts, func(h run.Host) bool { return h.Covers(name, port) })
	}
	if i := listed(name); i < 0 {
		err = refusal{address, "is not in `network`"}
	} else {
		// The address is checked as it is connected to, so a name cannot change its meaning in between.
		dialer := net.Dialer{Timeout: 30 * time.Second, Control: func(_, target string, _ syscall.RawConn) error {
			ip := netip.MustParseAddrPort(target).Addr().Unmap()
			if public(ip) || p.Hosts[i].Private || listed(ip.String()) >= 0 {
				return nil
			}
			return refusal{address, "leads to the private address " + ip.String() + ", and that is not in `network`"}
		}}
		conn, err = dialer.DialContext(ctx, "tcp", address)
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.refused) < maxRefused && !slices.Contains(p.refused, refused.Error()) {
			p.refused = append(p.refused, refused.Error())
		}
	}
	return conn, err
}

// internal are the further ranges that lead into someone's own network: "this" one, carriers' and VPNs', tests', and translated ones.
var internal = strings.Fields("0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 64:ff9b::/32 2002::/16")

func public(ip netip.Addr) bool {
	return ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.ContainsFunc(internal, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) })
}
