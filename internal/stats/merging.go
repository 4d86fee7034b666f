package stats

import (
	"slices"
	"time"

	"pawl/internal/run"
)

// Merging says how many delivered changes were merged, and how soon. Its JSON names are public and must not change.
type Merging struct {
	// Share is the share of all delivered changes that were merged, even if they were reverted later. Unlike
	// [Scorecard.Acceptance], it counts those that are still open, so it falls when changes are neglected.
	Share Rate `json:"share"`
	Open  int  `json:"open"`
	// Timed is the number of merged pull requests that the times are taken from. Git does not record when a local
	// branch was merged.
	Timed int `json:"timed"`
	// MedianSeconds is the median time from opening a pull request to its merge. It is nil if Timed is zero.
	MedianSeconds *int64 `json:"median_seconds"`
	// P90Seconds is the time within which nine in ten were merged. It is nil if Timed is zero.
	P90Seconds *int64 `json:"p90_seconds"`
}

// ScoreMerging summarizes delivered changes.
func ScoreMerging(proposals []run.Proposal) Merging {
	var m Merging
	var merged int
	var waits []time.Duration
	for _, p := range proposals {
		if p.Status == run.ProposalOpen {
			m.Open++
		}
		if !p.Status.IsMerged() && p.Status != run.ProposalReverted {
			continue
		}
		merged++
		if !p.MergedAt.IsZero() {
			// The two times may come from different clocks.
			waits = append(waits, max(0, p.MergedAt.Sub(p.Created)))
		}
	}
	m.Share, m.Timed = NewRate(merged, len(proposals)), len(waits)
	if n := len(waits); n > 0 {
		slices.Sort(waits)
		m.MedianSeconds = new(int64((waits[(n-1)/2] + waits[n/2]).Seconds() / 2))
		m.P90Seconds = new(int64(waits[(9*n+9)/10-1].Seconds()))
	}
	return m
}
