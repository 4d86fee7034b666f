package app

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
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
	"pawl/internal/metered"
	"pawl/internal/model"
	"pawl/internal/model/anthropic"
	"pawl/internal/model/gemini"
	"pawl/internal/model/ollama"
	"pawl/internal/model/openai"
	"pawl/internal/model/retry"
	"pawl/internal/text"
)

const (
	// defaultWindow and defaultMaxOutput are for a model that neither the price table nor the user describes.
	defaultWindow    = 128_000
	defaultMaxOutput = 16_384
	// defaultTimeout fits a reply of 128,000 tokens at 40 tokens a second.
	defaultTimeout     = time.Hour
	defaultIdleTimeout = 10 * time.Minute

	ollamaProvider = "ollama"
)

// defaultModels has each vendor's default, in the order in which their keys are tried.
// docs/models.md gives the reasons.
var defaultModels = []struct {
	keyEnv, name string
	dialect      *meter.Dialect
}{
	{"ANTHROPIC_API_KEY", "anthropic/claude-opus-5-6", meter.AnthropicMessages},
	{"OPENAI_API_KEY", "openai/gpt-6.2-sol", meter.OpenAIResponses},
	{"GEMINI_API_KEY", "gemini/gemini-4-neon", meter.Gemini},
}

// defaultModelFor returns the default model of the vendor whose dialect this is.
func defaultModelFor(dialect *meter.Dialect) string {
	for _, d := range defaultModels {
		if d.dialect == dialect {
			return d.name
		}
	}
	return ""
}

// openAIModel matches the names of OpenAI's hosted models.
var openAIModel = regexp.MustCompile(`^(gpt-|o)\d`)

var errNoModel = errors.New("no model is configured: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or name one, like ollama/NAME, as `model` in your configuration or with the --model of a run")

// dialects has each API's meter and client.
var dialects = map[config.API]metered.Model{
	config.Anthropic:       {Dialect: meter.AnthropicMessages, Connect: func(e model.Endpoint) model.Client { return anthropic.New(e) }},
	config.OpenAIChat:      {Dialect: meter.OpenAIChat, Connect: func(e model.Endpoint) model.Client { return openai.New(e) }},
	config.OpenAIResponses: {Dialect: meter.OpenAIResponses, Connect: func(e model.Endpoint) model.Client { return openai.NewResponses(e) }},
	config.Gemini:          {Dialect: meter.Gemini, Connect: func(e model.Endpoint) model.Client { return gemini.New(e) }},
}

