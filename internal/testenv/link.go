package testenv

import (
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// Link is a network link to a server on the loopback interface. It can be made slow, or stall without closing.
type Link struct {
	// URL is the server's URL, through the link.
	URL string
	// Stalled holds up all traffic for as long as it is set.
	Stalled atomic.Bool
	// BytesPerSecond, if set, limits each direction of each connection.
	BytesPerSecond atomic.Int64
	// Carried counts the bytes that have crossed the link.
	Carried atomic.Int64

	tb testing.TB
}

// NewLink returns a link to the server at a URL. It works until the test ends.
func NewLink(tb testing.TB, serverURL string) *Link {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	Must(tb, err)
	tb.Cleanup(func() { _ = listener.Close() })
	u := parseURL(tb, serverURL)
	server := u.Host
	u.Host = listener.Addr().String()
	l := &Link{URL: u.String(), tb: tb}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := new(net.Dialer).DialContext(tb.Context(), "tcp", server)
			if err != nil {
				_ = near.Close()
				continue
			}
			go l.carry(near, far)
			go l.carry(far, near)
		}
	}()
	return l
}

func (l *Link) carry(from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		for l.Stalled.Load() && l.tb.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		if rate := l.BytesPerSecond.Load(); rate > 0 {
			time.Sleep(time.Duration(n) * time.Second / time.Duration(rate))
		}
		l.Carried.Add(int64(n))
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
