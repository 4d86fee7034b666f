package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pawl/internal/config"
	"pawl/internal/git"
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
	given := slices.Collect(maps.Values(w.Grant.Env))
	for _, content := range w.Grant.Carry {
		if content, err := text.Decode([]byte(content)); err == nil {
			carried, given = carried.With(secret.Values(content)...), append(given, content)
		}
	}
	// What has the form of a credential is one under any name, and anywhere in a line.
	for _, content := range given {
		found, err := secret.Find(ctx, "", content)
		if err != nil {
			return nil, err
		}
		for _, finding := range found {
			carried = carried.With(finding.Value)
		}
	}
	// Of a carried file, what the repository or its declarations hold is no secret.
	public, err := w.Store.Occurring(ctx, spec.Base.Commit, carried)
	if spec.Agent.Unmetered {
		carried = carried.With(a.login(spec.Agent).Secrets()...)
	}
	values := slices.DeleteFunc(carried, func(value string) bool { return slices.Contains(public, value) || declares(spec, value) })
	values = values.With(slices.Concat(a.ownSecrets(user), w.Grant.Env.Secrets(), w.Machine.Registry(true).Secrets)...)
	a.seenSecrets = a.seenSecrets.With(values...)
	return values, err
}

// detector finds credentials in the uncommitted changes on top of a spec's base. Leaving a file out discards no work,
// so it also takes the passwords in a settings file, which have no form to be known by.
func (a *App) detector(ctx context.Context, d declarations, spec run.Spec) git.Detector {
	known := sync.OnceValues(func() (secret.Known, error) {
		grant, err := a.granted(ctx, d.repo, a.grantFor(d))
		if err != nil {
			return nil, err
		}
		return a.secrets(ctx, d.userConfig, workspace.Config{Store: a.store(spec.Repo), Machine: a.machine(d.repo), Grant: grant}, spec)
	})
	return func(ctx context.Context, path, lines string) ([]secret.Finding, error) {
		secrets, err := known()
		if err != nil {
			return nil, err
		}
		lines = strings.ReplaceAll(lines, "\x00", "") // Editors on Windows may save a file as UTF-16.
		found, err := secrets.Find(ctx, path, lines)
		if len(found) == 0 {
			found = secret.InSettings(path, lines)
		}
		return found, err
	}
}

// Secrets returns the user's keys and tokens, and the secrets of each repository that the app has worked in.
func (a *App) Secrets() secret.Known {
	user, _ := config.LoadUser(a.configDir) // With a broken configuration, the usual variables are still known.
	return a.seenSecrets.With(a.ownSecrets(user)...)
}

// Secrets returns the user's keys and tokens.
func (s *Service) Secrets() secret.Known { return s.app.Secrets() }

// redactError is deferred by the methods that run commands or call servers, whose errors may quote them.
func (a *App) redactError(err *error) {
	if *err != nil {
		*err = a.Secrets().RedactError(*err)
	}
}

// ownSecrets returns the keys and tokens that the user has for all repositories.
func (a *App) ownSecrets(user config.User) secret.Known {
	values := []string{a.forgeToken}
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
	return secret.Known{}.With(values...)
}

// declares reports whether a value is in a part of a spec that is acted on, and so must be stored as it is.
func declares(spec run.Spec, value string) bool {
	spec.Prompt, spec.Notes = "", nil
	return strings.Contains(fmt.Sprint(spec), value)
}

// secretsIn returns the credentials that a run's checkpoint may hold. One that has passed inspection holds none.
func (a *App) secretsIn(ctx context.Context, r Record) (secret.Known, error) {
	if r.PendingChanges == "" && slices.Contains([]run.Ending{run.Success, run.FailGate, run.FailEval, run.WaitTestsChanged}, r.Ending) {
		return nil, nil
	}
	spec := r.Spec()
	user, err := config.LoadUser(a.configDir)
	if err != nil {
		return nil, err
	}
	c := workspace.Config{Store: a.store(r.Repo), Machine: toolchain.Survey(a.env, a.stateDir)}
	// Its own declarations have no say in this, so they may be broken.
	if d, err := a.declarationsOf(ctx, &spec); d.repo != nil {
		grant := a.grantFor(d)
		grant.Carry = slices.DeleteFunc(slices.Clone(grant.Carry), func(file string) bool {
			_, err := os.Stat(filepath.Join(d.repo.Root, file))
			return errors.Is(err, fs.ErrNotExist)
		})
		if c.Grant, err = a.granted(ctx, d.repo, grant); err != nil {
			return nil, err
		}
	} else if r.Ending == run.ViolateSecret {
		return nil, err // It surely holds one, which may have been carried.
	}
	return a.secrets(ctx, user, c, spec)
}
