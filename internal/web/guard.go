package web

import (
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"pawl/internal/text"
)

const (
	policy  = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxBody = 256 << 10
)

// guard lets through only requests that are for this host, from its own pages, and with the token.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		switch given := r.URL.Query().Get("token"); {
		case r.URL.Path == "/healthz":
			next.ServeHTTP(w, r)
		case !s.answersTo(r.Host):
			http.Error(w, "Pawl does not answer to this host's name: add it with --host", http.StatusForbidden)
		case !fromHere(r):
			s.fail(w, r, http.StatusForbidden, errors.New("the request comes from another site"))
		case same(given, s.Token) && !isAPI(r) && r.Method == http.MethodGet:
			s.signIn(w, r)
		case s.admits(r), strings.HasPrefix(r.URL.Path, "/static/"):
			next.ServeHTTP(w, r)
		default:
			header.Set("WWW-Authenticate", "Bearer")
			s.fail(w, r, http.StatusUnauthorized, errors.New("this takes the token: open the link that `pawl serve` printed at its start, or send it as a bearer token"))
		}
	})
}

// answersTo refuses other names, which another site could point at this address to pass as its own.
func (s *Server) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	_, notAddress := netip.ParseAddr(strings.Trim(host, "[]"))
	return notAddress == nil || slices.ContainsFunc(append([]string{"localhost"}, s.Hosts...), func(known string) bool { return known != "" && strings.EqualFold(known, host) })
}

// fromHere allows a link from anywhere, and nothing else from another origin, be that only another port.
func fromHere(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); r.Method != http.MethodGet && site != "" && site != "same-origin" {
		return false
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return r.Header.Get("Origin") == "" || err == nil && strings.EqualFold(origin.Host, r.Host)
}

func isAPI(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics"
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// session is what a browser keeps. It opens the pages, and is not the token.
func (s *Server) session() string { return text.Digest("session", s.Token) }

func (s *Server) admits(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	cookie, err := r.Cookie(s.cookie)
	return strings.EqualFold(scheme, "Bearer") && same(token, s.Token) || err == nil && same(cookie.Value, s.session()) && !isAPI(r)
}

// signIn takes the token out of the address bar.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	const month = 30 * 24 * 60 * 60
	http.SetCookie(w, &http.Cookie{Name: s.cookie, Value: s.session(), Path: "/", MaxAge: month, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, "/"+strings.TrimLeft(r.URL.EscapedPath(), `/\`), http.StatusSeeOther)
}
