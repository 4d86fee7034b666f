// Package probe runs gates on variants of a commit that passes them, such as the commit with a seeded fault or without
// its fix, and says why they fail there. It stops a variant that hangs or eats memory.
//
// A variant exists only as an unreferenced commit in the store, and in the workspace of the gates.
package probe

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"pawl/internal/crash"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// A gate on a variant is stopped when it has taken timeFactor times as long as on the commit plus timeMargin, or when
// it uses memoryLimit bytes. The gate's own timeout and the sandbox would stop it too, but much later.
const (
	timeFactor  = 3
	timeMargin  = 5 * time.Second
	memoryLimit = 2 << 30
)

// Gate is a gate that passes on the commit.
type Gate struct {
	run.Gate
	// Whole is the full gate if this gate is a part of one. Otherwise it is this gate.
	Whole *Gate

	reference verify.Observation
	// calibrated is true once the limits are known to let the gate pass on the commit.
	calibrated bool
	memory     uint64
}

// NewGate returns a gate, given a run of it on the commit.
func NewGate(gate run.Gate, reference verify.Observation) *Gate {
	g := &Gate{Gate: gate, reference: reference, memory: memoryLimit}
	g.Whole = g
	return g
}

// Duration returns how long the gate takes on the commit.
func (g *Gate) Duration() time.Duration { return g.reference.Duration }

// timeLimit returns how long the gate may take on a variant.
func (g *Gate) timeLimit() time.Duration {
	// A part was measured on a finished build, but must build a variant just as the whole gate does.
	return min(g.Timeout, timeFactor*max(g.Duration(), g.Whole.Duration())+timeMargin)
}

// Tests returns the sorted names of the tests that pass on the commit.
func (g *Gate) Tests() []string { return g.reference.Passed }

// MarkFlaky keeps the failures of some tests from counting in any part of the gate.
func (g *Gate) MarkFlaky(tests []string) {
	g.Whole.reference.Flaky = slices.Concat(g.Whole.reference.Flaky, tests)
}

// OnlyLints reports whether the gate only reads the code. Its failure then says nothing about how the code behaves.
func (g *Gate) OnlyLints() bool {
	return !g.reference.Known && toolchain.Linter(g.Run) != "" && !toolchain.RunsTests(g.Run)
}

// Prober runs gates on the variants of one commit. Nothing else may use the verifier's workspace meanwhile.
type Prober struct {
	verifier verify.Verifier
	commit   run.Commit
	// current is what the workspace holds. It is empty if that is not known.
	current run.Commit
	parts   map[partKey]*Gate
}

type partKey struct {
	whole   *Gate
	command string
}

// New returns a prober for a commit. It leaves a variant in the verifier's workspace.
func New(verifier verify.Verifier, commit run.Commit) *Prober {
	return &Prober{verifier: verifier, commit: commit, parts: map[partKey]*Gate{}}
}

// Commit returns the commit that the variants are made from.
func (p *Prober) Commit() run.Commit { return p.commit }

// Run runs a gate on a variant. If the last run was on the same variant, what that run has built is still there.
func (p *Prober) Run(ctx context.Context, variant run.Commit, gate *Gate) (Result, error) {
	o, err := p.observe(ctx, variant, gate)
	if err == nil && o.Exit.Killed != "" && !gate.calibrated {
		var wereTight bool
		if wereTight, err = p.calibrate(ctx, gate); wereTight {
			o, err = p.observe(ctx, variant, gate)
		}
	}
	if build := toolchain.BuildTests(gate.Run); err == nil && build != "" && o.Exit.Killed != "" && len(o.Failed) == 0 {
		// No test was running, so the time may have gone into a build that the commit had in the cache.
		if _, err = p.Passes(ctx, variant, toolchain.Enter(gate.Dir)+build); err == nil {
			o, err = p.observe(ctx, variant, gate)
		}
	}
	if failed, ok := errors.AsType[*workspace.SetupError](err); ok {
		return Result{Outcome: NotLoaded, Message: failed.What + " fails"}, nil
	}
	if o.Exit.Killed != "" {
		p.Clean() // The gate may have left half of a build.
	}
	return gate.classify(o), err
}

// Recheck runs a gate on the commit itself, without cached results. It reports false if that takes longer than a limit.
func (p *Prober) Recheck(ctx context.Context, gate *Gate, limit time.Duration) (_ Result, finished bool, err error) {
	if err := p.checkOut(ctx, p.commit); err != nil || limit <= 0 {
		return Result{}, false, err
	}
	limited := verify.WithoutTestCache(gate.Gate)
	limited.Timeout = min(gate.Timeout, limit)
	o, err := p.verifier.Observe(ctx, limited, 0)
	if err != nil || o.Exit.Killed != "" {
		p.Clean()
		return Result{}, false, err
	}
	return gate.classify(o), true, nil
}

