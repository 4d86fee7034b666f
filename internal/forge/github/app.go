package github

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"pawl/internal/forge"
)

// App is a GitHub App.
type App struct {
	id  string
	key *rsa.PrivateKey
}

// NewApp returns the app that has an ID, or a client ID, and a private key in PEM form.
func NewApp(id, key string) (App, error) {
	// A store for secrets that holds only one line often has the line breaks escaped.
	key = strings.TrimPrefix(strings.ReplaceAll(key, `\n`, "\n"), "\ufeff")
	parsed, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(strings.TrimSpace(key)))
	if err != nil {
		return App{}, errors.New("it is not a private key: give it the content of the app's .pem file")
	}
	return App{id: id, key: parsed}, nil
}

// Mint returns a new installation token, which is valid only for the endpoint's repository.
func (a App) Mint(ctx context.Context, e forge.Endpoint) (token string, expires time.Time, err error) {
	// GitHub accepts at most ten minutes, and advises a minute's allowance for a clock that is off.
	now := time.Now()
	e.Renew = nil
	e.Token, err = jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    a.id,
		IssuedAt:  jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(8 * time.Minute)),
	}).SignedString(a.key)
	if err != nil {
		return "", expires, err
	}
	f, err := New(e)
	if err != nil {
		return "", expires, err
	}
	var installation struct{ ID int64 }
	_, err = f.call(ctx, http.MethodGet, "/installation", nil, &installation)
	switch {
	case forge.IsNotFound(err):
		return "", expires, fmt.Errorf("the GitHub App %s is not installed on %s: install it there", a.id, e.Project)
	case forge.HasStatus(err, http.StatusUnauthorized):
		return "", expires, fmt.Errorf("GitHub does not accept the key of the app %s: "+
			"check `app_id`, the key and this machine's clock", a.id)
	case err != nil:
		return "", expires, err
	}
	url := fmt.Sprintf("app/installations/%d/access_tokens", installation.ID)
	request, err := f.api.NewRequest(ctx, http.MethodPost, url, map[string][]string{"repositories": {f.repo}})
	if err != nil {
		return "", expires, err
	}
	var minted struct {
		Token   string
		Expires time.Time `json:"expires_at"`
	}
	_, err = f.api.Do(request, &minted)
	return minted.Token, minted.Expires, err
}
