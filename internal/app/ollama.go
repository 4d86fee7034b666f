package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"pawl/internal/config"
	"pawl/internal/metered"
	"pawl/internal/model/ollama"
	"pawl/internal/runner"
)

// measureOllama gives each of a job's local Ollama models the context that Ollama really runs it with.
// Ollama silently drops the start of a conversation that does not fit.
func (a *App) measureOllama(ctx context.Context, user config.User, job *runner.Job) error {
	for name, m := range job.Models {
		if _, err := a.measure(ctx, user, name, &m); err != nil {
			return err
		}
		job.Models[name] = m
	}
	remark, err := a.measure(ctx, user, job.Spec.Model, &job.Model)
	if remark != "" {
		job.Spec.Window, job.Spec.Billing = job.Model.Window, job.Spec.Billing+", "+remark
	}
	return err
}

// measure sets the sizes of a local Ollama model, and returns what to tell the user about them.
func (a *App) measure(ctx context.Context, user config.User, name string, m *metered.Model) (remark string, err error) {
	if !strings.HasPrefix(name, ollamaProvider+"/") || ollama.InCloud(m.Endpoint) {
		return "", nil
	}
	declared := user.Models[name]
	window, err := ollama.Window(ctx, m.Endpoint)
	switch {
	case errors.Is(err, ollama.ErrCloud) && declared.Price == nil && declared.Like == "":
		return "", fmt.Errorf("%w: %w", err, a.noPrice(name))
	case errors.Is(err, ollama.ErrCloud):
		m.Window = cmp.Or(declared.Context, defaultWindow)
	case err != nil:
		// The run's first call reports a server that is down, and retries it.
		return fmt.Sprintf("assuming a context of %s tokens (%v)", humanize.Comma(m.Window), err), nil
	default:
		m.Window = min(window, cmp.Or(declared.Context, window))
	}
	m.MaxOutput = cmp.Or(declared.MaxOutput, unlistedMaxOutput(m.Window))
	return fmt.Sprintf("in a context of %s tokens", humanize.Comma(m.Window)), nil
}
