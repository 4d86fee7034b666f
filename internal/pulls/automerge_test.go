package pulls

import (
	"testing"

	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestAChangeWhoseJudgeWasOverruledIsNotMerged(t *testing.T) {
	rec, err := journal.Open(t.Context(), nil, journal.Options{
		Spec:    run.Spec{Level: run.L3, DryRun: true},
		Initial: []run.EventData{run.Judged{}, run.Intervened{Action: run.OverruleJudge}},
	})
	testenv.Must(t, err)
	if allowed, err := (AutoMerger{Journal: rec}).Allows(t.Context(), run.WorkItem{}, ""); allowed || err != nil {
		t.Errorf("got %t, %v", allowed, err)
	}
}
