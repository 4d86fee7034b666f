package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/anthropic"
	"pawl/internal/model/gemini"
	"pawl/internal/model/openai"
	"pawl/internal/model/retry"
	"pawl/internal/runner"
	"pawl/internal/text"
)

const (
	defaultWindow    = 128_000
	defaultMaxOutput = 16_384
	// ollamaWindow errs low, since Ollama drops the start of a conversation that does not fit.
	ollamaWindow = 32_768
)

var vendorHost = regexp.MustCompile(`^api\.(anthropic|openai)\.com$|\.openai\.azure\.com$`)

var errNoModel = errors.New("no model is configured: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or name one, like ollama/NAME, as `model` in your configuration or with the --model of a run")

// dialects has each API's meter and client.
var dialects = map[config.API]runner.Model{
	config.Anthropic:       {Dialect: meter.AnthropicMessages, Connect: func(e model.Endpoint) model.Client { return anthropic.New(e) }},
	config.OpenAIChat:      {Dialect: meter.OpenAIChat, Connect: func(e model.Endpoint) model.Client { return openai.New(e) }},
	config.OpenAIResponses: {Dialect: meter.OpenAIResponses, Connect: func(e model.Endpoint) model.Client { return openai.NewResponses(e) }},
	config.Gemini:          {Dialect: meter.Gemini, Connect: func(e model.Endpoint) model.Client { return gemini.New(e) }},
}

// chosenModel is a model that can be called and priced.
type chosenModel struct {
	runner.Model
	name, billing string
}

// provider returns a provider's settings: the user's, over those that are built in.
func (a *App) provider(user config.User, name string) (config.Provider, error) {
	builtIn := map[string]config.Provider{
		"anthropic": {API: config.Anthropic, BaseURL: cmp.Or(a.env["ANTHROPIC_BASE_URL"], "https://api.anthropic.com"), KeyEnv: "ANTHROPIC_API_KEY"},
		"openai":    {API: config.OpenAIChat, BaseURL: cmp.Or(a.env["OPENAI_BASE_URL"], "https://api.openai.com/v1"), KeyEnv: "OPENAI_API_KEY"},
		"ollama":    {API: config.OpenAIChat, BaseURL: ollamaURL(a.env["OLLAMA_HOST"])},
		"gemini":    {API: config.Gemini, BaseURL: cmp.Or(a.env["GOOGLE_GEMINI_BASE_URL"], "https://generativelanguage.googleapis.com"), KeyEnv: "GEMINI_API_KEY"},
	}[name]
	p := user.Providers[name]
	// Other servers are likelier to have the older API.
	if strings.HasPrefix(cmp.Or(p.BaseURL, builtIn.BaseURL), "https://api.openai.com/") {
		builtIn.API = config.OpenAIResponses
	}
	p = config.Provider{
		API: cmp.Or(p.API, builtIn.API), BaseURL: cmp.Or(p.BaseURL, builtIn.BaseURL), KeyEnv: cmp.Or(p.KeyEnv, builtIn.KeyEnv),
		Timeout: cmp.Or(p.Timeout, 20*time.Minute), IdleTimeout: cmp.Or(p.IdleTimeout, 10*time.Minute),
		RetryFor: cmp.Or(p.RetryFor, retry.DefaultFor),
	}
	if p.API == "" || p.BaseURL == "" {
		return p, fmt.Errorf("the provider %q is not built in (anthropic, openai, gemini and ollama are), so declare it in %s:\n"+
			"providers:\n  %s: {api: openai-chat, base_url: \"http://127.0.0.1:8080/v1\", key_env: NAME}", name, a.configFile(), name)
	}
	if _, err := config.ParseURL(p.BaseURL); err != nil {
		return p, fmt.Errorf("the base URL of %s: %w", name, err)
	}
	return p, nil
}

// ollamaURL reads OLLAMA_HOST, which may leave out the scheme and the port.
func ollamaURL(host string) string {
	if host = strings.TrimSuffix(cmp.Or(host, "127.0.0.1"), "/"); strings.Contains(host, "://") {
		return host + "/v1"
	}
	if _, _, err := net.SplitHostPort(host); err != nil {
		host = net.JoinHostPort(strings.Trim(host, "[]"), "11434")
	}
	return "http://" + host + "/v1"
}

