package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// These hold credentials whether or not the configuration names them.
var (
	keyVariables   = strings.Fields("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN OPENAI_API_KEY CODEX_API_KEY GEMINI_API_KEY GOOGLE_API_KEY")
	tokenVariables = strings.Fields("GITHUB_TOKEN GH_TOKEN GITLAB_TOKEN PAWL_TOKEN PGPASSWORD TEMPORAL_API_KEY")
)

// keyNames returns the variables that may hold a model's key.
func keyNames(user config.User) []string {
	names := slices.Clone(keyVariables)
	for _, provider := range user.Providers {
		names = append(names, provider.KeyEnv)
	}
	return names
}

// secrets returns the credentials that Pawl knows: keys, tokens, those of registries, and what is carried.
func (a *App) secrets(ctx context.Context, user config.User, w workspace.Config, spec run.Spec) (secret.Known, error) {
	var carried secret.Known
	for _, content := range w.Grant.Carry {
		if content, err := text.Decode([]byte(content)); err == nil {
			carried = carried.With(secret.Values(content)...)
		}
	}
	// Of a carried file, what the repository or its declarations hold is no secret.
	public, err := w.Store.Occurring(ctx, spec.Base.Commit, carried)
	values := slices.DeleteFunc(carried, func(value string) bool { return slices.Contains(public, value) || declares(spec, value) })

	names := slices.Concat(keyNames(user), tokenVariables)
	for _, forge := range user.Forges {
		names = append(names, forge.TokenEnv)
	}
	for _, webhook := range user.Notify {
		names = append(names, webhook.URLEnv, webhook.TokenEnv)
	}
	for _, server := range user.MCP {
		for _, name := range server.Env {
			values = append(values, toolchain.Env{name: a.env[name]}.Secrets()...)
		}
		names = append(names, server.TokenEnv)
	}
	values = append(values, toolchain.Env{"DATABASE_URL": user.Database}.Secrets()...)
	for _, name := range names {
		values = append(values, strings.TrimSpace(a.env[name]))
	}
	return values.With(slices.Concat([]string{a.forgeToken}, w.Grant.Env.Secrets(), w.Machine.Registry(true).Secrets)...), err
}

// declares reports whether a value is in a part of a spec that is acted on, and so must be stored as it is.
func declares(spec run.Spec, value string) bool {
	spec.Prompt, spec.Notes = "", nil
	return strings.Contains(fmt.Sprint(spec), value)
}
