package readiness

import (
	"strconv"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/text"
)

func savePullRequest(tb testing.TB, l *ledger.Ledger, number int, status run.ProposalStatus, at time.Time) {
	tb.Helper()
	testenv.Must(tb, l.ProposalStore().Save(tb.Context(), run.Proposal{
		Repo:    "r",
		Loop:    "l",
		Branch:  strconv.Itoa(number),
		Number:  number,
		Status:  status,
		Created: at,
		Decided: at,
	}))
}

// updateRecord reads a loop's record and stores it, as the start of a run does.
func updateRecord(tb testing.TB, l *ledger.Ledger, spec run.Spec) Record {
	tb.Helper()
	r, err := ReadRecord(tb.Context(), l, spec)
	testenv.Must(tb, err)
	testenv.Must(tb, r.Store(tb.Context(), l, spec))
	return r
}

func TestRecordCountsConsecutiveMerges(t *testing.T) {
	l := testenv.Ledger(t, time.Now)
	spec := run.Spec{Repo: "r", Loop: "l", Prompt: "a", Model: "m"}
	number := 0
	decide := func(statuses ...run.ProposalStatus) {
		for _, status := range statuses {
			number++
			savePullRequest(t, l, number, status, time.Now())
		}
	}
	expect := func(step string, spec run.Spec, want int) {
		t.Helper()
		if got := updateRecord(t, l, spec).Merged; got != want {
			t.Errorf("%s: got %d, want %d", step, got, want)
		}
	}

	expect("a new loop", spec, 0)
	const merged = run.ProposalMerged
	for _, status := range []run.ProposalStatus{run.ProposalEdited, run.ProposalClosed, run.ProposalReverted} {
		decide(merged, status, merged, run.ProposalWithdrawn, run.ProposalOpen, merged)
		expect(string(status), spec, 2)
	}
	testenv.Must(t, ResetRecord(t.Context(), l, spec, "a violation"))
	expect("a violation", spec, 0)
	for _, change := range []func(*run.Spec){
		func(s *run.Spec) { s.Prompt = "b" },
		func(s *run.Spec) { s.Model = "n" },
		func(s *run.Spec) { s.Gates = []run.Gate{{Run: "x"}} },
	} {
		decide(merged)
		expect("before a change", spec, 1)
		changed := spec
		change(&changed)
		expect("changed", changed, 0)
		expect("changed back", spec, 0)
	}
}

func TestRecordIgnoresDatesInTheFuture(t *testing.T) {
	l := testenv.Ledger(t, time.Now)
	spec := run.Spec{Repo: "r", Loop: "l"}
	nextYear := time.Now().AddDate(1, 0, 0)
	savePullRequest(t, l, 1, run.ProposalMerged, nextYear)
	r := updateRecord(t, l, spec)
	if r.Merged != 0 {
		t.Error("a pull request from the future counts after a reset")
	}

	r.Since = nextYear.AddDate(0, 0, 1)
	testenv.Must(t, r.Store(t.Context(), l, spec))
	updateRecord(t, l, spec)
	savePullRequest(t, l, 2, run.ProposalMerged, time.Now())
	if got := updateRecord(t, l, spec).Merged; got != 1 {
		t.Errorf("after a reset that is dated in the future, %d pull requests count, want 1", got)
	}
}

// A change to the terms would reset the record of every loop.
func TestRecordTermsAreStable(t *testing.T) {
	spec := run.Spec{Pattern: "todos", Prompt: "p", Setup: run.Setup{Run: "s"}, Gates: []run.Gate{{Run: "g"}}}
	if got, want := recordTerms(spec), text.Digest("todos", "p", text.Digest("", "", "g")); got != want {
		t.Errorf("the terms are %s, want %s", got, want)
	}
}

func TestAMergeCountsOnlyForTheModelThatMadeIt(t *testing.T) {
	l := testenv.Ledger(t, time.Now)
	expensive := run.Worker{Model: "a/expensive", Agent: run.Agent{Name: run.BuiltInAgent}}
	spec := run.Spec{Repo: "r", Loop: "l", Model: "a/cheap", Escalate: []run.Worker{expensive}}
	updateRecord(t, l, spec)
	for number := 1; number <= mergesForL3; number++ {
		kept := spec.Keeping(expensive)
		if missing := updateRecord(t, l, kept).MissingFor(kept.OtherWorker()); missing == "" {
			t.Fatalf("the expensive model may merge its change number %d", number)
		}
		testenv.Must(t, l.ProposalStore().Save(t.Context(), run.Proposal{
			Repo: "r", Loop: "l", Branch: strconv.Itoa(number), Number: number, Worker: kept.OtherWorker(),
			Status: run.ProposalMerged, Created: time.Now(), Decided: time.Now(),
		}))
	}
	if r := updateRecord(t, l, spec); r.Merged != 0 || r.MissingFor("a/expensive") != "" {
		t.Errorf("the record is %+v", r)
	}
	savePullRequest(t, l, mergesForL3+1, run.ProposalClosed, time.Now())
	if r := updateRecord(t, l, spec); r.MissingFor("a/expensive") == "" {
		t.Errorf("after a closed pull request, the record is %+v", r)
	}
}
