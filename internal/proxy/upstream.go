package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	xproxy "golang.org/x/net/proxy"

	"pawl/internal/run"
)

// connect opens a checked connection to an address, through the user's own proxy if one applies.
func (g *Guard) connect(ctx context.Context, address string) (net.Conn, error) {
	upstream, err := g.upstreamFor(ctx, &url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		return g.dialDirect(ctx, "tcp", address)
	}
	return dialThrough(ctx, upstream, address)
}

// dialThrough connects to an address through an HTTP, HTTPS or SOCKS proxy.
func dialThrough(ctx context.Context, upstream *url.URL, address string) (net.Conn, error) {
	var dialer xproxy.ContextDialer
	switch upstream.Scheme {
	case "http":
		dialer = &net.Dialer{Timeout: dialTimeout}
	case "https":
		dialer = &tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}}
	default:
		socks, err := xproxy.FromURL(upstream, xproxy.Direct)
		if err != nil {
			return nil, err
		}
		return socks.Dial("tcp", address)
	}
	conn, err := dialer.DialContext(ctx, "tcp", run.HostOf(upstream).String())
	if err != nil {
		return nil, err
	}
	if err := requestTunnel(conn, upstream.User, address); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("your proxy %s: %w", upstream.Host, err)
	}
	return conn, nil
}

// requestTunnel asks the proxy at the other end of conn to connect it to an address.
func requestTunnel(conn net.Conn, login *url.Userinfo, address string) error {
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if login != nil {
		password, _ := login.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(login.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The reader's buffer can be discarded, because a TLS server sends nothing before the client does.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return conn.SetDeadline(time.Time{})
}
