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

// connect opens a checked connection to an address, through the user's own proxy if that is set for it.
func (g *Guard) connect(ctx context.Context, address string) (net.Conn, error) {
	upstream, err := g.via(ctx, &url.URL{Scheme: "https", Host: address})
	if err != nil {
		return nil, err
	} else if upstream == nil {
		return g.dial(ctx, "tcp", address)
	}
	var dialer xproxy.ContextDialer = &net.Dialer{Timeout: dialTimeout}
	switch upstream.Scheme {
	case "http":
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

// requestTunnel asks a proxy to join a connection to an address.
func requestTunnel(conn net.Conn, login *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if login != nil {
		password, _ := login.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login.Username()+":"+password)))
	}
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The buffer can be dropped, because a TLS server sends nothing until the client has.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	} else if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", response.Status)
	}
	return conn.SetDeadline(time.Time{})
}
