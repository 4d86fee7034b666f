package remote

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pawl/internal/testenv"
)

func TestOnlyAnAddressThatHidesTheTokenIsAccepted(t *testing.T) {
	for address, refusal := range map[string]string{
		"https://pawl.example.com/":        "",
		"http://127.0.0.1:7295":            "",
		"http://[::1]:7295":                "",
		"http://LOCALHOST:7295":            "",
		"http://pawl.example.com":          "plain HTTP",
		"http://192.0.2.1:7295":            "plain HTTP",
		"http://0.0.0.0:7295":              "plain HTTP",
		"http://127.0.0.1.example.com":     "plain HTTP",
		"http://localhost@example.com":     "neither a login",
		"https://example.com/?token=token": "neither a login",
		"example.com:7295":                 "must be a URL",
	} {
		_, err := New(address, "token", "")
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: got %v, want %q", address, err, refusal)
		}
	}
	if refuseOtherMachines("tcp", "192.0.2.1:80", nil) == nil || refuseOtherMachines("tcp", "[::1]:80", nil) != nil {
		t.Error("the address that a name resolves to is not checked")
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	target := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the request was redirected")
	}))
	defer target.Close()
	server := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	c, err := New(server.URL, "token", "")
	testenv.Must(t, err)
	if _, err := c.Overview(t.Context()); err == nil || !strings.Contains(err.Error(), "307") {
		t.Errorf("got %v", err)
	}
}
