package stats_test

import (
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/stats"
)

func TestMergingCountsOpenChangesAndTimesPullRequests(t *testing.T) {
	opened := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	after := func(status run.ProposalStatus, hours time.Duration) run.Proposal {
		return run.Proposal{Status: status, Created: opened, MergedAt: opened.Add(hours * time.Hour)}
	}
	m := stats.ScoreMerging([]run.Proposal{
		after(run.ProposalMerged, 50),
		after(run.ProposalEdited, 2),
		after(run.ProposalReverted, 4),
		after(run.ProposalMerged, -1),
		{Status: run.ProposalMerged, Clone: "/shop", Created: opened, Decided: opened.AddDate(1, 0, 0)},
		{Status: run.ProposalOpen},
		{Status: run.ProposalClosed},
		{Status: run.ProposalWithdrawn},
	})
	if m.Share.Hits != 5 || m.Share.N != 8 || m.Open != 1 || m.Timed != 4 {
		t.Errorf("got %+v", m)
	}
	if *m.MedianSeconds != 3*3600 || *m.P90Seconds != 50*3600 {
		t.Errorf("the median is %d s, and the 90th percentile %d s", *m.MedianSeconds, *m.P90Seconds)
	}
	if none := stats.ScoreMerging(nil); none.MedianSeconds != nil || none.P90Seconds != nil {
		t.Errorf("without changes, got %+v", none)
	}
}
