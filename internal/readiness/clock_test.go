package readiness

import (
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestAnAuditDatedInTheFutureIsNotFresh(t *testing.T) {
	audit := Audit{Commit: "c", At: time.Now()}
	need := Need{Level: run.L3}
	fresh := need.Met(&audit, "c")
	if audit.At = audit.At.AddDate(1, 0, 0); !fresh || need.Met(&audit, "c") {
		t.Errorf("today's audit is fresh: %t; next year's: %t", fresh, need.Met(&audit, "c"))
	}
}

func TestARecordIgnoresDatesInTheFuture(t *testing.T) {
	ctx, l, spec := t.Context(), testenv.Ledger(t, time.Now), run.Spec{Repo: "r", Loop: "l"}
	merge := func(branch string, at time.Time) Record {
		p := run.Proposal{Repo: "r", Loop: "l", Branch: branch, Number: 1, Status: run.ProposalMerged, Created: at, Decided: at}
		testenv.Must(t, l.SaveProposal(ctx, p))
		r, err := ReadRecord(ctx, l, spec)
		testenv.Must(t, err)
		testenv.Must(t, r.Keep(ctx, l, spec))
		return r
	}
	nextYear := time.Now().AddDate(1, 0, 0)
	r := merge("a", nextYear)
	if r.Merged != 0 {
		t.Error("a pull request from the future counts after a reset")
	}
	r.Since = nextYear.AddDate(0, 0, 1)
	testenv.Must(t, r.Keep(ctx, l, spec))
	merge("a", nextYear)
	if r := merge("b", time.Now()); r.Merged != 1 {
		t.Errorf("after a reset that is dated in the future, %d pull requests count, want 1", r.Merged)
	}
}
