package provider

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/ollama"
)

const (
	// DefaultWindow is the context size of a model that neither the price table nor the user describes.
	DefaultWindow = 128_000
	// defaultMaxOutput is the highest output limit that such a model gets.
	defaultMaxOutput = 16_384
)

// setPriceAndSizes sets a model's price, sizes and traits. What the user declares overrides the price table.
func (r Resolver) setPriceAndSizes(m *Model, server host) error {
	table := meter.Prices()
	declared := r.User.Models[m.Name]
	listedName := cmp.Or(strings.ToLower(declared.Like), m.Name)
	listed, isListed := table.Models[listedName]
	isLocal := isLocalOllama(m.Name, m.Endpoint)

	var source string
	switch {
	case declared.Like != "" && !isListed:
		err := fmt.Errorf("%s is declared like %q, which is not in the price table: name a listed PROVIDER/MODEL in %s",
			m.Name, declared.Like, r.ConfigFile)
		return withSuggestion(err, listedName, maps.Keys(table.Models))
	case declared.Price != nil:
		m.Price = *declared.Price
		source = "as you declared"
	case isListed:
		premium := server.premium(m.Endpoint.Model, listedName)
		m.Price = listed.PriceAt(time.Now()).WithMarkup(premium)
		source = "as listed on " + table.Checked
		if premium > 0 {
			source += fmt.Sprintf(" plus %d%% for a regional endpoint", premium)
		}
	case isLocal:
		source = "as a local model"
	default:
		return withSuggestion(r.noPriceError(m.Name), m.Name, maps.Keys(r.User.Models), maps.Keys(table.Models))
	}
	if m.Price.Free() {
		m.Billing = "free " + source
	} else {
		m.Billing = fmt.Sprintf("%s in and %s out per million tokens %s", m.Price.Input, m.Price.Output, source)
	}

	if isLocal {
		listed.Context = ollama.SmallestWindow // MeasureOllama replaces this with the real size.
	}
	m.Window = cmp.Or(declared.Context, listed.Context, DefaultWindow)
	if isListed {
		m.MaxOutput = min(listed.MaxOutput, cmp.Or(declared.MaxOutput, max(1, m.Window/2)))
	} else {
		m.MaxOutput = cmp.Or(declared.MaxOutput, unlistedMaxOutput(m.Window))
	}
	m.Endpoint.Traits = model.Traits{
		Known:            isListed,
		Efforts:          listed.Efforts,
		AdaptiveThinking: listed.AdaptiveThinking,
	}
	return nil
}

// unlistedMaxOutput errs on the low side, because a server refuses an output limit that is above its model's limit.
func unlistedMaxOutput(window int64) int64 { return max(1, min(defaultMaxOutput, window/4)) }

// noPriceError suggests no number, because a price that is too low would let a run exceed its cap.
func (r Resolver) noPriceError(name string) error {
	return fmt.Errorf("%[1]s has no price, and Pawl cannot enforce a cap without one. "+
		"Declare it in %[2]s as the provider lists it, in US dollars per million tokens, with zeros if it is free:\n"+
		"models:\n  %[1]s: {price: {input: USD, output: USD, cache_read: USD}}\n"+
		"If it is a listed model under another name, write {like: PROVIDER/MODEL} instead", name, r.ConfigFile)
}
