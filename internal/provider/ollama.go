package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/dustin/go-humanize"

	"pawl/internal/model"
	"pawl/internal/model/ollama"
	"pawl/internal/modelclient"
)

const ollamaProvider = "ollama"

// ollamaURL returns the base URL for a value of OLLAMA_HOST, which may leave out the scheme and the port.
func ollamaURL(setting string) string {
	setting = strings.TrimSuffix(cmp.Or(setting, "127.0.0.1"), "/")
	if strings.Contains(setting, "://") {
		return setting + "/v1"
	}
	if _, _, err := net.SplitHostPort(setting); err != nil {
		setting = net.JoinHostPort(strings.Trim(setting, "[]"), "11434")
	}
	return "http://" + setting + "/v1"
}

func isLocalOllama(name string, endpoint model.Endpoint) bool {
	return strings.HasPrefix(name, ollamaProvider+"/") && !ollama.InCloud(endpoint)
}

// MeasureOllama gives a local Ollama model the context size that Ollama really runs it with, because Ollama silently
// drops the start of a conversation that does not fit. It returns a remark about the size for the user.
// It leaves any other model unchanged, and returns no remark.
func (r Resolver) MeasureOllama(ctx context.Context, name string, m *modelclient.Model) (remark string, err error) {
	if !isLocalOllama(name, m.Endpoint) {
		return "", nil
	}
	declared := r.User.Models[name]
	window, err := ollama.Window(ctx, m.Endpoint)
	switch {
	case errors.Is(err, ollama.ErrCloud) && declared.Price == nil && declared.Like == "":
		return "", fmt.Errorf("%w: %w", err, r.noPriceError(name))
	case errors.Is(err, ollama.ErrCloud):
		m.Window = cmp.Or(declared.Context, DefaultWindow)
	case err != nil:
		// If the server is down, the run's first call reports that and retries.
		return fmt.Sprintf("assuming a context of %s tokens (%v)", humanize.Comma(m.Window), err), nil
	default:
		m.Window = min(window, cmp.Or(declared.Context, window))
	}
	m.MaxOutput = cmp.Or(declared.MaxOutput, unlistedMaxOutput(m.Window))
	return fmt.Sprintf("in a context of %s tokens", humanize.Comma(m.Window)), nil
}
