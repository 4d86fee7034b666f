// Package provider turns the name of a model into an endpoint, a key, a price and size limits.
// It combines the user's configuration and environment with the built-in providers and the price table.
package provider

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/modelclient"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// defaultModels lists each vendor's default model, in the order in which the vendors' keys are tried.
// docs/reference/models.md gives the reasons for the choices.
var defaultModels = []struct {
	keyEnv  string
	name    string
	dialect *meter.Dialect
}{
	{"ANTHROPIC_API_KEY", "anthropic/claude-opus-5-6", meter.AnthropicMessages},
	{"OPENAI_API_KEY", "openai/gpt-6.2-sol", meter.OpenAIResponses},
	{"GEMINI_API_KEY", "gemini/gemini-4-neon", meter.Gemini},
}

// DefaultModel returns the default model of the vendor that a dialect belongs to.
func DefaultModel(dialect *meter.Dialect) string {
	for _, d := range defaultModels {
		if d.dialect == dialect {
			return d.name
		}
	}
	return ""
}

// openAIModel matches the names of OpenAI's hosted models.
var openAIModel = regexp.MustCompile(`^(gpt-|o)\d`)

var errNoModel = errors.New("no model is configured: set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, " +
	"or name one, like ollama/NAME, as `model` in your configuration or with the --model of a run")

// MissingKeyError says that a model or a server is declared correctly, but its key is not in the environment.
type MissingKeyError struct {
	// Owner is the model or the server that needs the key.
	Owner    string
	Variable string
}

func (e MissingKeyError) Error() string {
	return fmt.Sprintf("%s needs a key: set %s", e.Owner, e.Variable)
}

// IsMissingKey reports whether err is a [MissingKeyError].
func IsMissingKey(err error) bool {
	_, ok := errors.AsType[MissingKeyError](err)
	return ok
}

// IsUnavailable reports whether err says only that there is no model to call, and not that one is declared wrongly.
func IsUnavailable(err error) bool { return IsMissingKey(err) || errors.Is(err, errNoModel) }

// Model is a model that can be called and priced.
type Model struct {
	modelclient.Model
	// Name is PROVIDER/MODEL, with the provider in lower case.
	Name string
	// Billing tells the user what the model costs, where it is served, and which key pays.
	Billing string
}

// Resolver resolves the names of models for one user.
type Resolver struct {
	User config.User
	Env  toolchain.Env
	// ConfigFile is the file that error messages tell the user to edit.
	ConfigFile string
}

// Resolve returns the model named PROVIDER/MODEL. If name is empty, it returns the default of the first vendor whose
// key is set. The result has its name even after an error, and is complete apart from its key after a
// [MissingKeyError].
func (r Resolver) Resolve(name string) (Model, error) {
	for _, d := range defaultModels {
		if name == "" && r.Env[d.keyEnv] != "" {
			name = d.name
		}
	}
	if name == "" {
		return Model{}, errNoModel
	}
	providerName, id := splitName(name)
	m := Model{Name: providerName + "/" + id}
	p, err := r.settings(providerName)
	if err != nil {
		return m, withSuggestion(err, m.Name, maps.Keys(r.User.Models))
	}
	baseURL, _ := url.Parse(p.BaseURL) // The URL has been checked with the other settings.
	server := hostOf(baseURL)
	m.Endpoint = model.Endpoint{
		Model:     id,
		BaseURL:   p.BaseURL,
		Key:       strings.TrimSpace(r.Env[p.KeyEnv]),
		Vendor:    providerName == "openai" || server.isVendor(),
		Cloud:     server.isAzure() || server.isBedrock(),
		HourCache: p.Cache == config.CacheHour,
		Transport: http.DefaultTransport,
	}
	if err := r.setPriceAndSizes(&m, server); err != nil {
		return m, err
	}
	// Some of OpenAI's models call tools only over Responses, wherever they are served.
	// Any other model behind OPENAI_BASE_URL is more likely to support Chat Completions.
	like := strings.ToLower(r.User.Models[m.Name].Like)
	isFromOpenAI := openAIModel.MatchString(id) || strings.HasPrefix(like, "openai/")
	if providerName == "openai" && r.User.Providers[providerName].API == "" && isFromOpenAI {
		p.API = config.OpenAIResponses
	}
	m.Dialect = apis[p.API].dialect
	m.Connect = apis[p.API].connect
	m.KeyEnv = p.KeyEnv
	m.Timeout = p.Timeout
	m.IdleTimeout = p.IdleTimeout
	m.RetryFor = p.RetryFor

	m.Billing += ", at " + baseURL.Host
	switch {
	case p.KeyEnv == "":
		m.Billing += " with no key"
	case m.Endpoint.Key == "":
		return m, MissingKeyError{Owner: m.Name, Variable: p.KeyEnv}
	default:
		m.Billing += " with the key in " + p.KeyEnv
	}
	return m, nil
}

// Speaks reports whether the provider of a model accepts requests in a dialect.
func (r Resolver) Speaks(name string, dialect *meter.Dialect) bool {
	providerName, _ := splitName(name)
	p, _ := r.settings(providerName) // An unknown provider has no API, and so accepts no dialect.
	return accepts(p.API, dialect)
}

// ResolveForAgent returns the model that an external agent has asked for by its ID, in a dialect.
// The agent may use only the provider of the run's model.
func (r Resolver) ResolveForAgent(runModel Model, id string, dialect *meter.Dialect) (modelclient.Model, error) {
	providerName, _ := splitName(runModel.Name)
	if p, err := r.settings(providerName); err != nil || !accepts(p.API, dialect) {
		return modelclient.Model{}, errors.Join(err,
			fmt.Errorf("it asked for %.80q over another API than that of the run's model, %s", id, runModel.Name))
	}
	m, err := r.Resolve(providerName + "/" + id)
	if m.Name == runModel.Name {
		m.Model = runModel.Model // The sizes of the run's model may have been measured.
	}
	for _, a := range apis {
		if a.dialect == dialect {
			m.Dialect = a.dialect
			m.Connect = a.connect
		}
	}
	return m.Model, err
}

// splitName splits PROVIDER/MODEL, and puts the provider in lower case.
func splitName(name string) (providerName, id string) {
	providerName, id, _ = strings.Cut(name, "/")
	return strings.ToLower(providerName), id
}

// withSuggestion adds to err the known name that the user may have meant.
func withSuggestion(err error, name string, known ...iter.Seq[string]) error {
	for _, names := range known {
		if suggestion := text.DidYouMean(name, slices.Sorted(names)); suggestion != "" {
			return fmt.Errorf("%w\n%s", err, suggestion)
		}
	}
	return err
}
