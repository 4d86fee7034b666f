package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/meter"
)

// vendors maps Pawl's name for each provider to the name in both sources.
var vendors = map[string]string{"anthropic": "anthropic", "openai": "openai", "gemini": "google"}

// excluded matches aliases, whose price changes with the model behind them, and models that cannot stream replies.
var excluded = regexp.MustCompile(`-latest$|^(gpt-|o\d).*-pro$|computer-use`)

// sources holds the data from which the table is generated.
type sources struct {
	catalog map[string]struct{ Models map[string]catalogModel }
	history []historyProvider
	// overrides are keyed by PROVIDER/MODEL. The fields that are set replace the catalog's fields.
	overrides map[string]meter.Listing
}

// table merges the sources as of a day.
func (s sources) table(today string) (meter.Table, error) {
	models := map[string]meter.Listing{}
	for provider, vendor := range vendors {
		if len(s.catalog[vendor].Models) == 0 {
			return meter.Table{}, fmt.Errorf("models.dev has no models of %s", vendor)
		}
		for id, m := range s.catalog[vendor].Models {
			if !m.usable() || excluded.MatchString(id) {
				continue
			}
			listing, err := m.listing()
			if err != nil {
				return meter.Table{}, fmt.Errorf("%s: %w", id, err)
			}
			models[provider+"/"+id] = listing
		}
	}
	for name, o := range s.overrides {
		l := models[name]
		l.Price = higher(l.Price, o.Price)
		l.Context, l.MaxOutput = cmp.Or(o.Context, l.Context), cmp.Or(o.MaxOutput, l.MaxOutput)
		l.Source = addSource(l.Source, o.Source)
		if o.Efforts != nil {
			l.Efforts = o.Efforts
		}
		models[name] = l
	}
	for name, l := range models {
		provider, id, _ := strings.Cut(name, "/")
		// Adaptive thinking came with Claude 4.6, as did the effort "max".
		l.AdaptiveThinking = provider == "anthropic" && slices.Contains(l.Efforts, "max")
		if err := s.applyHistory(&l, vendors[provider], id, today); err != nil {
			return meter.Table{}, fmt.Errorf("%s: %w", name, err)
		}
		if err := checkComplete(l); err != nil {
			return meter.Table{}, fmt.Errorf("%s: %w", name, err)
		}
		models[name] = l
	}
	return meter.Table{Checked: today, Models: models}, nil
}

// applyHistory raises a listing's price to the price in genai-prices, and adds any increase that has been announced.
func (s sources) applyHistory(l *meter.Listing, vendor, id, today string) error {
	for _, provider := range s.history {
		for _, m := range provider.Models {
			if provider.ID != vendor || m.ID != id {
				continue
			}
			periods, err := parsePeriods(m.Prices)
			if err != nil {
				return err
			}
			applyPeriods(l, periods, today)
			l.Source = addSource(l.Source, "genai-prices")
		}
	}
	return nil
}

func applyPeriods(l *meter.Listing, periods []period, today string) {
	var current, later meter.Price
	for _, p := range periods {
		if p.Constraint == nil || p.Constraint.StartDate <= today {
			current = p.price()
			continue
		}
		// A listing has room for only one change, so the highest announced price applies from the first announced day.
		later = higher(later, p.price())
		l.LaterFrom = cmp.Or(l.LaterFrom, p.Constraint.StartDate)
	}
	l.Price = higher(l.Price, current)
	if l.LaterFrom != "" {
		l.Later = new(higher(l.Price, later))
	}
}

func checkComplete(l meter.Listing) error {
	switch {
	case l.Price.Input == 0 || l.Price.Output == 0:
		return errors.New("no source has its price: add the price to overrides.json")
	case l.Context == 0 || l.MaxOutput == 0:
		return errors.New("no source has its limits: add them to overrides.json")
	default:
		return nil
	}
}

func addSource(sources, another string) string { return strings.TrimPrefix(sources+", "+another, ", ") }

// higher returns a price that is at least a and at least b for every call.
func higher(a, b meter.Price) meter.Price {
	price := meter.Price{Rates: higherRates(a.Rates, b.Rates)}
	long := price.Rates
	for _, p := range []meter.Price{a, b} {
		if p.Long != nil {
			long = higherRates(long, *p.Long)
			price.Long, price.LongAbove = &long, min(p.LongAbove, cmp.Or(price.LongAbove, p.LongAbove))
		}
	}
	return price
}

func higherRates(a, b meter.Rates) meter.Rates {
	return meter.Rates{
		Input:      max(a.Input, b.Input),
		Output:     max(a.Output, b.Output),
		CacheRead:  max(a.CacheRead, b.CacheRead),
		CacheWrite: max(a.CacheWrite, b.CacheWrite),
	}
}

// encode writes each model on one line, so that a diff shows which model changed.
func encode(table meter.Table) ([]byte, error) {
	var lines [][]byte
	for _, name := range slices.Sorted(maps.Keys(table.Models)) {
		listing, err := json.Marshal(table.Models[name])
		if err != nil {
			return nil, err
		}
		lines = append(lines, fmt.Appendf(nil, "    %q: %s", name, listing))
	}
	const layout = "{\n  \"checked\": %q,\n  \"models\": {\n%s\n  }\n}\n"
	return fmt.Appendf(nil, layout, table.Checked, bytes.Join(lines, []byte(",\n"))), nil
}
