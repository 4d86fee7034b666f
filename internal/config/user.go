package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"pawl/internal/meter"
	"pawl/internal/run"
	"pawl/internal/sandbox"
)

// User is the user's configuration. Only it may name endpoints, keys, prices and the sandbox.
type User struct {
	// File is empty if the user has no configuration.
	File   string
	Model  string
	Effort run.Effort
	// Database is the address of a fleet's ledger.
	Database  string
	Providers map[string]Provider
	Models    map[string]Model
	Sandbox   sandbox.Mode
	Budget    run.Budget
	// Retention is how long an ended run keeps its events and checkpoints.
	Retention time.Duration
	// Forges is keyed by the host of an origin, with its port if it has one.
	Forges map[string]Forge
	MCP    map[string]MCPServer
	Agents map[string]run.Agent
	Notify map[string]Webhook
	// Repos is keyed by a repository's path, as the user wrote it.
	Repos map[string]Grant
	// Access holds for every repository.
	Access Access
}

// API is the dialect that a provider speaks.
type API string

// The APIs that a configuration may name.
const (
	Anthropic       API = "anthropic"
	OpenAIChat      API = "openai-chat"
	OpenAIResponses API = "openai-responses"
	Gemini          API = "gemini"
)

// Provider is a server of models. A field that is empty takes its default.
type Provider struct {
	API                  API
	BaseURL, KeyEnv      string
	Timeout, IdleTimeout time.Duration
	// RetryFor is how long calls are retried while the provider is overloaded or unreachable.
	RetryFor time.Duration
	Cache    CacheLifetime
}

// CacheLifetime is how long a provider is asked to keep a prompt in its cache.
type CacheLifetime string

// The lifetimes that Anthropic's API offers.
const (
	CacheMinutes CacheLifetime = "5m"
	CacheHour    CacheLifetime = "1h"
)

// Model overrides what Pawl knows of a model. A field that is empty changes nothing.
type Model struct {
	// Like names a listed model whose price and limits this one takes.
	Like               string
	Price              *meter.Price
	Context, MaxOutput int64
}

// ForgeKind is the API that a forge has.
type ForgeKind string

// The kinds of forge. Forgejo has Gitea's API.
const (
	GitHub  ForgeKind = "github"
	GitLab  ForgeKind = "gitlab"
	Gitea   ForgeKind = "gitea"
	Forgejo ForgeKind = "forgejo"
)

// Forge is a server of repositories. A field that is empty takes its default.
type Forge struct {
	Kind          ForgeKind
	URL, TokenEnv string
}

// Grant is what one repository may have from this machine.
type Grant struct {
	Carry, Env, Expose []string
	Sandbox            sandbox.Mode
	Access             Access
}

var parseVariable = matching(variableForm, "the name of an environment variable")

// parseKeyVariable does not repeat the value: a common slip is to give the key itself.
func parseKeyVariable(s string) (string, error) {
	if _, err := parseVariable(s); err != nil {
		return "", errors.New("give the name of the environment variable that holds the key, not the key")
	}
	return s, nil
}

// LoadUser reads the user's configuration from a folder. It need not have one.
func LoadUser(dir string) (User, error) {
	u := User{Providers: map[string]Provider{}, Models: map[string]Model{}, Forges: map[string]Forge{}, MCP: map[string]MCPServer{}, Notify: map[string]Webhook{}, Agents: map[string]run.Agent{}, Repos: map[string]Grant{}, Retention: 30 * day}
	var err error
	u.File, err = loadConfig(dir, "", object(u.Access.with(fields{
		"model":     value(&u.Model, ParseModel),
		"effort":    value(&u.Effort, ParseEffort),
		"database":  value(&u.Database, anyText),
		"providers": entries(u.provider),
		"models":    entries(u.model),
		"forges":    entries(u.forge),
		"mcp":       entries(u.mcpServer),
		"agents":    entries(u.agent),
		"notify":    entries(u.webhook),
		"retention": value(&u.Retention, ParseAge),
		"sandbox":   value(&u.Sandbox, oneOf(sandbox.Modes()...)),
		"budget":    budget(&u.Budget),
		"repos":     entries(u.grant),
	})))
	return u, err
}

