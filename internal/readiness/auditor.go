package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/run"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

const (
	// DefaultTime is the usual time limit of an audit.
	DefaultTime = 10 * time.Minute
	// maxFaults ends an audit that has time to spare.
	maxFaults = 200
	// minRuns is the number of times that the gates always run without a fault.
	minRuns = 3
	// maxRuns is the number of times that quick gates run without a fault.
	maxRuns = 10
)

var errOutOfTime = errors.New("out of time")

// Auditor audits one commit with one set of gates.
type Auditor struct {
	// Verifier has the commit as its base. It has no workspace if there is no sandbox.
	verify.Verifier
	// NoSandbox says why there is no sandbox. It is nil if there is one.
	NoSandbox    error
	Declarations Declarations

	// Paths, if set, are patterns for the only files in which faults are seeded.
	Paths []string
	// Time limits the audit.
	Time time.Duration
	// Seed decides the order of the faults.
	Seed uint64
	// Until, if set, ends the audit as soon as it has shown that the repository is ready for L2.
	Until run.Level
	// Progress is called at each step, with the share of the work that is done.
	Progress func(doing string, done float64)
}

// Audit measures the commit. Gates that fail are part of the result. An error is a problem with this machine.
func (a Auditor) Audit(ctx context.Context) (Audit, error) {
	m := &measurement{auditor: a, started: time.Now()}
	for _, gate := range a.Gates {
		m.gates = append(m.gates, &gateRuns{Gate: gate})
	}
	a.Progress("reading the repository", 0)
	fileChecks, undeclared, err := checkFiles(ctx, a.Verifier, a.Declarations)
	if err != nil {
		return Audit{}, err
	}
	sandboxCheck := a.checkSandbox(ctx)
	m.initial = Audit{
		Checks:     append([]Check{sandboxCheck}, fileChecks...),
		Enforced:   sandboxCheck.missingPoints() == 0,
		Undeclared: undeclared,
		Commit:     a.Base,
		At:         m.started.UTC(),
	}

	limited, cancel := context.WithDeadlineCause(ctx, m.started.Add(a.Time), errOutOfTime)
	defer cancel()
	err = m.measure(limited)
	outOfTime := err != nil && ctx.Err() == nil && limited.Err() != nil
	if outOfTime {
		err = nil
	}
	audit := m.audit()
	audit.Partial = (outOfTime || audit.Green) && !audit.Detection.isReliable()
	return audit, cmp.Or(context.Cause(ctx), err)
}

// gateRuns is a gate, with what its runs without a fault have shown.
type gateRuns struct {
	run.Gate
	passes, failures  int
	shortest, longest time.Duration
	// lastPass is the last run that passed.
	lastPass verify.Observation
	// output is that of the last failure.
	output string
}

func (g *gateRuns) runs() int { return g.passes + g.failures }

func (g *gateRuns) isFlaky() bool { return g.passes > 0 && g.failures > 0 }

func (g *gateRuns) add(result verify.Observation) {
	g.shortest = min(cmp.Or(g.shortest, result.Duration), result.Duration)
	g.longest = max(g.longest, result.Duration)
	if result.Green {
		g.passes++
		g.lastPass = result
	} else {
		g.failures++
		g.output = result.Output
	}
}

// trial is a fault that compiled.
type trial struct {
	mutant mutation.Mutant
	// noticedBy is nil if the fault survived.
	noticedBy *gateRuns
}

// measurement is an audit in progress.
type measurement struct {
	auditor Auditor
	started time.Time
	// initial holds what is known before any gate has run.
	initial Audit

	gates []*gateRuns
	// cannotRun says why the gates could not be run at all, if they could not.
	cannotRun string
	trials    []trial
	// exhaustive is true once every fault has been tried.
	exhaustive bool
}

// measure runs the gates, first without faults and then with them.
func (m *measurement) measure(ctx context.Context) error {
	switch {
	case len(m.gates) == 0:
		m.cannotRun = "there is no gate"
		return nil
	case m.auditor.NoSandbox != nil:
		m.cannotRun = "there is no sandbox to run them in"
		return nil //nolint:nilerr // A missing sandbox is a finding of the audit, not a failure to audit.
	}
	err := m.runGates(ctx)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		m.cannotRun = failed.Error()
		return nil
	}
	return err
}

