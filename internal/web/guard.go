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
	contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// maxBodySize is the size of the largest request body, in bytes.
	maxBodySize = 256 << 10
	// sessionSeconds is how long a browser stays signed in.
	sessionSeconds = 30 * 24 * 60 * 60
)

var (
	errCrossOrigin = errors.New("the request comes from another site: use the dashboard's own pages")
	errNoToken     = errors.New("the token is missing or wrong: open the link that " +
		text.Command("serve") + " printed when it started, or send the token as a bearer token")
)

// guard is the dashboard's access control.
type guard struct {
	token string
	// hosts lists the host names that are accepted in addition to IP addresses and localhost.
	hosts      []string
	cookieName string
	render     *renderer
}

// protect passes on only the requests that are for a known host, come from the dashboard's own pages, and have the
// token. The health checks are open to everyone, and the static files need no token.
func (g guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		r.Body = http.MaxBytesReader(w, r.Body, maxBodySize)
		switch {
		case r.URL.Path == "/healthz", r.URL.Path == "/healthz/fleet":
			next.ServeHTTP(w, r)
		case !g.isKnownHost(r.Host):
			http.Error(w, "Pawl does not accept this host name: add it with "+
				text.Command("serve --host"), http.StatusForbidden)
		case isCrossOrigin(r):
			g.render.writeError(w, r, http.StatusForbidden, errCrossOrigin)
		case g.isSignIn(r):
			g.signIn(w, r)
		case g.hasBearerToken(r), g.hasSession(r) && !isAPI(r), strings.HasPrefix(r.URL.Path, "/static/"):
			next.ServeHTTP(w, r)
		default:
			header.Set("WWW-Authenticate", "Bearer")
			g.render.writeError(w, r, http.StatusUnauthorized, errNoToken)
		}
	})
}

// isKnownHost reports whether a Host header is an IP address, localhost or a configured name. Refusing other names
// prevents DNS rebinding, in which another site points its own name at this server.
func (g guard) isKnownHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return true
	}
	matches := func(known string) bool { return known != "" && strings.EqualFold(known, host) }
	return matches("localhost") || slices.ContainsFunc(g.hosts, matches)
}

// isCrossOrigin reports whether a request comes from a page of another origin, even if only the port differs.
// Following a link from another site does not count.
func isCrossOrigin(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	if r.Method != http.MethodGet && site != "" && site != "same-origin" {
		return true
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return false
	}
	parsed, err := url.Parse(origin)
	return err != nil || !strings.EqualFold(parsed.Host, r.Host)
}

// isAPI reports whether a request is for a route that programs use. Such a route does not accept the session cookie.
func isAPI(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics"
}

func constantTimeEqual(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}

func (g guard) hasBearerToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && constantTimeEqual(token, g.token)
}

// session returns the value of the session cookie. It is a digest, so that the browser does not store the token.
func (g guard) session() string { return text.Digest("session", g.token) }

func (g guard) hasSession(r *http.Request) bool {
	cookie, err := r.Cookie(g.cookieName)
	return err == nil && constantTimeEqual(cookie.Value, g.session())
}

// isSignIn reports whether a request is for a page and has the token in its URL.
func (g guard) isSignIn(r *http.Request) bool {
	return r.Method == http.MethodGet && !isAPI(r) && constantTimeEqual(r.URL.Query().Get("token"), g.token)
}

// signIn sets the session cookie, and redirects to the same page so that the token leaves the address bar.
func (g guard) signIn(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{
		Name:     g.cookieName,
		Value:    g.session(),
		Path:     "/",
		MaxAge:   sessionSeconds,
		HttpOnly: true,
		Secure:   r.TLS != nil,
		SameSite: http.SameSiteLaxMode,
	})
	// A browser would take a path with several leading slashes for the URL of another host.
	target := "/" + strings.TrimLeft(r.URL.EscapedPath(), `/\`)
	params := r.URL.Query()
	if params.Del("token"); len(params) > 0 {
		target += "?" + params.Encode()
	}
	http.Redirect(w, r, target, http.StatusSeeOther)
}
