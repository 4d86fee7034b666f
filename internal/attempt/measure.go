package attempt

import (
	"context"

	"pawl/internal/checkout"
	"pawl/internal/probe"
	"pawl/internal/verify"
)

// measurer implements [measures] with the run's own gates. It calls no model.
type measurer struct {
	checkouts *checkout.Provider
	all       []*candidate
}

func (m *measurer) failedOthers(ctx context.Context, c *candidate) (failed int, err error) {
	verifier, err := m.checkouts.Verifier(ctx)
	if err != nil {
		return 0, err
	}
	for _, other := range m.all {
		// The tests of a change that awaits a review may contradict the original ones.
		if other == c || len(other.changedTests) == 0 || !other.passedGates() || other.standing() == standingAwaitsReview {
			continue
		}
		fails, err := failsTestsOf(ctx, verifier, c, other)
		if err != nil {
			return 0, err
		}
		if fails {
			failed++
		}
	}
	return failed, nil
}

// failsTestsOf reports whether a change fails an assertion in the tests of another. A test that does not load says
// nothing, because it may use a name that the other attempt has chosen.
func failsTestsOf(ctx context.Context, verifier verify.Verifier, c, other *candidate) (bool, error) {
	variant, err := verifier.WithTestsOf(ctx, c.commit, other.commit)
	if err != nil || variant == c.commit {
		return false, err
	}
	references, err := verifier.Reference(ctx, other.commit)
	if err != nil {
		return false, err
	}
	prober := probe.New(verifier, other.commit)
	for i, reference := range references {
		if !reference.Green {
			continue
		}
		result, err := prober.Run(ctx, variant, probe.NewGate(verifier.Gates[i], reference))
		if err != nil || result.Outcome == probe.Failed {
			return true, err
		}
	}
	return false, nil
}

func (m *measurer) changedLines(ctx context.Context, c *candidate) (int, error) {
	verifier, err := m.checkouts.Verifier(ctx)
	if err != nil {
		return 0, err
	}
	lines, _, err := verifier.Store.Compare(verifier.Base, c.commit).Size(ctx)
	return lines, err
}
