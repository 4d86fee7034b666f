// Package proxy restricts network connections. A [Proxy] is the only way out of a sandbox that may reach a list of
// hosts. A [Guard] keeps both the proxy and Pawl itself away from private addresses that the user has not allowed.
package proxy

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"time"

	"pawl/internal/run"
)

// maxRefused limits the refusals that are recorded, so that a command that tries many hosts cannot flood the run's
// record.
const maxRefused = 20

// Proxy is an HTTP proxy that connects only to listed hosts.
type Proxy struct {
	// Hosts lists the hosts that may be reached.
	Hosts []run.Host
	// UnlistedReason is the reason for refusing any other host. It completes the sentence "HOST, which …".
	UnlistedReason string
	Guard          *Guard

	mu      sync.Mutex
	refused []string
}

// Refused returns the first hosts that were refused, each with the reason.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// Serve handles requests until the listener is closed, and then closes every connection.
func (p *Proxy) Serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	transport := p.Guard.Transport(&http.Transport{})
	defer (&http.Client{Transport: transport}).CloseIdleConnections()
	quiet := log.New(io.Discard, "", 0)
	forwarder := &httputil.ReverseProxy{
		Rewrite:       func(*httputil.ProxyRequest) {},
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      quiet,
		ErrorHandler:  p.fail,
	}
	handle := func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			p.tunnel(ctx, w, r)
			return
		}
		if err := p.checkListed(run.HostOf(r.URL)); err != nil {
			p.fail(w, r, err)
			return
		}
		r.Host = r.URL.Host
		forwarder.ServeHTTP(w, r)
	}
	server := &http.Server{Handler: http.HandlerFunc(handle), ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	_ = server.Serve(listener) // This returns an error when the listener is closed.
	_ = server.Close()
}

// fail responds to a request that was refused or could not be forwarded.
func (p *Proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	p.recordRefusal(err)
	if refused, ok := errors.AsType[RefusedError](err); ok {
		http.Error(w, "Pawl refused "+refused.Error(), http.StatusForbidden)
	} else {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

// tunnel handles a CONNECT request.
func (p *Proxy) tunnel(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	server, err := p.dial(ctx, r.Host)
	if err != nil {
		p.fail(w, r, err)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // If the client is gone, relay notices.
	relay(ctx, client, buffered, server)
}

// Forward returns a function that relays a listener's connections to a listed host. It is for hosts on the machine's
// loopback, for which programs do not use a proxy.
func (p *Proxy) Forward(host run.Host) func(net.Listener) {
	return func(listener net.Listener) {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forwardConn(ctx, client, host)
		}
	}
}

func (p *Proxy) forwardConn(ctx context.Context, client net.Conn, host run.Host) {
	defer client.Close()
	server, err := p.dial(ctx, host.String())
	if err != nil {
		p.recordRefusal(err)
		return
	}
	relay(ctx, client, client, server)
}

// relay copies data in both directions until the server finishes or ctx is done, and then closes both connections.
// It reads the client's data from clientReader, which may have buffered some of it.
func relay(ctx context.Context, client net.Conn, clientReader io.Reader, server net.Conn) {
	closeBoth := func() {
		_ = client.Close()
		_ = server.Close()
	}
	defer closeBoth()
	stop := context.AfterFunc(ctx, closeBoth)
	defer stop()
	go func() {
		_, _ = io.Copy(server, clientReader)
		if half, ok := server.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(client, server)
}

// checkListed refuses a host that is not listed. It must be called before the name is resolved, because a DNS query can
// itself carry data out of the sandbox.
func (p *Proxy) checkListed(host run.Host) error {
	if !slices.ContainsFunc(p.Hosts, func(h run.Host) bool { return h.Covers(host.Name, host.Port) }) {
		return RefusedError{host.String(), p.UnlistedReason}
	}
	return nil
}

func (p *Proxy) dial(ctx context.Context, address string) (net.Conn, error) {
	if err := p.checkListed(parseHost(address)); err != nil {
		return nil, err
	}
	return p.Guard.connect(ctx, address)
}

// recordRefusal records err if it is a [RefusedError].
func (p *Proxy) recordRefusal(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused, ok := errors.AsType[RefusedError](err)
	if ok && len(p.refused) < maxRefused && !slices.Contains(p.refused, refused.Error()) {
		p.refused = append(p.refused, refused.Error())
	}
}
