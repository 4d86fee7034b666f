package proxy

import (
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

func sayReached(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }

func TestOnlyListedHostsAreReached(t *testing.T) {
	hello := http.HandlerFunc(sayReached)
	for _, site := range []*httptest.Server{httptest.NewServer(hello), httptest.NewTLSServer(hello)} {
		defer site.Close()
		port := site.Listener.Addr().(*net.TCPAddr).Port
		for _, c := range []struct {
			name           string
			hosts, private []run.Host
			refused        string
		}{
			{"127.0.0.1", []run.Host{{Name: "127.0.0.1", Port: port}}, []run.Host{{Name: "127.0.0.1"}}, ""},
			{"127.0.0.1", []run.Host{{Name: "127.0.0.1", Port: port + 1}}, []run.Host{{Name: "127.0.0.1"}}, "is not in"},
			{"127.0.0.1", nil, nil, "is not in"},
			// A private address must be allowed as well as listed.
			{"127.0.0.1", []run.Host{{Name: "127.0.0.1", Port: port, Private: true}}, nil, "private address"},
			{"localhost", []run.Host{{Name: "localhost"}}, nil, "private address"},
			{"LocalHost", []run.Host{{Name: "localhost"}}, []run.Host{{Name: "127.0.0.1"}}, ""},
			{"localhost", []run.Host{{Name: "localhost"}}, []run.Host{{Name: "localhost"}}, ""},
		} {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			testenv.Must(t, err)
			p := &Proxy{Hosts: c.hosts, UnlistedReason: "is not in the list", Guard: new(Guard)}
			p.Guard.Allow(c.private...)
			go p.Serve(listener)
			transport := site.Client().Transport.(*http.Transport).Clone()
			transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()})
			if transport.TLSClientConfig != nil {
				transport.TLSClientConfig.ServerName = "example.com" // The test server's certificate has this name.
			}
			var body []byte
			client := &http.Client{Transport: transport}
			if resp, err := client.Get(strings.Replace(site.URL, "127.0.0.1", c.name, 1)); err == nil {
				body, _ = io.ReadAll(resp.Body)
				resp.Body.Close()
			}
			refused := strings.Join(p.Refused(), "")
			if (string(body) == "reached") != (c.refused == "") || !strings.Contains(refused, c.refused) {
				t.Errorf("%s with %v: got %q, and refused %q", site.URL, c.hosts, body, refused)
			}
			listener.Close()
		}
	}
}

func TestWhichAddressesArePublic(t *testing.T) {
	local := []netip.Addr{netip.MustParseAddr("203.0.113.8")}
	const notPublic = `203.0.113.8 fec0::1 ::a00:1 127.0.0.2 ::1 0.0.0.0 :: 10.1.2.3 172.16.0.1 192.168.1.1
		169.254.1.1 100.64.0.1 fd00::1 fe80::1 64:ff9b::a00:1 224.0.0.1`
	for address := range strings.FieldsSeq(notPublic) {
		if isPublic(netip.MustParseAddr(address), local) {
			t.Errorf("%s counts as public", address)
		}
	}
	if !isPublic(netip.MustParseAddr("203.0.113.7"), local) {
		t.Error("203.0.113.7 does not count as public")
	}
}

func TestAWildcardCoversOnlySubdomains(t *testing.T) {
	host := run.Host{Name: "*.example.com"}
	if !host.Covers("a.b.example.com", 1) || host.Covers("badexample.com", 1) {
		t.Error("*.example.com must cover a.b.example.com, and not badexample.com")
	}
}