func (u *User) provider(name string) reader {
	var p Provider
	return then(object(fields{
		"api":          value(&p.API, oneOf(Anthropic, OpenAIChat, OpenAIResponses, Gemini)),
		"base_url":     value(&p.BaseURL, ParseURL),
		"key_env":      value(&p.KeyEnv, parseKeyVariable),
		"timeout":      value(&p.Timeout, ParseDuration),
		"idle_timeout": value(&p.IdleTimeout, ParseDuration),
		"retry_for":    value(&p.RetryFor, ParseDuration),
		"cache":        value(&p.Cache, oneOf(CacheMinutes, CacheHour)),
	}), func() error {
		u.Providers[strings.ToLower(name)] = p
		return nil
	})
}

// ParseURL checks the address of a server.
func ParseURL(s string) (string, error) {
	u, err := url.Parse(s)
	switch {
	case strings.Contains(s, "@"):
		return "", errors.New("an address may hold no credentials")
	case err != nil, u.Host == "", u.Scheme != "http" && u.Scheme != "https":
		return "", fmt.Errorf("%q is not an address that starts with http:// or https://", s)
	}
	return s, nil
}

func (u *User) model(name string) reader {
	var m Model
	return then(object(fields{
		"like":       value(&m.Like, anyText),
		"price":      price(&m.Price),
		"context":    value(&m.Context, ParseCount),
		"max_output": value(&m.MaxOutput, ParseCount),
	}), func() error {
		provider, model, _ := strings.Cut(name, "/")
		u.Models[strings.ToLower(provider)+"/"+model] = m
		_, err := ParseModel(name)
		return err
	})
}

func price(target **meter.Price) reader {
	const unset = run.Money(-1)
	r := meter.Rates{Input: unset, Output: unset, CacheRead: unset, CacheWrite: unset}
	return then(object(fields{
		"input":       value(&r.Input, run.ParseMoney),
		"output":      value(&r.Output, run.ParseMoney),
		"cache_read":  value(&r.CacheRead, run.ParseMoney),
		"cache_write": value(&r.CacheWrite, run.ParseMoney),
	}), func() error {
		if r.Input == unset || r.Output == unset {
			return errors.New("give both input and output, in US dollars per million tokens. A free model is {input: 0, output: 0}")
		}
		// What is left out errs high: no discount for reading the cache, and the usual surcharge for writing it.
		if r.CacheRead == unset {
			r.CacheRead = r.Input
		}
		if r.CacheWrite == unset {
			r.CacheWrite = r.Input + (r.Input+3)/4
		}
		*target = &meter.Price{Rates: r}
		return nil
	})
}

func (u *User) forge(host string) reader {
	var f Forge
	return then(object(fields{
		"kind":      value(&f.Kind, oneOf(GitHub, GitLab, Gitea, Forgejo)),
		"url":       value(&f.URL, ParseURL),
		"token_env": value(&f.TokenEnv, parseKeyVariable),
	}), func() error {
		u.Forges[strings.ToLower(host)] = f
		_, err := matching(forgeHostForm, "a host: write that of `origin` alone, like git.example.com")(host)
		return err
	})
}

func (u *User) grant(path string) reader {
	var g Grant
	return then(object(g.Access.with(fields{
		"carry":   list(&g.Carry, parseCarried),
		"env":     list(&g.Env, parseVariable),
		"expose":  list(&g.Expose, parseAbsolute),
		"sandbox": value(&g.Sandbox, oneOf(sandbox.Modes()...)),
	})), func() error {
		u.Repos[path] = g
		_, err := parseAbsolute(path)
		return err
	})
}

var parseAbsolute = matching(absoluteForm, "a path that starts with / or ~/")

func parseCarried(s string) (string, error) {
	path := filepath.Clean(s)
	if top, _, _ := strings.Cut(path, "/"); !filepath.IsLocal(path) || top == "." || top == ".git" {
		return "", fmt.Errorf("%q is not a path inside the repository", s)
	}
	return path, nil
}