func (m *measurement) runGates(ctx context.Context) error {
	a := m.auditor
	a.Progress("setup", m.timeSpent())
	if err := a.Workspace.Prepare(ctx, a.Base); err != nil {
		return err
	}
	if err := m.repeatGates(ctx); err != nil || !m.isGreen() {
		return err
	}
	if err := m.seedFaults(ctx); err != nil || !m.isQuick() {
		return err
	}
	// A quick audit has saved one run of the gates for the end.
	if err := a.Workspace.Prepare(ctx, a.Base); err != nil {
		return err
	}
	return m.runEachGate(ctx)
}

// isQuick reports whether the audit only has to show a level. A run is waiting for such an audit.
func (m *measurement) isQuick() bool { return m.auditor.Until != "" }

// timeSpent returns the share of the time limit that has passed.
func (m *measurement) timeSpent() float64 {
	return float64(time.Since(m.started)) / float64(m.auditor.Time)
}

// isGreen reports whether every gate has passed at least once.
func (m *measurement) isGreen() bool {
	return m.cannotRun == "" && !slices.ContainsFunc(m.gates, func(g *gateRuns) bool { return g.passes == 0 })
}

// repeatGates runs the gates several times, to find the flaky ones. It repeats quick gates more often.
func (m *measurement) repeatGates(ctx context.Context) error {
	required := minRuns
	allowance := m.auditor.Time / 10
	if m.isQuick() {
		required = minRuns - 1
		allowance = 5 * time.Second
	}
	began := time.Now()
	for n := range maxRuns {
		if n >= required && time.Since(began) >= allowance {
			break
		}
		if err := m.runEachGate(ctx); err != nil {
			return err
		}
	}
	return nil
}

// runEachGate runs every gate once more, without a fault.
func (m *measurement) runEachGate(ctx context.Context) error {
	for _, g := range m.gates {
		m.auditor.Progress(fmt.Sprintf("gate %s, run %d", g.Name, g.runs()+1), m.timeSpent())
		result, err := m.auditor.Observe(ctx, verify.WithoutTestCache(g.Gate), 0)
		if err != nil {
			return err
		}
		g.add(result)
	}
	return nil
}

// seedFaults tries faults until there are no more, or until it has tried enough.
func (m *measurement) seedFaults(ctx context.Context) error {
	a := m.auditor
	gates, runsOf := m.stableGates()
	if len(gates) == 0 {
		return nil
	}
	seeder, err := mutation.NewSeeder(ctx, a.Verifier, a.Base)
	if err != nil {
		return err
	}
	sample := seeder.Sample(a.Paths, a.Seed)
	for i, mutant := range sample.Mutants {
		audit := m.audit()
		d := audit.Detection
		if d.N == maxFaults || m.isQuick() && audit.Ceiling >= run.L2 {
			return nil
		}
		done := max(m.timeSpent(), float64(i)/float64(len(sample.Mutants)), float64(d.N)/maxFaults)
		a.Progress(fmt.Sprintf("%d of %d faults noticed; now %s:%d", d.Hits, d.N, mutant.File, mutant.Line), done)

		// A quick audit has run the gates too seldom to know that they are stable, so the first failure must repeat.
		failures := 1
		if m.isQuick() && d.Hits == 0 {
			failures = minRuns
		}
		ordered, err := seeder.NearestFirst(ctx, mutant.File, gates)
		if err != nil {
			return err
		}
		result, err := seeder.Try(ctx, mutant, ordered, failures)
		if err != nil {
			return err
		}
		for gate, n := range result.FlakyFailures {
			runsOf[gate].failures += n
		}
		if result.Viable {
			m.trials = append(m.trials, trial{mutant: mutant, noticedBy: runsOf[result.NoticedBy]})
		}
	}
	// If there were faults and none of them compiled, nothing has been shown.
	m.exhaustive = sample.Complete && (len(m.trials) > 0 || len(sample.Mutants) == 0)
	return nil
}

// stableGates returns the gates that are not flaky, and the runs of each.
func (m *measurement) stableGates() ([]*probe.Gate, map[*probe.Gate]*gateRuns) {
	var gates []*probe.Gate
	runsOf := map[*probe.Gate]*gateRuns{}
	for _, g := range m.gates {
		if !g.isFlaky() {
			reference := g.lastPass
			reference.Duration = g.longest
			gate := probe.NewGate(g.Gate, reference)
			gates = append(gates, gate)
			runsOf[gate] = g
		}
	}
	return gates, runsOf
}