// Passes reports whether a command of Pawl's own succeeds on a variant.
func (p *Prober) Passes(ctx context.Context, variant run.Commit, command string) (bool, error) {
	if err := p.checkOut(ctx, variant); err != nil {
		return false, err
	}
	o, err := p.verifier.Observe(ctx, run.Gate{Run: command, Timeout: run.DefaultGateTimeout}, 0)
	return o.Green, err
}

func (p *Prober) observe(ctx context.Context, variant run.Commit, gate *Gate) (verify.Observation, error) {
	if err := p.checkOut(ctx, variant); err != nil {
		return verify.Observation{}, err
	}
	crash.Point("variant checked out")
	limited := gate.Gate
	limited.Timeout = gate.timeLimit()
	return p.verifier.Observe(ctx, limited, gate.memory)
}

// calibrate raises a gate's limits to what it needs on the commit. The gate's duration may come from cached results,
// and nothing has shown yet that it fits into the memory. It reports whether the commit itself uses more than half of
// one of the former limits, in which case reaching that limit says nothing about a variant.
func (p *Prober) calibrate(ctx context.Context, gate *Gate) (wereTight bool, err error) {
	if err := p.checkOut(ctx, p.commit); err != nil {
		return false, err
	}
	o, err := p.verifier.Observe(ctx, verify.WithoutTestCache(gate.Gate), gate.memory/2)
	if err != nil {
		return false, err
	}
	wereTight = o.Exit.Killed != "" || o.Duration > gate.timeLimit()/2
	if o.Exit.Killed != "" {
		gate.memory = 0
	}
	gate.reference.Duration, gate.calibrated = max(gate.Duration(), o.Duration), true
	return wereTight, nil
}

func (p *Prober) checkOut(ctx context.Context, commit run.Commit) error {
	if p.current == commit {
		return nil
	}
	keepBuild, err := p.canKeepBuild(ctx, commit)
	if err != nil {
		return err
	}
	p.current = ""
	if keepBuild {
		err = p.verifier.Workspace.PrepareKeepingBuild(ctx, commit) // The first command starts the sidecars.
	} else {
		err = p.verifier.Prepare(ctx, commit)
	}
	if err == nil {
		p.current = commit
	}
	return err
}

// canKeepBuild reports whether the workspace's build can be updated to a commit, which saves most of the time in C and
// C++. That is so if the gate is made for it, and the commit only edits source files.
func (p *Prober) canKeepBuild(ctx context.Context, commit run.Commit) (bool, error) {
	if gates := p.verifier.Gates; p.current == "" || len(gates) != 1 || !toolchain.IsIncremental(gates[0].Run) {
		return false, nil
	}
	store := p.verifier.Store
	changed, changedErr := store.Compare(p.current, commit).Files(ctx)
	before, beforeErr := store.Tree(ctx, p.current)
	after, afterErr := store.Tree(ctx, commit)
	isOtherChange := func(file string) bool {
		return toolchain.ForSource(file) == nil || !before[file].IsFile() || !after[file].IsFile()
	}
	return !slices.ContainsFunc(changed, isOtherChange), errors.Join(changedErr, beforeErr, afterErr)
}

// Clean makes the next run start from a clean checkout.
func (p *Prober) Clean() { p.current = "" }

// Narrow returns the part of a gate that runs some tests. It returns nil unless there is such a part, and that part
// passes on the commit without the rest of the gates.
func (p *Prober) Narrow(ctx context.Context, whole *Gate, tests toolchain.Selection) (*Gate, error) {
	tests.Read = func(file string) (string, error) {
		return p.verifier.Store.ReadText(ctx, p.commit, path.Join(whole.Dir, file))
	}
	command := toolchain.NarrowTests(whole.Gate, tests)
	isInDir := func(file string) bool { return strings.HasPrefix(file, whole.Dir+"/") }
	if command == "" && len(p.verifier.Gates) > 1 && !whole.OnlyLints() &&
		slices.ContainsFunc(slices.Concat(tests.Files, tests.Sources), isInDir) {
		command = whole.Run // The gate of the tests' own project is at least a part of all the gates.
	}
	if command == "" {
		return nil, nil
	}
	key := partKey{whole, command}
	if part, known := p.parts[key]; known {
		return part, nil
	}
	if err := p.checkOut(ctx, p.commit); err != nil {
		return nil, err
	}
	part := &Gate{Gate: whole.Gate, Whole: whole, memory: whole.memory}
	part.Run = command
	limited := part.Gate
	if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < 5*whole.Duration() && command != whole.Run {
		limited.Timeout = whole.Duration() / 2 // With so little time, a part that saves less costs more than it gains.
	}
	var err error
	if part.reference, err = p.verifier.Observe(ctx, limited, 0); err != nil {
		return nil, err
	}
	if !part.reference.Green {
		part = nil
		p.Clean()
	}
	p.parts[key] = part
	return part, nil
}