// model resolves a PROVIDER/MODEL. With no name, it goes by the key that is set.
func (a *App) model(user config.User, name string) (chosenModel, error) {
	switch {
	case name != "":
	case a.env["ANTHROPIC_API_KEY"] != "":
		name = "anthropic/claude-sonnet-5-5"
	case a.env["OPENAI_API_KEY"] != "":
		name = "openai/gpt-6.2-sol"
	case a.env["GEMINI_API_KEY"] != "":
		name = "gemini/gemini-3.1-pro-preview"
	default:
		return chosenModel{}, errNoModel
	}
	providerName, id, _ := strings.Cut(name, "/")
	providerName = strings.ToLower(providerName)
	m := chosenModel{name: providerName + "/" + id}
	p, err := a.provider(user, providerName)
	if err = cmp.Or(err, a.price(&m, user)); err != nil {
		if meant := text.DidYouMean(m.name, slices.Sorted(maps.Keys(user.Models))); meant != "" {
			err = fmt.Errorf("%w\n%s", err, meant)
		}
		return m, err
	}

	address, _ := url.Parse(p.BaseURL) // The provider has checked it.
	m.Endpoint = model.Endpoint{
		Model: id, BaseURL: p.BaseURL, Key: strings.TrimSpace(a.env[p.KeyEnv]),
		Vendor:    providerName == "openai" || vendorHost.MatchString(address.Host),
		Transport: http.DefaultTransport,
	}
	m.KeyEnv, m.Timeout, m.IdleTimeout, m.RetryFor = p.KeyEnv, p.Timeout, p.IdleTimeout, p.RetryFor
	m.Dialect, m.Connect = dialects[p.API].Dialect, dialects[p.API].Connect
	switch m.billing += ", at " + address.Host; {
	case p.KeyEnv == "":
		m.billing += " with no key"
	case m.Endpoint.Key == "":
		return m, MissingKeyError{Model: m.name, Variable: p.KeyEnv}
	default:
		m.billing += " with the key in " + p.KeyEnv
	}
	return m, nil
}

// MissingKeyError says that a model is well declared, and that its key is not in the environment.
type MissingKeyError struct{ Model, Variable string }

func (e MissingKeyError) Error() string {
	return fmt.Sprintf("%s needs a key: set %s", e.Model, e.Variable)
}

// isAbsent reports whether an error says only that there is no model to call, and not that one is wrongly declared.
func isAbsent(err error) bool {
	_, keyless := errors.AsType[MissingKeyError](err)
	return keyless || errors.Is(err, errNoModel)
}

// price sets a model's price and sizes: the user's, over the table's.
func (a *App) price(m *chosenModel, user config.User) error {
	table, declared := meter.Prices(), user.Models[m.name]
	listed, isListed := table.Models[m.name]
	switch {
	case declared.Price != nil:
		m.Price, m.billing = *declared.Price, "as you declared"
	case isListed:
		m.Price, m.billing = listed.PriceAt(time.Now()), "as listed on "+table.Checked
	case strings.HasPrefix(m.name, "ollama/"):
		listed.Context, m.billing = ollamaWindow, "as all of Ollama's"
	default:
		return fmt.Errorf("%[1]s has no price, and no cap can hold without one. Declare it in %[2]s, in US dollars per million tokens, with zeros if it is free:\n"+
			"models:\n  %[1]s: {price: {input: 3, output: 15}}", m.name, a.configFile())
	}
	if m.Price.Free() {
		m.billing = "free " + m.billing
	} else {
		m.billing = fmt.Sprintf("%s in and %s out per million tokens %s", m.Price.Input, m.Price.Output, m.billing)
	}
	m.Window = cmp.Or(declared.Context, listed.Context, defaultWindow)
	// Some servers refuse a request whose prompt and output limit together exceed the window.
	m.MaxOutput = cmp.Or(declared.MaxOutput, max(1, min(defaultMaxOutput, m.Window/4)))
	m.MaxOutput = min(m.MaxOutput, cmp.Or(listed.MaxOutput, m.MaxOutput))
	return nil
}
