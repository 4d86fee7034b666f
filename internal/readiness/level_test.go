package readiness

import (
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/testenv"
)

// auditForL3 returns an audit that is just good enough for L3.
func auditForL3() Audit {
	detection := Detection{Rate: stats.NewRate(18, 20)}
	return Audit{Score: 80, Green: true, Enforced: true, At: time.Now(), Detection: detection}
}

func specForL3() run.Spec {
	return run.Spec{Repo: "r", Loop: "l", DeclaredLevel: run.L3, OpensPullRequest: true, Paths: []string{"a"}}
}

func TestEveryRequirementOfL3IsEnforced(t *testing.T) {
	type loop struct {
		spec                  run.Spec
		record                Record
		ofRepository, ofPaths Audit
	}
	// Each key is part of the expected explanation.
	for why, change := range map[string]func(*loop){
		"":               func(*loop) {},
		"a forge":        func(l *loop) { l.spec.OpensPullRequest = false },
		"`paths`":        func(l *loop) { l.spec.Paths = nil },
		"network closed": func(l *loop) { l.spec.OpenNetwork = true },
		"its own model":  func(l *loop) { l.spec.ModelOverridden = true },
		"edit_tests":     func(l *loop) { l.spec.EditTests = true },
		"but it has 9":   func(l *loop) { l.record.Merged = 9 },
		"a score of 80":  func(l *loop) { l.ofRepository.Score = 79 },
		"enforces":       func(l *loop) { l.ofRepository.Enforced = false },
		"an audit":       func(l *loop) { l.ofRepository.At = time.Now().AddDate(0, 0, -31) },
		"89% (89 of 100": func(l *loop) { l.ofPaths.Detection.Rate = stats.NewRate(89, 100) },
		"100% (5 of 5":   func(l *loop) { l.ofPaths.Detection.Rate = stats.NewRate(5, 5) },
		"hold no source": func(l *loop) { l.ofPaths.Detection = Detection{Exhaustive: true} },
	} {
		l := loop{spec: specForL3(), record: Record{Merged: 10}, ofRepository: auditForL3(), ofPaths: auditForL3()}
		l.ofRepository.Detection.Rate = stats.NewRate(10, 20)
		change(&l)
		got, err := DecideLevel(l.spec, l.record, func(n Requirement) (*Audit, error) {
			audit := &l.ofRepository
			if n.Paths != nil {
				audit = &l.ofPaths
			}
			if !n.isCurrent(audit, "") {
				return nil, nil
			}
			return audit, nil
		})
		want := run.L2
		if why == "" {
			want = run.L3
		}
		if err != nil || got.Level != want || !strings.Contains(got.Why, why) {
			t.Errorf("%q: got %+v, %v; want %s", why, got, err, want)
		}
	}
}

func TestWhatL3NeedsOfTheAuditIsListedWithWhatItNeedsOfTheLoop(t *testing.T) {
	audit := auditForL3()
	audit.Score = 79
	got, err := MissingForL3(specForL3(), Record{Merged: 9}, func(Requirement) (*Audit, error) { return &audit, nil })
	if err != nil || len(got) != 2 || !strings.Contains(got[0], "has 9") || !strings.Contains(got[1], "a score of 80") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnAuditDatedInTheFutureIsNotCurrent(t *testing.T) {
	required := Requirement{Level: run.L3}
	if !required.isCurrent(&Audit{Commit: "c", At: time.Now()}, "c") {
		t.Error("today's audit is not current")
	}
	if required.isCurrent(&Audit{Commit: "c", At: time.Now().AddDate(1, 0, 0)}, "c") {
		t.Error("next year's audit is current")
	}
}

// BenchmarkDecideLevel measures what admission does for a loop at L3, with stored audits and 100 pull requests.
func BenchmarkDecideLevel(b *testing.B) {
	ctx := b.Context()
	l := testenv.Ledger(b, time.Now)
	repo := testenv.Repo(b, nil)
	spec := specForL3()
	testenv.Must(b, ResetRecord(ctx, l, spec, "it began"))
	for n := range 100 {
		savePullRequest(b, l, n+1, run.ProposalMerged, time.Now())
	}
	testenv.Must(b, Subject{Repo: "r"}.Store(ctx, l, auditForL3()))
	testenv.Must(b, Subject{Repo: "r", Paths: spec.Paths}.Store(ctx, l, auditForL3()))
	var inGit time.Duration
	for b.Loop() {
		effective, err := DecideLevel(spec, updateRecord(b, l, spec), func(n Requirement) (*Audit, error) {
			// The audit is of an earlier commit, so git is asked whether that is an ancestor.
			began := time.Now()
			testenv.Sh(b, repo, "git merge-base --is-ancestor HEAD HEAD")
			inGit += time.Since(began)
			return n.Stored(ctx, l)
		})
		if err != nil || effective.Level != run.L3 {
			b.Fatal(effective, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(inGit), "of-git")
}
