// Package proof measures what the gates show about one change in particular. It calls no model.
//
// It asks two questions. Does a test fail without the change to the source? And do the gates notice faults that are
// seeded in the changed lines? The answers give a [run.ProofVerdict]. Whatever could not be tried counts against the
// change, and never for it.
package proof

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// By default, a proof may take timeFactor times as long as the gates, or minTime if that is more.
const (
	timeFactor = 3
	minTime    = time.Minute
)

var errOutOfTime = errors.New("out of time")

// Prover proves changes to the base of its verifier.
type Prover struct {
	Verifier verify.Verifier
	// Time limits the proof. If it is zero, the default applies.
	Time time.Duration
	// Progress, if set, is called at each step.
	Progress func(doing string)
}

// Prove returns the proof of a commit that has passed the gates. It leaves other files in the verifier's workspace.
// An error is a problem with this machine.
func (p Prover) Prove(ctx context.Context, commit run.Commit) (run.Proof, error) {
	c, err := readChange(ctx, p.Verifier, commit)
	if err != nil || !c.hasSource() {
		return NotNeeded(), err
	}
	references, err := p.Verifier.Reference(ctx, commit)
	if err != nil {
		return run.Proof{}, err
	}
	s := &session{Prover: p, change: c}
	var gateTime time.Duration
	for i, reference := range references {
		if !reference.Green {
			return GatesFail(), nil
		}
		gateTime += reference.Duration
		s.gates = append(s.gates, probe.NewGate(p.Verifier.Gates[i], reference))
	}
	if s.seeder, err = mutation.NewSeeder(ctx, p.Verifier, commit); err != nil {
		return run.Proof{}, err
	}
	s.Time = cmp.Or(p.Time, max(timeFactor*gateTime, minTime))

	began := time.Now()
	if err := s.gather(ctx); err != nil {
		return run.Proof{}, err
	}
	proof := s.evidence.proof()
	proof.Seconds, proof.GateSeconds = seconds(time.Since(began)), seconds(gateTime)
	return proof, nil
}

// IsNeeded reports whether a commit changes any source of the verifier's base. It runs no gate.
func IsNeeded(ctx context.Context, v verify.Verifier, commit run.Commit) (bool, error) {
	c, err := readChange(ctx, v, commit)
	return c.hasSource(), err
}

func seconds(d time.Duration) float64 { return math.Round(d.Seconds()*100) / 100 }

// session is a proof in progress.
type session struct {
	Prover
	change change
	seeder *mutation.Seeder
	// gates are the gates that are not flaky, in the order in which they run.
	gates []*probe.Gate
	// changedParts are the parts of the gates that run only the new and changed tests.
	changedParts []*probe.Gate
	// variant is the change without its source, and findings are what the gates have shown there.
	variant  run.Commit
	findings []*finding
	evidence evidence
}

// gather collects as much evidence as the time allows.
func (s *session) gather(ctx context.Context) error {
	limited, cancel := context.WithTimeoutCause(ctx, s.Time, errOutOfTime)
	defer cancel()
	err := s.findFlaky(limited)
	if err == nil {
		err = s.runWithoutSource(limited)
	}
	s.evidence.ranWithoutSource = err == nil
	s.addFindings()
	faults := s.change.faults(s.evidence.hasAssertion())
	s.evidence.faults.NotTried = len(faults)
	if files := s.change.withoutFaults(faults); len(faults) > 0 && len(files) > 0 {
		s.evidence.notes = append(s.evidence.notes, describeUnseeded(files))
	}
	if err == nil {
		err = s.tryFaults(limited, faults)
	}
	if err == nil {
		err = s.repeatRest(limited)
	}
	s.addFindings()
	if slices.ContainsFunc(s.findings, func(f *finding) bool { return f.hasFailed() && f.runs < minFailures }) {
		s.evidence.notes = append(s.evidence.notes, "There was no time to repeat the failure without the change.")
	}
	s.evidence.notes = slices.Concat(s.evidence.notes, s.change.notes)
	if err != nil && ctx.Err() == nil && limited.Err() != nil {
		s.evidence.outOfTime = text.Duration(s.Time.Round(time.Second / 10))
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (s *session) report(doing string) {
	if s.Progress != nil {
		s.Progress(doing)
	}
}

// isQuick reports whether a gate takes so little of the time that running only a part of it would gain nothing.
func (s *session) isQuick(gate *probe.Gate) bool { return gate.Duration() < s.Time/60 }
