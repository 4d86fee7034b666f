package readiness

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pawl/internal/text"
)

// The measured checks.
var (
	gatesCheck     = Check{Name: "gates", Measured: true, Max: 12}
	stableCheck    = Check{Name: "stable", Measured: true, Max: 8}
	speedCheck     = Check{Name: "speed", Measured: true, Max: 5}
	detectionCheck = Check{Name: "detection", Measured: true, Max: 40}
	sandboxCheck   = Check{Name: "sandbox", Measured: true, Max: 5}
)

// score brings the audit up to date with what has been measured.
func (m *measurement) score() {
	a := &m.audit
	a.Green, a.Detection = m.green(), m.detection()
	a.Checks = slices.Concat(m.gateChecks(), []Check{m.detectionCheck()}, m.fixed)
	a.conclude()
}

func (m *measurement) gateChecks() []Check {
	var (
		names, red, flaky []string
		took              time.Duration
		runs, tight       = math.MaxInt, false
	)
	for _, g := range m.gates {
		names, took, runs, tight = append(names, g.Name), took+g.shortest, min(runs, g.passes+g.failures), tight || g.longest > g.Timeout/2
		if g.flaky() {
			flaky = append(flaky, fmt.Sprintf("%s is flaky: it passed %d of %d runs", g.Name, g.passes, g.passes+g.failures))
		} else if g.failures > 0 {
			red = append(red, g.Name+" fails:\n"+text.Clip(g.output, 600))
		}
	}
	if !m.audit.Green {
		why, fix := cmp.Or(m.broken, strings.Join(red, "\n")), "declare `setup` and `gates` in .pawl/config.yaml that pass on a clean checkout, without the network"
		if why == "" {
			why, fix = "setup and the gates did not finish in "+text.Duration(m.Time), "give the audit more --time"
		}
		const first = "see the gates above"
		return []Check{gatesCheck.award(0, why, fix), stableCheck.award(0, "not measured", first), speedCheck.award(0, "not measured", first)}
	}
	checks := []Check{
		gatesCheck.award(1, "these pass in the sandbox, on a clean checkout: "+text.List(names), ""),
		stableCheck.award(share(flaky == nil && runs > 1), cmp.Or(text.List(flaky), text.Count(runs, "run")+" agreed"), "mend the tests that fail only at times, or give the audit --time to repeat them"),
		speedCheck.award(share(took <= slow && !tight), "they take "+took.Round(10*time.Millisecond).String(), "keep them under "+text.Duration(slow)+" together, and each under half its timeout"),
	}
	// `true` passes, agrees with itself and is quick.
	for i, c := range checks {
		if m.audit.Detection.Hits == 0 {
			checks[i] = c.award(0, c.Evidence, cmp.Or(c.Fix, "this counts once a gate notices a fault"))
		}
	}
	return checks
}

func (m *measurement) detectionCheck() Check {
	d, fix := m.audit.Detection, "add tests for the faults that survived"
	evidence := "the gates noticed " + d.Rate.String()
	switch {
	case !m.audit.Green:
		evidence, fix = "not measured", "see the gates above"
	case !slices.ContainsFunc(m.gates, func(g *timed) bool { return !g.flaky() }):
		evidence, fix = "not measured, as a flaky gate's failure shows nothing", "mend the flaky gate first"
	case d.N == 0 && d.Whole:
		evidence, fix = "there is no source to seed a fault in", "commit code, and tests for it"
	case d.N == 0:
		evidence, fix = "no fault was tried in the time, or none compiled", "give `pawl audit` more --time"
	case d.Whole:
		evidence += ", of all that could be seeded"
	case d.N < enoughFaults:
		evidence, fix = evidence+"; with so few, the low end counts", fmt.Sprintf("give `pawl audit` the --time for %d faults", enoughFaults)
	}
	return detectionCheck.award(d.sure(), evidence, fix)
}
