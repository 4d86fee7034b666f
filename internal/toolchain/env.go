package toolchain

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Env is a set of environment variables.
type Env map[string]string

// ParseEnv reads NAME=VALUE entries.
func ParseEnv(entries []string) Env {
	env := Env{}
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok {
			env[name] = value
		}
	}
	return env
}

// List returns NAME=VALUE entries, sorted by name.
func (e Env) List() []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

// Secrets returns the values, or parts of values, that look like credentials.
func (e Env) Secrets() []string {
	var secrets []string
	for name, value := range e {
		secrets = append(secrets, secretsIn(name+"="+value)...)
	}
	return secrets
}

// WithoutSecrets returns the variables that do not look like a credential.
func (e Env) WithoutSecrets() Env {
	public := maps.Clone(e)
	maps.DeleteFunc(public, func(name, value string) bool {
		return secretSetting.MatchString(name) || holdsCredential(name+"="+value)
	})
	return public
}

// User is the account whose toolchains and settings Pawl reads.
type User struct {
	// Env is the user's complete environment, secrets included.
	Env Env
	// Home is the user's home directory, with symbolic links resolved.
	Home string

	// onMac is true on macOS, where some tools keep their settings below ~/Library.
	onMac bool
}

func (u User) inHome(name string) string { return filepath.Join(u.Home, name) }

func (u User) inConfig(name string) string {
	return filepath.Join(cmp.Or(u.Env["XDG_CONFIG_HOME"], u.inHome(".config")), name)
}

// inNativeConfig returns the path of a settings file of a tool that follows each system's own convention.
func (u User) inNativeConfig(name string) string {
	if u.onMac {
		return u.inHome("Library/Application Support/" + name)
	}
	return u.inConfig(name)
}
