package config

import (
	"errors"
	"strings"
	"time"

	"pawl/internal/meter"
	"pawl/internal/run"
)

// API is the protocol that a provider speaks.
type API string

// The supported APIs.
const (
	Anthropic       API = "anthropic"
	OpenAIChat      API = "openai-chat"
	OpenAIResponses API = "openai-responses"
	Gemini          API = "gemini"
)

// CacheLifetime is how long a provider is asked to keep a prompt in its cache.
type CacheLifetime string

// The lifetimes that Anthropic's API offers.
const (
	CacheMinutes CacheLifetime = "5m"
	CacheHour    CacheLifetime = "1h"
)

// Provider is a server that hosts models. The default applies to any field that has its zero value.
type Provider struct {
	API         API
	BaseURL     string
	KeyEnv      string
	Timeout     time.Duration
	IdleTimeout time.Duration
	// RetryFor is how long calls are retried while the provider is overloaded or unreachable.
	RetryFor time.Duration
	Cache    CacheLifetime
}

func (u *User) provider(name string) value {
	var p Provider
	keys := []key{
		{
			name:      "api",
			value:     one(&p.API, enum(Anthropic, OpenAIChat, OpenAIResponses, Gemini)),
			about:     "The API that the server speaks. llama.cpp, vLLM and OpenRouter speak `openai-chat`.",
			byDefault: "set only for a built-in provider",
		},
		{
			name:      "base_url",
			value:     one(&p.BaseURL, urlType),
			about:     "The server's URL, in the form that the API's own SDK expects. Only OpenAI's ends in `/v1`.",
			byDefault: "set only for a built-in provider",
			example:   "https://openrouter.ai/api/v1",
		},
		{
			name:      "key_env",
			value:     one(&p.KeyEnv, secretVariableType),
			about:     "The environment variable that contains the API key. Leave it out if the server needs no key.",
			byDefault: "set only for a built-in provider",
			example:   "OPENROUTER_API_KEY",
		},
		{
			name:      "timeout",
			value:     one(&p.Timeout, durationType),
			about:     "The time limit for one model call.",
			byDefault: "`1h`",
		},
		{
			name:      "idle_timeout",
			value:     one(&p.IdleTimeout, durationType),
			about:     "How long the server may send nothing but pings during a call.",
			byDefault: "`10m`",
		},
		{
			name:      "retry_for",
			value:     one(&p.RetryFor, durationType),
			about:     "How long Pawl retries a call while the server is overloaded, rate-limited or unreachable.",
			byDefault: "`10m`",
		},
		{
			name:  "cache",
			value: one(&p.Cache, enum(CacheMinutes, CacheHour)),
			about: "How long Claude caches the built-in agent's prompt. Writing to the cache costs 1.25 times the " +
				"input price for `5m`, and twice the input price for `1h`.",
			byDefault: "`5m`",
		},
	}
	return then(tableOf(keys), func() error {
		u.Providers[strings.ToLower(name)] = p
		return nil
	})
}

// Model overrides what Pawl knows about a model. A field that has its zero value overrides nothing.
type Model struct {
	// Like names a built-in model whose price and limits apply.
	Like      string
	Price     *meter.Price
	Context   int64
	MaxOutput int64
}

func (u *User) model(name string) value {
	var m Model
	keys := []key{
		{
			name:      "like",
			value:     one(&m.Like, stringType),
			about:     "A built-in model whose price, limits and effort levels apply to this model.",
			byDefault: "none",
			example:   "anthropic/claude-opus-5-6",
		},
		{
			name:  "price",
			value: price(&m.Price),
			about: "The price in US dollars per million tokens. It has no separate tier for long prompts, " +
				"so give the highest price that your runs can reach.",
			byDefault: "the built-in price, if there is one",
			example:   "{input: 3, output: 15}",
		},
		{
			name:      "context",
			value:     count(&m.Context),
			about:     "The size of the context window, in tokens.",
			byDefault: "the built-in size, or else 128,000",
		},
		{
			name:      "max_output",
			value:     count(&m.MaxOutput),
			about:     "The maximum number of tokens in one reply.",
			byDefault: "the built-in limit, or else 16,384 or a quarter of `context`, whichever is less",
		},
	}
	return then(tableOf(keys), func() error {
		provider, model, _ := strings.Cut(name, "/")
		u.Models[strings.ToLower(provider)+"/"+model] = m
		_, err := ParseModel(name)
		return err
	})
}

func price(target **meter.Price) value {
	const unset = run.Money(-1)
	r := meter.Rates{Input: unset, Output: unset, CacheRead: unset, CacheWrite: unset}
	keys := []key{
		{name: "input", value: one(&r.Input, moneyType), about: "The price of uncached input.", required: true},
		{name: "output", value: one(&r.Output, moneyType), about: "The price of output.", required: true},
		{
			name:      "cache_read",
			value:     one(&r.CacheRead, moneyType),
			about:     "The price of input that is read from the cache.",
			byDefault: "the same as `input`",
		},
		{
			name:      "cache_write",
			value:     one(&r.CacheWrite, moneyType),
			about:     "The price of input that is written to the cache.",
			byDefault: "1.25 times `input`",
		},
	}
	return then(tableOf(keys), func() error {
		if r.Input == unset || r.Output == unset {
			return errors.New("give both input and output, in US dollars per million tokens. " +
				"A free model is {input: 0, output: 0}")
		}
		// The defaults err on the high side: no discount for reading the cache, and the usual surcharge for writing it.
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
