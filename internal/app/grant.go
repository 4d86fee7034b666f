package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/secret"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// Limits on what carry copies: files, and the bytes of each.
const (
	maxCarried      = 100
	maxCarriedBytes = 1 << 20
)

// grantFor returns what the user's configuration lets this repository have.
func (a *App) grantFor(d declarations) config.Grant {
	for _, path := range slices.Sorted(maps.Keys(d.userConfig.Repos)) {
		if target, err := filepath.EvalSymlinks(a.expand(path)); err == nil && (target == d.repo.Root || target == d.repo.Main) {
			return d.userConfig.Repos[path]
		}
	}
	return config.Grant{}
}

func (a *App) sandbox(ctx context.Context, user config.User, grant config.Grant) (*sandbox.Sandbox, error) {
	return sandbox.Choose(ctx, cmp.Or(grant.Sandbox, user.Sandbox, sandbox.Auto), a.env["PATH"])
}

func (a *App) machine(repo *git.Repo) toolchain.Machine {
	private := []string{a.stateDir}
	// A repository of dotfiles holds the home folder, and the toolchains in it.
	if !disk.Within(repo.Root, a.env["HOME"]) {
		private = append(private, repo.Root)
	}
	return toolchain.Survey(a.env, private...)
}

// granted reads the files and variables that a grant names.
func (a *App) granted(ctx context.Context, repo *git.Repo, grant config.Grant) (workspace.Grant, error) {
	g := workspace.Grant{Carry: map[string]string{}, Env: toolchain.Env{}}
	for _, path := range grant.Expose {
		g.Expose = append(g.Expose, a.expand(path))
	}
	for _, name := range grant.Env {
		if value, ok := a.env[name]; ok {
			g.Env[name] = value
		}
	}
	for _, path := range grant.Carry {
		if err := carry(ctx, repo, path, g.Carry); err != nil {
			return g, fmt.Errorf("%s: carry: %w", a.configFile(), err)
		}
	}
	return g, nil
}

// keyVariables hold credentials whether or not the configuration names them.
var keyVariables = strings.Fields("ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN OPENAI_API_KEY GEMINI_API_KEY GITHUB_TOKEN GH_TOKEN GITLAB_TOKEN")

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

	names := slices.Concat(keyVariables, user.Tokens)
	for _, provider := range user.Providers {
		names = append(names, provider.KeyEnv)
	}
	for _, name := range names {
		values = append(values, strings.TrimSpace(a.env[name]))
	}
	return values.With(slices.Concat(w.Grant.Env.Secrets(), w.Machine.Registry(true).Secrets)...), err
}

// declares reports whether a value is in a part of a spec that is acted on, and so must be stored as it is.
func declares(spec run.Spec, value string) bool {
	spec.Prompt, spec.Notes = "", nil
	return strings.Contains(fmt.Sprint(spec), value)
}

// carry adds an ignored file, or the files of an ignored folder.
func carry(ctx context.Context, repo *git.Repo, path string, files map[string]string) error {
	if _, err := os.Stat(filepath.Join(repo.Root, path)); err != nil {
		return fmt.Errorf("%s does not exist in %s", path, repo.Root)
	}
	if !repo.Ignores(ctx, path) {
		return fmt.Errorf("git does not ignore %s, and only ignored files are carried: add it to .gitignore", path)
	}
	return fs.WalkDir(os.DirFS(repo.Root), path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if len(files) == maxCarried {
			return fmt.Errorf("there are more than %d files: let `setup` make them, or `expose` their folder", maxCarried)
		}
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(repo.Root, name), maxCarriedBytes)
		files[name] = string(data)
		return err
	})
}

// redactedDiff writes the evidence of a secret violation, without the secrets that Pawl knows.
func (a *App) redactedDiff(ctx context.Context, w io.Writer, r Record) error {
	spec := specOf(r.Events)
	d, err := a.declarationsOf(ctx, &spec)
	if err != nil {
		return err
	}
	c := workspace.Config{Store: a.store(r.Repo), Machine: a.machine(d.repo)}
	if c.Grant, err = a.granted(ctx, d.repo, a.grantFor(d)); err != nil {
		return err
	}
	known, err := a.secrets(ctx, d.userConfig, c, spec)
	var patch strings.Builder
	if err := errors.Join(err, c.Store.Diff(ctx, &patch, r.Base, r.Checkpoint)); err != nil {
		return err
	}
	_, err = io.WriteString(w, known.Redact(patch.String()))
	return err
}
