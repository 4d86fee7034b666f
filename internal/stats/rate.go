// Package stats turns counts of runs into rates with confidence intervals, scorecards and forecasts.
package stats

import (
	"fmt"
	"math"
)

// Rate is the share of N trials that were hits, with its 95% confidence interval.
type Rate struct {
	Hits  int     `json:"hits"`
	N     int     `json:"n"`
	Value float64 `json:"rate"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// NewRate returns the rate of hits in n trials. It uses the Wilson score interval, which stays accurate for few
// trials and for rates near 0 or 1. With no trials, the interval is 0 to 1.
func NewRate(hits, n int) Rate {
	if n == 0 {
		return Rate{High: 1}
	}
	const z = 1.959964
	trials := float64(n)
	p := float64(hits) / trials
	center := p + z*z/(2*trials)
	margin := z * math.Sqrt(p*(1-p)/trials+z*z/(4*trials*trials))
	scale := 1 + z*z/trials
	return Rate{Hits: hits, N: n, Value: p, Low: max(0, (center-margin)/scale), High: min(1, (center+margin)/scale)}
}

// String rounds the rate down, so that a rate just below a threshold does not appear to reach it.
func (r Rate) String() string {
	if r.N == 0 {
		return "no data"
	}
	return fmt.Sprintf("%d%% (%d of %d; 95%% interval %.0f–%.0f%%)", 100*r.Hits/r.N, r.Hits, r.N, 100*r.Low, 100*r.High)
}
