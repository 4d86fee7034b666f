// Package proxy limits where connections go. A [Proxy] is the only way out of a sandbox whose network is a list
// of hosts, and a [Guard] keeps it, and Pawl itself, from private addresses that the user has not named.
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

// maxRefused keeps a command that tries many hosts from filling the record.
const maxRefused = 20

// Proxy is an HTTP proxy to some hosts.
type Proxy struct {
	Hosts []run.Host
	// Unlisted completes "HOST, which …" for any other host.
	Unlisted string
	Guard    *Guard

	mu      sync.Mutex
	refused []string
}

// Refused returns the first hosts that were refused, each with the reason.
func (p *Proxy) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// Serve serves until the listener is closed, and then ends every connection.
func (p *Proxy) Serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	transport, quiet := p.Guard.Transport(&http.Transport{}), log.New(io.Discard, "", 0)
	defer (&http.Client{Transport: transport}).CloseIdleConnections()
	forward := &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorLog: quiet, FlushInterval: -1, ErrorHandler: p.fail,
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: quiet, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			p.tunnel(ctx, w, r)
		} else if err := p.admit(run.HostOf(r.URL)); err != nil {
			p.fail(w, r, err)
		} else {
			r.Host = r.URL.Host
			forward.ServeHTTP(w, r)
		}
	})}
	_ = server.Serve(listener) // It ends with the listener.
	_ = server.Close()
}

func (p *Proxy) fail(w http.ResponseWriter, _ *http.Request, err error) {
	p.note(err)
	if refused, ok := errors.AsType[RefusedError](err); ok {
		http.Error(w, "Pawl refused "+refused.Error(), http.StatusForbidden)
	} else {
		http.Error(w, err.Error(), http.StatusBadGateway)
	}
}

func (p *Proxy) tunnel(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	out, err := p.dial(ctx, r.Host)
	if err != nil {
		p.fail(w, r, err)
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
				out, err := p.dial(ctx, host.String())
				if p.note(err); err == nil {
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
		if half, ok := out.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(in, out)
}

// admit refuses a host that is not listed before its name is looked up, which would itself be a message.
func (p *Proxy) admit(host run.Host) error {
	if !slices.ContainsFunc(p.Hosts, func(h run.Host) bool { return h.Covers(host.Name, host.Port) }) {
		return RefusedError{host.String(), p.Unlisted}
	}
	return nil
}

func (p *Proxy) dial(ctx context.Context, address string) (net.Conn, error) {
	if err := p.admit(hostAt(address)); err != nil {
		return nil, err
	}
	return p.Guard.connect(ctx, address)
}

// note records an error if it is a refusal.
func (p *Proxy) note(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused, ok := errors.AsType[RefusedError](err)
	if ok && len(p.refused) < maxRefused && !slices.Contains(p.refused, refused.Error()) {
		p.refused = append(p.refused, refused.Error())
	}
}