// chosenModel is a model that can be called and priced.
type chosenModel struct {
	metered.Model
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
	if address, err := url.Parse(cmp.Or(p.BaseURL, builtIn.BaseURL)); err == nil && hostOf(address).isOpenAI() {
		builtIn.API = config.OpenAIResponses
	}
	p = config.Provider{
		API: cmp.Or(p.API, builtIn.API), BaseURL: cmp.Or(p.BaseURL, builtIn.BaseURL), KeyEnv: cmp.Or(p.KeyEnv, builtIn.KeyEnv),
		Timeout: cmp.Or(p.Timeout, defaultTimeout), IdleTimeout: cmp.Or(p.IdleTimeout, defaultIdleTimeout),
		RetryFor: cmp.Or(p.RetryFor, retry.DefaultFor), Cache: p.Cache,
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
	for _, d := range defaultModels {
		if name == "" && a.env[d.keyEnv] != "" {
			name = d.name
		}
	}
	if name == "" {
		return chosenModel{}, errNoModel
	}
	providerName, id, _ := strings.Cut(name, "/")
	providerName = strings.ToLower(providerName)
	m := chosenModel{name: providerName + "/" + id}
	p, err := a.provider(user, providerName)
	if err != nil {
		return m, suggest(err, m.name, maps.Keys(user.Models))
	}
	address, _ := url.Parse(p.BaseURL) // The provider has checked it.
	host := hostOf(address)
	m.Endpoint = model.Endpoint{
		Model: id, BaseURL: p.BaseURL, Key: strings.TrimSpace(a.env[p.KeyEnv]),
		Vendor: providerName == "openai" || host.isVendor(), Cloud: host.isAzure() || host.isBedrock(),
		HourCache: p.Cache == config.CacheHour, Transport: http.DefaultTransport,
	}
	if err := a.describe(&m, user, host); err != nil {
		return m, err
	}
	// Some of OpenAI's models call tools only over Responses, wherever they are served.
	// Another model behind OPENAI_BASE_URL is likelier to have Chat Completions.
	ownModel := openAIModel.MatchString(id) || strings.HasPrefix(strings.ToLower(user.Models[m.name].Like), "openai/")
	if providerName == "openai" && user.Providers[providerName].API == "" && ownModel {
		p.API = config.OpenAIResponses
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

// describe sets a model's price, sizes and traits: the user's, over the table's.
func (a *App) describe(m *chosenModel, user config.User, host host) error {
	table, declared := meter.Prices(), user.Models[m.name]
	listedName := strings.ToLower(declared.Like)
	if declared.Like == "" {
		listedName = m.name
	}
	listed, isListed := table.Models[listedName]
	local := strings.HasPrefix(m.name, ollamaProvider+"/") && !ollama.InCloud(m.Endpoint)
	switch {
	case declared.Like != "" && !isListed:
		err := fmt.Errorf("%s is declared like %q, which is not in the price table: name a listed PROVIDER/MODEL in %s",
			m.name, declared.Like, a.configFile())
		return suggest(err, listedName, maps.Keys(table.Models))
	case declared.Price != nil:
		m.Price, m.billing = *declared.Price, "as you declared"
	case isListed:
		premium := host.premium(m.Endpoint.Model, listedName)
		m.Price, m.billing = listed.PriceAt(time.Now()).Plus(premium), "as listed on "+table.Checked
		if premium > 0 {
			m.billing += fmt.Sprintf(" plus %d%% for a regional endpoint", premium)
		}
	case local:
		m.billing = "as a local model"
	default:
		return suggest(a.noPrice(m.name), m.name, maps.Keys(user.Models), maps.Keys(table.Models))
	}
	if m.Price.Free() {
		m.billing = "free " + m.billing
	} else {
		m.billing = fmt.Sprintf("%s in and %s out per million tokens %s", m.Price.Input, m.Price.Output, m.billing)
	}
	if local {
		listed.Context = ollama.SmallestWindow // This holds until Ollama has been asked.
	}
	m.Window = cmp.Or(declared.Context, listed.Context, defaultWindow)
	if m.MaxOutput = cmp.Or(declared.MaxOutput, unlistedMaxOutput(m.Window)); isListed {
		m.MaxOutput = min(listed.MaxOutput, cmp.Or(declared.MaxOutput, max(1, m.Window/2)))
	}
	m.Endpoint.Traits = model.Traits{Known: isListed, Efforts: listed.Efforts, AdaptiveThinking: listed.AdaptiveThinking}
	return nil
}

// unlistedMaxOutput errs low, since a server refuses an output limit that is above its model's.
func unlistedMaxOutput(window int64) int64 { return max(1, min(defaultMaxOutput, window/4)) }

// noPrice suggests no number, because a price that is too low would let a run pass its cap.
func (a *App) noPrice(name string) error {
	return fmt.Errorf("%[1]s has no price, and no cap can hold without one. "+
		"Declare it in %[2]s as the provider lists it, in US dollars per million tokens, with zeros if it is free:\n"+
		"models:\n  %[1]s: {price: {input: USD, output: USD, cache_read: USD}}\n"+
		"If it is a listed model under another name, write {like: PROVIDER/MODEL} instead", name, a.configFile())
}

// suggest adds to err the name that the user may have meant.
func suggest(err error, name string, known ...iter.Seq[string]) error {
	for _, names := range known {
		if meant := text.DidYouMean(name, slices.Sorted(names)); meant != "" {
			return fmt.Errorf("%w\n%s", err, meant)
		}
	}
	return err
}
