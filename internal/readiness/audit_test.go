package readiness

import (
	"testing"

	"pawl/internal/stats"
)

func TestFewFaultsEarnLittle(t *testing.T) {
	for _, c := range []struct {
		noticed, tried int
		exhaustive     bool
		points         int
		allowsL2       bool
	}{
		{1, 1, true, 20, true},
		{1, 1, false, 8, false},
		{9, 9, false, 28, false},
		{1, 3, true, 13, true},
		{1, 4, true, 10, false},
		{4, 12, false, 5, true},
		{4, 20, false, 8, false},
		{10, 10, true, 40, true},
	} {
		d := Detection{Rate: stats.NewRate(c.noticed, c.tried), Exhaustive: c.exhaustive}
		points := scoreDetection([]*gateRuns{{passes: 3}}, d).Points
		missing := Audit{Green: true, Score: 100, Detection: d}.missingForL2()
		if points != c.points || (missing == nil) != c.allowsL2 {
			t.Errorf("%+v: got %d points, and L2 needs %q", c, points, missing)
		}
	}
}
