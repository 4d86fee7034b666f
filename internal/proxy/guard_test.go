package proxy

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

func hostOfServer(s *httptest.Server) run.Host { return parseHost(s.Listener.Addr().String()) }

func TestOnlyTheUserAllowsAPrivateAddress(t *testing.T) {
	guard := new(Guard)
	guard.Allow(
		run.Host{Name: "*.corp.example"},
		run.Host{Name: "10.0.0.5", Port: 5432},
		run.Host{Name: "localhost", Port: 8080},
	)
	for connection, want := range map[string]bool{
		"example.com:443 203.0.113.7":       true,
		"example.com:443 10.0.0.5":          false,
		"example.com:443 ::ffff:10.0.0.5":   false,
		"example.com:443 64:ff9b::a00:5%lo": false,
		"npm.corp.example:443 10.0.0.9":     true,
		"db.example:5432 10.0.0.5":          true,
		"10.0.0.6:5432 10.0.0.6":            false,
		"127.0.0.1:8080 127.0.0.1":          true,
		"127.0.0.1:8081 127.0.0.1":          false,
	} {
		address, ip, _ := strings.Cut(connection, " ")
		if err := guard.checkIP(parseHost(address), netip.MustParseAddr(ip)); (err == nil) != want {
			t.Errorf("%s: %v", connection, err)
		}
	}
}

func TestARedirectCannotLeadToAPrivateAddress(t *testing.T) {
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the private server was reached")
	}))
	defer private.Close()
	target := strings.Replace(private.URL, "127.0.0.1", "localhost", 1)
	allowed := httptest.NewServer(http.RedirectHandler(target, http.StatusFound))
	defer allowed.Close()
	guard := new(Guard)
	guard.Allow(hostOfServer(allowed))
	resp, err := (&http.Client{Transport: guard.Transport(&http.Transport{})}).Get(allowed.URL)
	if err == nil {
		resp.Body.Close()
	}
	if refused, ok := errors.AsType[RefusedError](err); !ok || !strings.Contains(refused.Error(), "allow_private") {
		t.Errorf("got %v", err)
	}
}

func TestTheUsersOwnProxyIsUsedButCannotReachPrivateAddresses(t *testing.T) {
	site := httptest.NewTLSServer(http.HandlerFunc(sayReached))
	defer site.Close()
	logins := make(chan string, 10)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		logins <- r.Header.Get("Proxy-Authorization")
		out, err := net.Dial("tcp", site.Listener.Addr().String())
		in, buffered, hijackErr := http.NewResponseController(w).Hijack()
		if errors.Join(err, hijackErr) == nil {
			_, _ = io.WriteString(in, "HTTP/1.1 200 OK\r\n\r\n")
			relay(t.Context(), in, buffered, out)
		}
	}))
	defer upstream.Close()
	guard := &Guard{Upstream: func(*url.URL) (*url.URL, error) {
		return url.Parse("http://u:p@" + upstream.Listener.Addr().String())
	}}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	defer listener.Close()
	go (&Proxy{Hosts: []run.Host{hostOfServer(site)}, Guard: guard}).Serve(listener)

	base := site.Client().Transport.(*http.Transport)
	sandboxed := base.Clone()
	sandboxed.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()})
	for _, allowed := range []bool{false, true} {
		if allowed {
			guard.Allow(hostOfServer(site))
		}
		for _, transport := range []http.RoundTripper{sandboxed, guard.Transport(base)} {
			resp, err := (&http.Client{Transport: transport}).Get(site.URL)
			if err == nil {
				resp.Body.Close()
			}
			if (err == nil) != allowed || (len(logins) == 1) != allowed || allowed && <-logins != "Basic dTpw" {
				t.Errorf("allowed: %t, got %v", allowed, err)
			}
		}
	}
}

func TestAnAddressInAnUnusualFormIsRefused(t *testing.T) {
	if err := new(Guard).Check(t.Context(), run.Host{Name: "0x7f.1", Port: 80}); err == nil {
		t.Error("0x7f.1 was accepted")
	}
}
