package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const testToken = "open-sesame"

type headers map[string]string

// send passes a request such as "GET /" to a handler, without using the network.
func send(handler http.Handler, request, body string, header headers) *httptest.ResponseRecorder {
	method, target, _ := strings.Cut(request, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:7295"+target, strings.NewReader(body))
	for name, value := range header {
		r.Header.Set(name, value)
	}
	if host, ok := header["Host"]; ok {
		r.Host = host
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, r)
	return response
}

// guardedHandler returns a handler that responds with 200 to every request that the guard lets through.
func guardedHandler(t *testing.T) http.Handler {
	t.Helper()
	g := guard{token: testToken, hosts: []string{"pawl.test", ""}, cookieName: "pawl", render: testRenderer(t)}
	return g.protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

func TestWhichRequestsTheGuardAllows(t *testing.T) {
	handler := guardedHandler(t)
	const bearer = "Bearer " + testToken
	session := "pawl=" + guard{token: testToken}.session()
	for _, c := range []struct {
		want    int
		request string
		header  headers
	}{
		// The token.
		{200, "GET /healthz", nil},
		{200, "GET /static/pawl.css", nil},
		{401, "GET /", nil},
		{401, "GET /metrics", nil},
		{401, "GET /?token=open", nil},
		{401, "GET /api/runs?token=" + testToken, nil},
		{401, "POST /pause?token=" + testToken, nil},
		{200, "GET /api/runs", headers{"Authorization": bearer}},
		{200, "GET /api/runs", headers{"Authorization": "bearer " + testToken}},
		{401, "GET /api/runs", headers{"Authorization": bearer + "x"}},
		{401, "GET /api/runs", headers{"Authorization": "Bearer "}},
		{401, "GET /api/runs", headers{"Authorization": "Basic " + testToken}},

		// The session cookie.
		{200, "GET /", headers{"Cookie": session}},
		{401, "GET /", headers{"Cookie": "pawl=" + testToken}},
		{401, "GET /metrics", headers{"Cookie": session}},
		{401, "POST /api/pause", headers{"Cookie": session}},

		// The host.
		{200, "GET /", headers{"Cookie": session, "Host": "localhost:7295"}},
		{200, "GET /", headers{"Cookie": session, "Host": "[::1]"}},
		{200, "GET /", headers{"Cookie": session, "Host": "PAWL.test:80"}},
		{200, "GET /healthz", headers{"Host": "other.test"}},
		{403, "GET /", headers{"Authorization": bearer, "Host": "other.test"}},
		{403, "GET /", headers{"Authorization": bearer, "Host": ""}},

		// The origin.
		{200, "GET /", headers{"Cookie": session, "Sec-Fetch-Site": "cross-site"}},
		{200, "POST /pause", headers{"Cookie": session, "Sec-Fetch-Site": "same-origin"}},
		{200, "POST /pause", headers{"Cookie": session, "Origin": "http://127.0.0.1:7295"}},
		{403, "POST /pause", headers{"Cookie": session, "Origin": "http://127.0.0.1:1"}},
		{403, "POST /pause", headers{"Cookie": session, "Origin": "null"}},
		{403, "POST /pause", headers{"Cookie": session, "Sec-Fetch-Site": "same-site"}},
		{403, "GET /api/runs", headers{"Authorization": bearer, "Origin": "http://other.test"}},
	} {
		response := send(handler, c.request, "", c.header)
		if response.Code != c.want {
			t.Errorf("%s with %v: got status %d, want %d", c.request, c.header, response.Code, c.want)
		}
		if response.Header().Get("Content-Security-Policy") != contentSecurityPolicy {
			t.Errorf("%s with %v: the response has no content security policy", c.request, c.header)
		}
	}
}

func TestSigningInReplacesTheTokenWithACookie(t *testing.T) {
	handler := guardedHandler(t)
	for path, want := range map[string]string{"/runs": "/runs", "//other.test": "/other.test"} {
		response := send(handler, "GET "+path+"?token="+testToken, "", nil)
		if got := response.Header().Get("Location"); response.Code != http.StatusSeeOther || got != want {
			t.Errorf("%s: got status %d to %q, want a redirect to %q", path, response.Code, got, want)
		}
		cookie, err := http.ParseSetCookie(response.Header().Get("Set-Cookie"))
		if err != nil || !cookie.HttpOnly || strings.Contains(cookie.Value, testToken) {
			t.Fatalf("%s: got the cookie %v, %v", path, cookie, err)
		}
		if got := send(handler, "GET /", "", headers{"Cookie": "pawl=" + cookie.Value}).Code; got != http.StatusOK {
			t.Errorf("%s: with the cookie, got status %d", path, got)
		}
	}
}
