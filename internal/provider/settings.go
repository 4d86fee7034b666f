package provider

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"pawl/internal/config"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/anthropic"
	"pawl/internal/model/gemini"
	"pawl/internal/model/openai"
	"pawl/internal/model/retry"
	"pawl/internal/toolchain"
)

const (
	// defaultTimeout allows for a reply of 128,000 tokens at 40 tokens a second.
	defaultTimeout     = time.Hour
	defaultIdleTimeout = 10 * time.Minute
)

// apis has the meter's dialect and the client for each API.
var apis = map[config.API]struct {
	dialect *meter.Dialect
	connect func(model.Endpoint) model.Client
}{
	config.Anthropic:  {meter.AnthropicMessages, func(e model.Endpoint) model.Client { return anthropic.New(e) }},
	config.Gemini:     {meter.Gemini, func(e model.Endpoint) model.Client { return gemini.New(e) }},
	config.OpenAIChat: {meter.OpenAIChat, func(e model.Endpoint) model.Client { return openai.New(e) }},
	config.OpenAIResponses: {
		meter.OpenAIResponses, func(e model.Endpoint) model.Client { return openai.NewResponses(e) },
	},
}

// accepts reports whether a provider with an API accepts a dialect.
// A provider that has either of OpenAI's APIs may have the other too.
func accepts(api config.API, dialect *meter.Dialect) bool {
	isOpenAI := func(d *meter.Dialect) bool { return d == meter.OpenAIChat || d == meter.OpenAIResponses }
	declared := apis[api].dialect
	return declared == dialect || isOpenAI(declared) && isOpenAI(dialect)
}

// builtInSettings returns the settings of a built-in provider, and no settings for any other name.
func builtInSettings(env toolchain.Env, name string) config.Provider {
	switch name {
	case "anthropic":
		baseURL := cmp.Or(env["ANTHROPIC_BASE_URL"], "https://api.anthropic.com")
		return config.Provider{API: config.Anthropic, BaseURL: baseURL, KeyEnv: "ANTHROPIC_API_KEY"}
	case "openai":
		baseURL := cmp.Or(env["OPENAI_BASE_URL"], "https://api.openai.com/v1")
		return config.Provider{API: config.OpenAIChat, BaseURL: baseURL, KeyEnv: "OPENAI_API_KEY"}
	case "gemini":
		baseURL := cmp.Or(env["GOOGLE_GEMINI_BASE_URL"], "https://generativelanguage.googleapis.com")
		return config.Provider{API: config.Gemini, BaseURL: baseURL, KeyEnv: "GEMINI_API_KEY"}
	case ollamaProvider:
		return config.Provider{API: config.OpenAIChat, BaseURL: ollamaURL(env["OLLAMA_HOST"])}
	default:
		return config.Provider{}
	}
}

// settings returns a provider's settings. What the user declares overrides what is built in.
func (r Resolver) settings(name string) (config.Provider, error) {
	builtIn := builtInSettings(r.Env, name)
	declared := r.User.Providers[name]
	baseURL := cmp.Or(declared.BaseURL, builtIn.BaseURL)
	if parsed, err := url.Parse(baseURL); err == nil && hostOf(parsed).isOpenAI() {
		builtIn.API = config.OpenAIResponses
	}
	p := config.Provider{
		API:         cmp.Or(declared.API, builtIn.API),
		BaseURL:     baseURL,
		KeyEnv:      cmp.Or(declared.KeyEnv, builtIn.KeyEnv),
		Timeout:     cmp.Or(declared.Timeout, defaultTimeout),
		IdleTimeout: cmp.Or(declared.IdleTimeout, defaultIdleTimeout),
		RetryFor:    cmp.Or(declared.RetryFor, retry.DefaultFor),
		Cache:       declared.Cache,
	}
	if p.API == "" || p.BaseURL == "" {
		return p, fmt.Errorf("the provider %q is not built in (anthropic, openai, gemini and ollama are), "+
			"so declare it in %s:\n"+
			"providers:\n  %s: {api: openai-chat, base_url: \"http://127.0.0.1:8080/v1\", key_env: NAME}",
			name, r.ConfigFile, name)
	}
	if _, err := config.ParseURL(p.BaseURL); err != nil {
		return p, fmt.Errorf("the base URL of %s: %w", name, err)
	}
	return p, nil
}
