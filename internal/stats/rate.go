// Package stats turns counts into rates that say how far they can be trusted.
package stats

import (
	"fmt"
	"math"
)

// Rate is a share of N trials, with its 95% interval. With no trial, that is all of 0 to 1.
type Rate struct {
	Hits  int     `json:"hits"`
	N     int     `json:"n"`
	Value float64 `json:"rate"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// NewRate uses Wilson's interval, which holds for few trials and for rates near the ends.
func NewRate(hits, n int) Rate {
	if n == 0 {
		return Rate{High: 1}
	}
	const z = 1.959964
	p, trials := float64(hits)/float64(n), float64(n)
	middle, scale := p+z*z/(2*trials), 1+z*z/trials
	reach := z * math.Sqrt(p*(1-p)/trials+z*z/(4*trials*trials))
	return Rate{Hits: hits, N: n, Value: p, Low: max(0, (middle-reach)/scale), High: min(1, (middle+reach)/scale)}
}

func (r Rate) String() string {
	if r.N == 0 {
		return "no data"
	}
	// Rounding down keeps a rate that misses a mark from reading as that mark.
	return fmt.Sprintf("%d%% (%d of %d; 95%% interval %.0f–%.0f%%)", 100*r.Hits/r.N, r.Hits, r.N, 100*r.Low, 100*r.High)
}
