package proof

import (
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestVerdict(t *testing.T) {
	assertion, missingName := []run.ProofFailure{{Name: "a"}}, []run.ProofFailure{{Name: "a", MissingName: true}}
	for _, c := range []struct {
		failures                  []run.ProofFailure
		noticed, seeded, notTried int
		want                      run.ProofVerdict
	}{
		{assertion, 1, 9, 0, run.Proven},
		{assertion, 0, 0, 0, run.Proven},
		{assertion, 0, 2, 0, run.Unproven},
		{assertion, 0, 0, 1, run.Unproven},
		{missingName, 3, 4, 0, run.Proven},
		{missingName, 2, 3, 0, run.Unproven},
		{missingName, 0, 0, 0, run.Unproven},
		{nil, 3, 4, 0, run.Covered},
		{nil, 5, 7, 0, run.Unproven},
		{nil, 0, 0, 0, run.Unproven},
		{nil, 2, 2, 1, run.Unproven},
		{nil, 5, 5, 100, run.Unproven},
		{nil, 6, 6, 100, run.Covered},
	} {
		faults := run.ProofFaults{Noticed: c.noticed, Seeded: c.seeded, NotTried: c.notTried}
		if got := (evidence{isRepeated: true, failures: c.failures, faults: faults}).proof(); got.Verdict != c.want {
			t.Errorf("%+v: got %s", c, got.Headline())
		}
	}
}

func TestAFailureThatWasSeenOnlyOnceProvesNothing(t *testing.T) {
	e := evidence{failures: []run.ProofFailure{{Name: "a"}}, faults: run.ProofFaults{Seeded: 1, Noticed: 1}}
	if got := e.proof(); got.Verdict != run.Unproven {
		t.Errorf("got %s", got.Headline())
	}
}

func TestOwnName(t *testing.T) {
	for test, want := range map[string]string{
		"example.com/shop/cart.TestTotal":                 "TestTotal",
		"tests/test_cart.py::TestCart::test_total[1.5-x]": "test_total",
		"src/cart.test.js > cart > adds 1.5 (twice)":      "adds 1.5 (twice)",
		"shop (src/lib.rs) total":                         "total",
		"shop (src/lib.rs) cart::tests::total":            "total",
		"core: shop.CartTest.total(java.lang.String)":     "total",
	} {
		if got := ownName(test); got != want {
			t.Errorf("%s: got %q, want %q", test, got, want)
		}
	}
}

func TestTextFromTheRepositoryStaysText(t *testing.T) {
	const hostile = "\x1b[2J` <img src=x> [a](b)\n# Title"
	p := evidence{
		failures: []run.ProofFailure{{Name: hostile, Message: hostile}},
		faults:   run.ProofFaults{Seeded: 1, Survivors: []run.Survivor{{Path: hostile, Line: 1, Change: hostile}}},
	}.proof()
	for _, report := range []string{Markdown(p), Text(p)} {
		if strings.Contains(report, "\x1b") || strings.Contains(report, "\n# Title") {
			t.Errorf("got %q", report)
		}
	}
	if got := strings.Count(Markdown(p), "``"); got != 8 {
		t.Errorf("not all four texts are code:\n%s", Markdown(p))
	}
}
