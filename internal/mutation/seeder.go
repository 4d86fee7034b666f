package mutation

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/probe"
	"pawl/internal/run"
	"pawl/internal/testresult"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
)

// MaxSourceBytes is the size of the largest file in which a fault is seeded.
const MaxSourceBytes = 512 << 10

// testScriptName tells a gate's own script from source that the gate is merely given, as a linter is.
var testScriptName = regexp.MustCompile(`(?i)test|check|spec|lint|verify|gate|\bci\b`)

// TestFiles returns a function that reports whether a file belongs to the tests, and so is no place for a fault.
func TestFiles(v verify.Verifier) func(file string) bool {
	isUsualTest, decidesGate := verify.TestFiles(nil, v.Tests), verify.TestFiles(v.Gates, v.Tests)
	return func(file string) bool {
		return isUsualTest(file) || decidesGate(file) && testScriptName.MatchString(file)
	}
}

// Trial is the result of running gates on one mutant.
type Trial struct {
	// Viable is false if the mutant breaks the build or removes a name. It then says nothing about the gates.
	Viable bool
	// NoticedBy is the whole gate that failed on the mutant. It is nil if the mutant survived.
	NoticedBy *probe.Gate
	// Failures are the tests of that gate that failed, if they are known.
	Failures []testresult.Test
	// FlakyFailures counts, for each whole gate, the runs that failed on the mutant before a later run passed.
	FlakyFailures map[*probe.Gate]int
}

// Seeder seeds faults in one commit, one at a time, and runs gates on each.
type Seeder struct {
	*probe.Prober
	verifier verify.Verifier
	tree     git.Tree
	paths    []string
}

// NewSeeder returns a Seeder for a commit. It uses the verifier's workspace, and leaves a mutant there.
func NewSeeder(ctx context.Context, verifier verify.Verifier, commit run.Commit) (*Seeder, error) {
	tree, err := verifier.Store.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	prober := probe.New(verifier, commit)
	return &Seeder{Prober: prober, verifier: verifier, tree: tree, paths: tree.Paths()}, nil
}

// Sample returns the mutants of the commit's source, in an order that the seed decides. If there are patterns, only
// the files that match them are mutated. The workspace must hold the commit, without a fault.
func (s *Seeder) Sample(patterns []string, seed uint64) Sample {
	v := s.verifier
	isTest := TestFiles(v)
	paths := slices.DeleteFunc(slices.Clone(s.paths), func(file string) bool {
		return isTest(file) || !s.tree[file].IsFile() || len(patterns) > 0 && !glob.Match(patterns, file)
	})
	read := func(file string) (string, bool) {
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(v.Workspace.Dir, file), MaxSourceBytes)
		return string(data), err == nil && utf8.Valid(data)
	}
	return candidates{paths: paths, gates: v.Gates, read: read, explicit: len(patterns) > 0}.sample(seed)
}

// NearestFirst returns the parts of the gates that test a file, which usually notice a fault sooner, and then the
// whole gates.
func (s *Seeder) NearestFirst(ctx context.Context, file string, gates []*probe.Gate) ([]*probe.Gate, error) {
	var parts []*probe.Gate
	tests := toolchain.TestsOf(file, s.paths)
	for _, gate := range gates {
		part, err := s.Narrow(ctx, gate, tests)
		if err != nil {
			return nil, err
		}
		if part != nil {
			parts = append(parts, part)
		}
	}
	return slices.Concat(parts, gates), nil
}

// Try seeds one fault, and runs the gates in order until one notices it. To notice the fault, a gate must fail the
// given number of times in a row.
func (s *Seeder) Try(ctx context.Context, m Mutant, gates []*probe.Gate, failures int) (Trial, error) {
	variant, err := s.Seed(ctx, m)
	if err != nil {
		return Trial{}, err
	}
	// A linter is run only because a later gate may need what it builds.
	for len(gates) > 0 && gates[len(gates)-1].OnlyLints() {
		gates = gates[:len(gates)-1]
	}
	trial := Trial{Viable: true, FlakyFailures: map[*probe.Gate]int{}}
	for _, gate := range gates {
		result, failed, err := s.runWhileFailing(ctx, m, variant, gate, failures)
		switch {
		case err != nil, result.Outcome == probe.NotLoaded:
			return Trial{}, err
		case failed == failures:
			trial.NoticedBy, trial.Failures = gate.Whole, result.Failures
			return trial, nil
		case failed > 0:
			trial.FlakyFailures[gate.Whole] += failed
		}
	}
	return trial, nil
}

// runWhileFailing runs a gate on a mutant until it does not fail, or has failed limit times.
func (s *Seeder) runWhileFailing(
	ctx context.Context, m Mutant, variant run.Commit, gate *probe.Gate, limit int,
) (last probe.Result, failed int, err error) {
	for ; failed < limit; failed++ {
		last, err = s.run(ctx, m, variant, gate)
		if err == nil && last.Outcome == probe.NotLoaded && failed > 0 {
			s.Clean() // The gate cannot run twice in one checkout.
			last, err = s.run(ctx, m, variant, gate)
		}
		if err != nil || last.Outcome != probe.Failed {
			break
		}
	}
	return last, failed, err
}

// run returns what a gate says about a mutant.
func (s *Seeder) run(ctx context.Context, m Mutant, variant run.Commit, gate *probe.Gate) (probe.Result, error) {
	result, err := s.Run(ctx, variant, gate)
	if m.emptiesFile && result.Outcome == probe.NotLoaded {
		// Names are all that this fault can remove. It still shows that the tests load the file.
		result.Outcome = probe.Failed
	}
	t := toolchain.ForSource(m.File)
	if err != nil || m.emptiesFile || result.Outcome != probe.Failed || len(gate.Tests()) > 0 || t == nil ||
		t.Source.CompileCheck == "" {
		return result, err
	}
	// The gate's tests are not known, and its output need not show that the mutant did not compile.
	check := "cd './" + strings.ReplaceAll(path.Dir(m.File), "'", `'\''`) + "' && " + t.Source.CompileCheck
	compiles, err := s.Passes(ctx, variant, check)
	if !compiles {
		result.Outcome = probe.NotLoaded
	}
	return result, err
}

// Seed returns a commit with the fault in it.
func (s *Seeder) Seed(ctx context.Context, m Mutant) (run.Commit, error) {
	store := s.verifier.Store
	original := s.tree[m.File]
	source, err := store.Read(ctx, original)
	if err != nil {
		return "", err
	}
	mutated, err := m.Apply(source)
	if err != nil {
		return "", err
	}
	entry, err := store.Write(ctx, mutated)
	if err != nil {
		return "", err
	}
	entry.Mode = original.Mode
	return store.CommitFiles(ctx, s.Commit(), git.Tree{m.File: entry}, "A seeded fault")
}
