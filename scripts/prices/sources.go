package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"pawl/internal/meter"
	"pawl/internal/run"
)

// dollars is a price per million tokens. The sources have fractions that [run.Money] cannot hold exactly.
type dollars float64

func (d dollars) money() run.Money { return run.Money(math.Round(float64(d) * float64(run.Dollar))) }

// rates returns a model's rates. The sources omit a cache price that equals the input price.
func rates(input, output, cacheRead, cacheWrite dollars) meter.Rates {
	return meter.Rates{
		Input:      input.money(),
		Output:     output.money(),
		CacheRead:  cmp.Or(cacheRead, input).money(),
		CacheWrite: cmp.Or(cacheWrite, input).money(),
	}
}

// catalogModel is a model in models.dev.
type catalogModel struct {
	ToolCall   bool `json:"tool_call"`
	Status     string
	Modalities struct{ Output []string }
	Limit      struct{ Context, Input, Output int64 }
	Reasoning  []struct {
		Type string
		// Values are strings where the type is "effort".
		Values json.RawMessage
	} `json:"reasoning_options"`
	Cost struct {
		catalogRates
		Tiers []struct {
			catalogRates
			Tier struct{ Size int64 }
		}
	}
}

type catalogRates struct {
	Input, Output dollars
	CacheRead     dollars `json:"cache_read"`
	CacheWrite    dollars `json:"cache_write"`
}

func (r catalogRates) rates() meter.Rates { return rates(r.Input, r.Output, r.CacheRead, r.CacheWrite) }

// usable reports whether the model is on sale, calls tools and writes only text.
func (m catalogModel) usable() bool {
	return m.ToolCall && m.Status != "deprecated" && m.Cost.Output > 0 &&
		slices.Equal(m.Modalities.Output, []string{"text"})
}

func (m catalogModel) listing() (meter.Listing, error) {
	l := meter.Listing{
		Price:     meter.Price{Rates: m.Cost.rates()},
		Context:   cmp.Or(m.Limit.Input, m.Limit.Context),
		MaxOutput: m.Limit.Output,
		Source:    "models.dev",
	}
	for _, tier := range m.Cost.Tiers {
		l.Price = higher(l.Price, meter.Price{Rates: l.Price.Rates, Long: new(tier.rates()), LongAbove: tier.Tier.Size})
	}
	for _, option := range m.Reasoning {
		if option.Type != "effort" {
			continue
		}
		if err := json.Unmarshal(option.Values, &l.Efforts); err != nil {
			return l, fmt.Errorf("decoding the effort values: %w", err)
		}
	}
	return l, nil
}

// historyProvider is a provider in genai-prices. Its models' prices are decoded only when they are needed.
type historyProvider struct {
	ID     string
	Models []struct {
		ID     string
		Prices json.RawMessage
	}
}

// period is a price and the day from which it applies. The first period has no day.
type period struct {
	Constraint *struct {
		StartDate string `json:"start_date"`
	}
	Prices struct {
		Input      tiered `json:"input_mtok"`
		Output     tiered `json:"output_mtok"`
		CacheRead  tiered `json:"cache_read_mtok"`
		CacheWrite tiered `json:"cache_write_mtok"`
	}
}

// parsePeriods decodes a model's prices, which are either one price or a list of periods in order.
func parsePeriods(prices json.RawMessage) (periods []period, err error) {
	if !bytes.HasPrefix(prices, []byte("[")) {
		periods = make([]period, 1)
		return periods, json.Unmarshal(prices, &periods[0].Prices)
	}
	if err := json.Unmarshal(prices, &periods); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(periods, func(p period) bool { return p.Constraint != nil && p.Constraint.StartDate == "" }) {
		return nil, fmt.Errorf("a price depends on something other than a start date: %s", prices)
	}
	return periods, nil
}

func (p period) price() meter.Price {
	in, out, read, write := p.Prices.Input, p.Prices.Output, p.Prices.CacheRead, p.Prices.CacheWrite
	price := meter.Price{Rates: rates(in.Base, out.Base, read.Base, write.Base)}
	for _, tier := range slices.Concat(in.Tiers, out.Tiers, read.Tiers, write.Tiers) {
		long := rates(in.highest(), out.highest(), read.highest(), write.highest())
		price = higher(price, meter.Price{Rates: price.Rates, Long: &long, LongAbove: tier.Start})
	}
	return price
}

// tiered is a price that may rise with the length of the prompt.
type tiered struct {
	Base  dollars
	Tiers []struct {
		Start int64
		Price dollars
	}
}

// UnmarshalJSON also accepts a plain number.
func (t *tiered) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, &t.Base)
	}
	type fields tiered
	return json.Unmarshal(data, (*fields)(t))
}

func (t tiered) highest() dollars {
	highest := t.Base
	for _, tier := range t.Tiers {
		highest = max(highest, tier.Price)
	}
	return highest
}
