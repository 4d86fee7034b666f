package home

import (
	"slices"
	"sync"
	"time"
)

// minTokenLife is how long a token that is handed out stays valid. It is longer than any git command may take.
const minTokenLife = 25 * time.Minute

// MintedTokens are the short-lived tokens that this process has asked for. They are kept only in memory.
type MintedTokens struct {
	// minting is separate from mu, so that redaction never waits for a server.
	minting sync.Mutex
	mu      sync.Mutex
	// tokens has the newest last.
	tokens []mintedToken
}

type mintedToken struct {
	name, value string
	expires     time.Time
}

// Get returns the current token of a name. It calls mint if there is none, or if that one expires soon.
func (m *MintedTokens) Get(name string, mint func() (token string, expires time.Time, err error)) (string, error) {
	m.minting.Lock()
	defer m.minting.Unlock()
	var kept []mintedToken
	for _, token := range m.tokens {
		if token.name == name && time.Until(token.expires) > minTokenLife {
			return token.value, nil
		}
		if time.Since(token.expires) < 24*time.Hour { // It stays a secret for a while, in case the clock is wrong.
			kept = append(kept, token)
		}
	}
	value, expires, err := mint()
	if err != nil {
		return "", err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tokens = slices.Concat(kept, []mintedToken{{name, value, expires}})
	return value, nil
}

// Values returns every token that may still be valid.
func (m *MintedTokens) Values() (values []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, token := range m.tokens {
		values = append(values, token.value)
	}
	return values
}
