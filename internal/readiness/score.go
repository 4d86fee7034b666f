package readiness

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pawl/internal/mutation"
	"pawl/internal/sandbox"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// slowGates is the time that the gates may take together. A run waits for them at least twice.
const slowGates = 10 * time.Minute

const (
	notMeasured   = "not measured"
	fixGatesFirst = "see the gates above"
)

// These are the checks that run commands.
var (
	gatesCheck     = Check{Name: "gates", Measured: true, Max: 12}
	stableCheck    = Check{Name: "stable", Measured: true, Max: 8}
	speedCheck     = Check{Name: "speed", Measured: true, Max: 5}
	detectionCheck = Check{Name: "detection", Measured: true, Max: 40}
	sandboxCheck   = Check{Name: "sandbox", Measured: true, Max: 5}
)

// audit scores what has been measured so far.
func (m *measurement) audit() Audit {
	a := m.initial
	a.Green = m.isGreen()
	a.Detection = m.detection()
	var measured []Check
	if a.Green {
		measured = append(scoreGreenGates(m.gates, a.Detection), scoreDetection(m.gates, a.Detection))
	} else {
		measured = m.scoreRedGates()
	}
	a.Checks = slices.Concat(measured, a.Checks)
	a.conclude()
	return a
}

// detection counts the trials. A gate that has turned out to be flaky gets no credit.
func (m *measurement) detection() Detection {
	survived := []mutation.Mutant{}
	for _, t := range m.trials {
		if t.noticedBy == nil || t.noticedBy.isFlaky() {
			survived = append(survived, t.mutant)
		}
	}
	slices.SortFunc(survived, mutation.Compare)
	return Detection{
		Rate:       stats.NewRate(len(m.trials)-len(survived), len(m.trials)),
		Exhaustive: m.exhaustive,
		Seed:       m.auditor.Seed,
		Survived:   survived,
	}
}

// scoreRedGates returns the checks of gates that have not all passed.
func (m *measurement) scoreRedGates() []Check {
	var red []string
	for _, g := range m.gates {
		if g.failures > 0 && !g.isFlaky() {
			red = append(red, g.Name+" fails:\n"+text.TruncateMiddle(g.output, 600))
		}
	}
	why := cmp.Or(m.cannotRun, strings.Join(red, "\n"))
	fix := "declare `setup` and `gates` in .pawl/config.yaml that pass on a clean checkout, without the network"
	if why == "" {
		why = "setup and the gates did not finish in " + text.Duration(m.auditor.Time)
		fix = "give the audit more --time"
	}
	return []Check{
		gatesCheck.award(0, why, fix),
		stableCheck.award(0, notMeasured, fixGatesFirst),
		speedCheck.award(0, notMeasured, fixGatesFirst),
		detectionCheck.award(0, notMeasured, fixGatesFirst),
	}
}

// scoreGreenGates returns the checks for passing, stability and speed, of gates that have all passed.
func scoreGreenGates(gates []*gateRuns, d Detection) []Check {
	var (
		names, flaky []string
		took         time.Duration
		nearTimeout  bool
	)
	runs := math.MaxInt
	for _, g := range gates {
		names = append(names, g.Name)
		took += g.shortest
		runs = min(runs, g.runs())
		nearTimeout = nearTimeout || g.longest > g.Timeout/2
		if g.isFlaky() {
			flaky = append(flaky, fmt.Sprintf("%s is flaky: it passed %d of %d runs", g.Name, g.passes, g.runs()))
		}
	}
	checks := []Check{
		gatesCheck.award(1, "these pass in the sandbox, on a clean checkout: "+text.List(names), ""),
		stableCheck.award(allOrNothing(flaky == nil && runs > 1),
			cmp.Or(text.List(flaky), text.Count(runs, "run")+" agreed"),
			"fix the tests that fail only sometimes, or give the audit more --time to repeat them"),
		speedCheck.award(allOrNothing(took <= slowGates && !nearTimeout),
			"they take "+took.Round(10*time.Millisecond).String(),
			"keep them under "+text.Duration(slowGates)+" together, and each under half its timeout"),
	}
	// The command `true` also passes, is stable and is quick.
	if d.Hits == 0 {
		for i, c := range checks {
			checks[i] = c.award(0, c.Evidence, cmp.Or(c.Fix, "this counts once a gate notices a fault"))
		}
	}
	return checks
}

// scoreDetection returns the check for seeded faults, of gates that have all passed.
func scoreDetection(gates []*gateRuns, d Detection) Check {
	evidence := "the gates noticed " + d.Rate.String()
	fix := "add tests for the faults that survived"
	switch {
	case !slices.ContainsFunc(gates, func(g *gateRuns) bool { return !g.isFlaky() }):
		evidence = "not measured, because a flaky gate's failure shows nothing"
		fix = "fix the flaky gate first"
	case d.hasNoSource():
		evidence = "there is no source to seed a fault in"
		fix = "commit code, and tests for it"
	case d.N == 0:
		evidence = "no fault was tried in the time, or none compiled"
		fix = "give " + text.Command("audit") + " more --time"
	case d.isTooFewForFullMarks():
		evidence += ", of all that could be seeded"
		fix = fmt.Sprintf("full marks need source with room for %d faults", faultsForL2)
	case d.Exhaustive:
		evidence += ", of all that could be seeded"
	case d.N < enoughFaults:
		evidence += "; with so few, the low end counts"
		fix = fmt.Sprintf("give %s the --time for %d faults", text.Command("audit"), enoughFaults)
	}
	return detectionCheck.award(d.creditedRate(), evidence, fix)
}

// checkSandbox tests the sandbox. The check has all its points only if the sandbox enforces every restriction.
func (a Auditor) checkSandbox(ctx context.Context) Check {
	fix := "install bubblewrap, and leave `sandbox` at auto; " + text.Command("doctor") + " says more"
	if a.NoSandbox != nil {
		return sandboxCheck.award(0, text.FirstLine(a.NoSandbox.Error(), 200), fix)
	}
	box, breaches, err := a.Workspace.SelfTest(ctx)
	switch {
	case err != nil:
		return sandboxCheck.award(0, err.Error(), fix)
	case len(breaches) > 0, box.Mode == sandbox.None:
		problem := cmp.Or(text.List(breaches), "nothing is confined")
		return sandboxCheck.award(0, fmt.Sprintf("with `sandbox: %s`, %s", box.Mode, problem), fix)
	case len(box.Gaps) > 0:
		gaps := strings.Join(box.Gaps, "; ")
		return sandboxCheck.award(0.6, fmt.Sprintf("%s works, but does not enforce this: %s", box.Mode, gaps), fix)
	default:
		const evidence = "%s kept a command from a private file, from writing outside, and from the network"
		return sandboxCheck.award(1, fmt.Sprintf(evidence, box.Mode), "")
	}
}
