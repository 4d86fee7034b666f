package home

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"pawl/internal/config"
	"pawl/internal/secret"
	"pawl/internal/toolchain"
)

// These variables hold credentials whether or not the configuration mentions them.
var (
	keyVariables = []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "CODEX_API_KEY", "GEMINI_API_KEY",
		"GOOGLE_API_KEY",
	}
	tokenVariables = []string{
		"GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "PAWL_TOKEN", "PGPASSWORD", "TEMPORAL_API_KEY",
	}
)

// KeyVariables returns the names of the environment variables that may hold a model's key.
func KeyVariables(user config.User) []string {
	names := slices.Clone(keyVariables)
	for _, p := range user.Providers {
		names = append(names, p.KeyEnv)
	}
	return names
}

// userSecrets returns the keys and tokens in the user's environment and configuration.
// If the configuration is broken, it still returns the values of the usual variables.
func userSecrets(env toolchain.Env, user config.User) secret.Known {
	values := toolchain.Env{"DATABASE_URL": user.Database}.Secrets()
	if u, err := url.Parse(user.Database); err == nil {
		// In other URLs, a name without a password may be a token. Here it is the name of a role.
		values = slices.DeleteFunc(values, func(value string) bool { return value == u.User.Username() })
	}
	names := slices.Concat(KeyVariables(user), tokenVariables)
	for _, f := range user.Forges {
		names = append(names, f.TokenEnv, f.AppKeyEnv)
	}
	for _, webhook := range user.Notify {
		names = append(names, webhook.URLEnv, webhook.TokenEnv)
	}
	for _, server := range user.MCP {
		for _, name := range server.Env {
			values = append(values, toolchain.Env{name: env[name]}.Secrets()...)
		}
		names = append(names, server.TokenEnv)
	}
	for _, name := range names {
		values = append(values, strings.TrimSpace(env[name]))
	}
	return secret.Known{}.With(values...)
}

// sessionSecrets are the secrets that a session has come across. A scan may add to them from another goroutine.
type sessionSecrets struct {
	mu sync.Mutex
	// tokens are the user's tokens that are not in the environment.
	tokens []string
	// repository holds the secrets of each repository that the session has worked in.
	repository secret.Known
}

// AddUserToken records a token of the user's that did not come from the environment.
func (s *Session) AddUserToken(token string) {
	s.secrets.mu.Lock()
	defer s.secrets.mu.Unlock()
	s.secrets.tokens = append(s.secrets.tokens, token)
}

// AddRepoSecrets records a repository's secrets, so that [Session.RedactError] hides them.
func (s *Session) AddRepoSecrets(values secret.Known) {
	s.secrets.mu.Lock()
	defer s.secrets.mu.Unlock()
	s.secrets.repository = s.secrets.repository.With(values...)
}

// UserSecrets returns the keys and tokens that the user has for all repositories.
func (s *Session) UserSecrets(user config.User) secret.Known {
	s.secrets.mu.Lock()
	defer s.secrets.mu.Unlock()
	return userSecrets(s.Home.Env, user).With(slices.Concat(s.secrets.tokens, s.Home.Minted.Values())...)
}

// Secrets returns the user's keys and tokens, and the secrets of each repository that the session has worked in.
func (s *Session) Secrets() secret.Known {
	user, _ := s.Home.LoadUser() // With a broken configuration, the usual variables are still known.
	known := s.UserSecrets(user)
	s.secrets.mu.Lock()
	defer s.secrets.mu.Unlock()
	return s.secrets.repository.With(known...)
}

// RedactError removes the session's secrets from an error, which may quote a command's output or a server's reply.
func (s *Session) RedactError(err error) error {
	if err == nil {
		return nil
	}
	return s.Secrets().RedactError(err)
}
