package forgetest

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"pawl/internal/testenv"
)

// AppID is the ID of the app that [Site.InstallApp] installs.
const AppID = "4711"

// app is a GitHub App that is installed on the repository.
type app struct {
	key      *rsa.PublicKey
	lifetime time.Duration
	// tokens holds those that have been minted. Only the last is valid, as if the others had expired.
	tokens []string
}

// InstallApp installs an app on the fake GitHub whose tokens have a lifetime. It returns the app's private key.
func (s *Site) InstallApp(lifetime time.Duration) (privateKey string) {
	s.onFake(func(f *fake) {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		testenv.Must(f.tb, err)
		f.app = app{key: &key.PublicKey, lifetime: lifetime}
		privateKey = string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	})
	return privateKey
}

// AppTokens returns the tokens that the fake GitHub has minted.
func (s *Site) AppTokens() (tokens []string) {
	s.onFake(func(f *fake) { tokens = slices.Clone(f.app.tokens) })
	return tokens
}

func (a app) isCurrent(token string) bool {
	return len(a.tokens) > 0 && token == a.tokens[len(a.tokens)-1]
}

// hasSigned reports whether a token is a JWT of the app that expires within ten minutes.
func (a app) hasSigned(token string) bool {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return a.key, nil },
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(AppID), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
	return err == nil && claims.IssuedAt != nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

func tokenOf(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.Header.Get("Private-Token")
}

// accepts reports whether a request has the credential that its route needs.
func (s *fake) accepts(r *http.Request) bool {
	token := tokenOf(r)
	if strings.Contains(r.Pattern, "/installation") {
		return s.app.key != nil && s.app.hasSigned(token)
	}
	return token == fakeToken || s.app.isCurrent(token)
}

func (s *fake) isIntegration(r *http.Request) bool {
	return s.policy.Token == Actions || s.app.isCurrent(tokenOf(r))
}

func (s *fake) githubApp(route func(string, func(call) any)) {
	route("GET /installation", func(call) any { return object{"id": 1} })
	s.route("POST /api/v3/app/installations/{installation_id}/access_tokens", func(c call) any {
		if !slices.Equal(stringsOf(c.body.Get("repositories")), []string{"shop"}) {
			return http.StatusUnprocessableEntity
		}
		token := fmt.Sprintf("minted-%s", rand.Text())
		s.app.tokens = append(s.app.tokens, token)
		return object{"token": token, "expires_at": time.Now().Add(s.app.lifetime).Truncate(time.Second)}
	})
}

// githubPermissions maps a part of a route to the permission that it needs. The first match counts.
var githubPermissions = [][2]string{
	{"/check-runs", "checks"},
	{"/status", "statuses"},
	{"/actions/", "actions"},
	{"/merge", "contents"},
	{"/git/", "contents"},
	{"/pulls", "pull_requests"},
	{"/issues", "issues"},
}

// githubRefusal returns the response to a request that the token may not make.
func (s *fake) githubRefusal(c call) (refusal reply, refused bool) {
	if version := c.Header.Get("X-GitHub-Api-Version"); version != "2022-11-28" {
		return errorReply(http.StatusBadRequest, "The fake has no API version "+version), true
	}
	holder := "personal access token"
	if s.isIntegration(c.Request) {
		holder = "integration"
	} else if s.policy.Token == Classic {
		scopes := slices.DeleteFunc([]string{"repo", "workflow"}, s.lacks)
		c.w.Header().Set("X-OAuth-Scopes", strings.Join(scopes, ", "))
		return reply{}, false
	}
	refusal = errorReply(http.StatusForbidden, "Resource not accessible by "+holder)
	if strings.HasSuffix(c.Pattern, "/v3/user") {
		return refusal, s.isIntegration(c.Request)
	}
	i := slices.IndexFunc(githubPermissions, func(p [2]string) bool { return strings.Contains(c.Pattern, p[0]) })
	if i < 0 {
		return reply{}, false
	}
	name, level := githubPermissions[i][1], "=write"
	if c.Method == http.MethodGet {
		level = "=read"
	}
	c.w.Header().Set("X-Accepted-GitHub-Permissions", name+level)
	return refusal, s.lacks(name+level) || s.lacks(name+"=read") || name == "checks" && s.policy.Token == FineGrained
}

func (s *fake) lacks(right string) bool { return slices.Contains(s.policy.Lacks, right) }
