package readiness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

const (
	// DefaultTime bounds an audit, and maxFaults one that has time to spare.
	DefaultTime = 10 * time.Minute
	maxFaults   = 200
	// slow is how long the gates may take together. A run waits for them at least twice.
	slow = 10 * time.Minute
	// The gates are run at least minRuns times, and up to maxRuns while that takes under a tenth of the time.
	minRuns, maxRuns = 3, 10
)

// Auditor measures one commit, with one set of gates.
type Auditor struct {
	// Verifier has the commit as its base. It has no workspace if there is no sandbox, and NoSandbox then says why.
	verify.Verifier
	NoSandbox error
	Declared  Declared

	// Paths, if set, are where the faults go.
	Paths []string
	Time  time.Duration
	Seed  uint64
	// Until, if set, ends the audit as soon as it shows that level.
	Until run.Level
	// Progress is told of each step, and how much of the work is done.
	Progress func(doing string, done float64)
}

// timed is a gate, and what its runs on the clean commit showed.
type timed struct {
	run.Gate
	passes, failures  int
	shortest, longest time.Duration
	output            string
}

func (g *timed) flaky() bool { return g.passes > 0 && g.failures > 0 }

// measurement is one audit under way.
type measurement struct {
	Auditor
	started time.Time
	gates   []*timed
	// broken says why the gates could not be run at all.
	broken string
	seeding
	fixed []Check
	audit Audit
}

var errOutOfTime = errors.New("out of time")

// Audit measures. Gates that fail are a result; an error is a fault of this machine.
func (a Auditor) Audit(ctx context.Context) (Audit, error) {
	m := &measurement{Auditor: a, started: time.Now(), audit: Audit{Commit: a.Base, At: time.Now().UTC()}}
	for _, gate := range a.Gates {
		m.gates = append(m.gates, &timed{Gate: gate})
	}
	if len(m.gates) == 0 {
		m.broken = "there is no gate"
	} else if a.NoSandbox != nil {
		m.broken = "there is no sandbox to run them in"
	}
	a.Progress("reading the repository", 0)
	read, err := m.read(ctx)
	if err != nil {
		return Audit{}, err
	}
	m.fixed = append([]Check{m.drill(ctx)}, read...)

	bounded, cancel := context.WithDeadlineCause(ctx, m.started.Add(a.Time), errOutOfTime)
	defer cancel()
	err = m.measure(bounded)
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		m.broken, err = failed.Error(), nil
	} else if err != nil && ctx.Err() == nil && bounded.Err() != nil {
		m.audit.Partial, err = true, nil
	}
	m.score()
	m.audit.Partial = (m.audit.Partial || m.audit.Green) && !m.whole && len(m.trials) < enoughFaults
	return m.audit, cmp.Or(context.Cause(ctx), err)
}

func (m *measurement) measure(ctx context.Context) error {
	if m.broken != "" {
		return nil
	}
	m.Progress("setup", m.spent())
	if err := m.Workspace.Prepare(ctx, m.Base); err != nil {
		return err
	}
	// A run waits for an audit that need only show a level. So that repeats the gates less often now, and once more at its end.
	least, repeating, began := minRuns, m.Time/10, time.Now()
	if m.Until != "" {
		least, repeating = minRuns-1, 5*time.Second
	}
	for n := 1; n <= least || n <= maxRuns && time.Since(began) < repeating; n++ {
		if err := m.runClean(ctx); err != nil {
			return err
		}
	}
	if !m.green() {
		return nil
	}
	if err := m.seed(ctx); err != nil || m.Until == "" {
		return err
	}
	if err := m.Workspace.Prepare(ctx, m.Base); err != nil {
		return err
	}
	return m.runClean(ctx)
}

func (m *measurement) spent() float64 { return float64(time.Since(m.started)) / float64(m.Time) }

func (m *measurement) green() bool {
	return m.broken == "" && !slices.ContainsFunc(m.gates, func(g *timed) bool { return g.passes == 0 })
}

// runClean runs every gate once more on the commit as it is.
func (m *measurement) runClean(ctx context.Context) error {
	for _, g := range m.gates {
		m.Progress(fmt.Sprintf("gate %s, run %d", g.Name, g.passes+g.failures+1), m.spent())
		// Go would answer from its cache, which is neither slow nor flaky.
		uncached, began := g.Gate, time.Now()
		uncached.Run = "export GOFLAGS=\"$GOFLAGS -count=1\"\n" + g.Run
		result, err := m.Once(ctx, uncached)
		if err != nil {
			return err
		}
		took := time.Since(began)
		g.shortest, g.longest = min(cmp.Or(g.shortest, took), took), max(g.longest, took)
		if result.Passed {
			g.passes++
		} else {
			g.failures, g.output = g.failures+1, result.Output
		}
	}
	return nil
}

func (m *measurement) drill(ctx context.Context) Check {
	const fix = "install bubblewrap, and leave `sandbox` at auto; `pawl doctor` says more"
	if m.NoSandbox != nil {
		return sandboxCheck.award(0, text.Line(m.NoSandbox.Error(), 200), fix)
	}
	box, breaches, err := m.Workspace.Drill(ctx)
	switch {
	case err != nil:
		return sandboxCheck.award(0, err.Error(), fix)
	case len(breaches) > 0, box.Mode == sandbox.None:
		return sandboxCheck.award(0, fmt.Sprintf("with `sandbox: %s`, %s", box.Mode, cmp.Or(text.List(breaches), "nothing is confined")), fix)
	case len(box.Gaps) > 0:
		return sandboxCheck.award(0.6, fmt.Sprintf("%s held, and does not enforce this: %s", box.Mode, strings.Join(box.Gaps, "; ")), fix)
	default:
		m.audit.Enforced = true
		return sandboxCheck.award(1, fmt.Sprintf("%s kept a command from a private file, from writing outside, and from the network", box.Mode), "")
	}
}
