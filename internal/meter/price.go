package meter

import (
	"math/big"

	"pawl/internal/run"
)

// Rates are the cost of a million tokens of each class.
type Rates struct {
	Input      run.Money `json:"input"`
	Output     run.Money `json:"output"`
	CacheRead  run.Money `json:"cache_read"`
	CacheWrite run.Money `json:"cache_write"`
}

// Price is what a model costs.
type Price struct {
	Rates
	// Long, if set, holds the rates for an entire call whose prompt has more than LongAbove tokens.
	Long      *Rates `json:"long,omitempty"`
	LongAbove int64  `json:"long_above,omitempty"`
}

// Free reports whether no call can cost anything.
func (p Price) Free() bool { return p == Price{} }

// WithMarkup returns the price with every rate raised by a percentage, rounded up.
func (p Price) WithMarkup(percent int) Price {
	raise := func(r Rates) Rates {
		up := func(rate run.Money) run.Money { return (rate*run.Money(100+percent) + 99) / 100 }
		return Rates{Input: up(r.Input), Output: up(r.Output), CacheRead: up(r.CacheRead), CacheWrite: up(r.CacheWrite)}
	}
	p.Rates = raise(p.Rates)
	if p.Long != nil {
		p.Long = new(raise(*p.Long))
	}
	return p
}

// usage is what a call is billed for.
type usage struct {
	run.Tokens
	// hourWrite is the part of CacheWrite that is kept for an hour, at twice the input rate.
	hourWrite int64
	// regional means that the call used regional inference, which costs a tenth more.
	regional bool
}

// rates returns the rates for a prompt of the given number of tokens.
func (p Price) rates(prompt int64) Rates {
	if p.Long != nil && prompt > p.LongAbove {
		return *p.Long
	}
	return p.Rates
}

func (p Price) cost(u usage) run.Money {
	r := p.rates(u.Prompt())
	return total(u.regional,
		term{u.Input, r.Input},
		term{u.Output, r.Output},
		term{u.CacheRead, r.CacheRead},
		term{u.CacheWrite - u.hourWrite, r.CacheWrite},
		term{u.hourWrite, max(2*r.Input, r.CacheWrite)})
}

// worstCase returns the most that a call within these bounds can cost. All input counts at the highest rate, because
// a cache can expire at any moment.
func (p Price) worstCase(input, output int64, regional, hourCache bool) run.Money {
	r := p.rates(input)
	if hourCache {
		r.CacheWrite = max(2*r.Input, r.CacheWrite)
	}
	return total(regional, term{input, max(r.Input, r.CacheRead, r.CacheWrite)}, term{output, r.Output})
}

// MaxCost returns the most that a call of the given size can cost, without regional inference or the one-hour cache.
func (p Price) MaxCost(input, output int64) run.Money {
	return p.worstCase(input, output, false, false)
}

// term is a number of tokens and their rate.
type term struct {
	tokens     int64
	perMillion run.Money
}

// total sums the terms and rounds up. A sum that is too large for [run.Money] is clamped to a value above every cap.
func total(regional bool, terms ...term) run.Money {
	sum := new(big.Int)
	for _, t := range terms {
		sum.Add(sum, new(big.Int).Mul(big.NewInt(t.tokens), big.NewInt(int64(t.perMillion))))
	}
	tenths := int64(10)
	if regional {
		tenths = 11
	}
	const (
		divisor = 10 * 1_000_000
		ceiling = 2 * run.MaxMoney
	)
	sum.Mul(sum, big.NewInt(tenths)).Add(sum, big.NewInt(divisor-1)).Div(sum, big.NewInt(divisor))
	if !sum.IsInt64() {
		return ceiling
	}
	return min(run.Money(sum.Int64()), ceiling)
}
