package mutation

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// maxSourceBytes is the size of the largest file in which a fault is seeded.
const maxSourceBytes = 512 << 10

// testScriptName tells a gate's own script from source that the gate is merely given, as a linter is.
var testScriptName = regexp.MustCompile(`(?i)test|check|spec|lint|verify|gate|\bci\b`)

// Gate is a gate that passes on the commit without a fault.
type Gate struct {
	run.Gate
	// Duration is the longest time that the gate has taken on that commit.
	Duration time.Duration
}

// Trial is the result of running gates on one mutant.
type Trial struct {
	// Viable is false if the mutant does not compile or breaks setup. It then says nothing about the gates.
	Viable bool
	// NoticedBy is the gate that failed on the mutant. It is nil if the mutant survived.
	NoticedBy *Gate
	// FlakyFailures counts, for each gate, the runs that failed on the mutant before a later run passed.
	FlakyFailures map[*Gate]int
}

// Seeder seeds faults in one commit, one at a time, and runs gates on each.
type Seeder struct {
	verifier verify.Verifier
	tree     git.Tree
	paths    []string
	// narrowedPasses records whether each narrowed command passes without a fault.
	narrowedPasses map[string]bool
}

// NewSeeder returns a Seeder for the verifier's base. It uses the verifier's workspace, and leaves a mutant there.
func NewSeeder(ctx context.Context, verifier verify.Verifier) (*Seeder, error) {
	tree, err := verifier.Store.Tree(ctx, verifier.Base)
	if err != nil {
		return nil, err
	}
	return &Seeder{verifier: verifier, tree: tree, paths: tree.Paths(), narrowedPasses: map[string]bool{}}, nil
}

// Sample returns the mutants of the commit's source, in an order that the seed decides. If there are patterns, only
// the files that match them are mutated. The workspace must hold the commit, without a fault.
func (s *Seeder) Sample(patterns []string, seed uint64) Sample {
	v := s.verifier
	isUsualTest := verify.TestFiles(nil, v.Tests)
	decidesGate := verify.TestFiles(v.Gates, v.Tests)
	paths := slices.DeleteFunc(slices.Clone(s.paths), func(file string) bool {
		isTest := isUsualTest(file) || decidesGate(file) && testScriptName.MatchString(file)
		return isTest || !s.tree[file].IsFile() || len(patterns) > 0 && !glob.Match(patterns, file)
	})
	read := func(file string) (string, bool) {
		data, err := disk.ReadFile(os.OpenFile, filepath.Join(v.Workspace.Dir, file), maxSourceBytes)
		return string(data), err == nil && utf8.Valid(data)
	}
	c := candidates{paths: paths, read: read, explicit: len(patterns) > 0}
	for _, gate := range v.Gates {
		if gate.Dir != "" {
			c.projects = append(c.projects, gate.Dir)
		}
	}
	return c.sample(seed)
}

// Try seeds one fault, and runs the gates in order until one notices it. To notice the fault, a gate must fail the
// given number of times in a row.
func (s *Seeder) Try(ctx context.Context, m Mutant, gates []*Gate, failures int) (Trial, error) {
	commands, err := s.commandsFor(ctx, m.File, gates)
	if err != nil {
		return Trial{}, err
	}
	if viable, err := s.seed(ctx, m); err != nil || !viable {
		return Trial{}, err
	}
	trial := Trial{Viable: true, FlakyFailures: map[*Gate]int{}}
	for _, c := range commands {
		failed, err := s.countFailures(ctx, c, failures)
		if err != nil {
			return Trial{}, err
		}
		if failed == failures {
			trial.NoticedBy = c.gate
			break
		}
		if failed > 0 {
			trial.FlakyFailures[c.gate] += failed
		}
	}
	return trial, nil
}

// seed checks out the commit with a fault in it, and reports whether that can be set up and compiles.
func (s *Seeder) seed(ctx context.Context, m Mutant) (viable bool, err error) {
	commit, err := s.commit(ctx, m)
	if err != nil {
		return false, err
	}
	err = s.verifier.Workspace.Prepare(ctx, commit)
	if _, setupFailed := errors.AsType[*workspace.SetupError](err); setupFailed {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	check := compileCheck(m)
	if check == "" {
		return true, nil
	}
	result, err := s.verifier.RunGate(ctx, run.Gate{Run: check, Timeout: run.DefaultGateTimeout})
	return result.Passed, err
}

// commit returns a commit with the fault in it.
func (s *Seeder) commit(ctx context.Context, m Mutant) (run.Commit, error) {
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
	return store.CommitFiles(ctx, s.verifier.Base, git.Tree{m.File: entry}, "A seeded fault")
}

// compileCheck returns a command that fails if a mutant does not compile, or "" if it needs no such check.
func compileCheck(m Mutant) string {
	t := toolchain.ForSource(m.File)
	if m.emptiesFile() || t == nil || t.Source.CompileCheck == "" {
		return ""
	}
	return "cd './" + strings.ReplaceAll(path.Dir(m.File), "'", `'\''`) + "' && " + t.Source.CompileCheck
}

// command is a gate's own command, or the part of it that runs the tests nearest to one file.
type command struct {
	gate   *Gate
	script string
}

// commandsFor returns the narrowed commands for a file, which usually notice a fault sooner, and then the full gates.
// The gates of other directories come last.
func (s *Seeder) commandsFor(ctx context.Context, file string, gates []*Gate) ([]command, error) {
	var narrowed, full, elsewhere []command
	for _, gate := range gates {
		if gate.Dir != "" && !strings.HasPrefix(file, gate.Dir+"/") {
			elsewhere = append(elsewhere, command{gate: gate, script: gate.Run})
			continue
		}
		full = append(full, command{gate: gate, script: gate.Run})
		c := command{gate: gate, script: toolchain.NarrowTests(gate.Gate, file, s.paths)}
		if c.script == "" {
			continue
		}
		passes, err := s.passesWithoutFault(ctx, c)
		if err != nil {
			return nil, err
		}
		if passes {
			narrowed = append(narrowed, c)
		}
	}
	return slices.Concat(narrowed, full, elsewhere), nil
}

// passesWithoutFault reports whether a narrowed command passes on the commit itself. Only then does a failure count.
func (s *Seeder) passesWithoutFault(ctx context.Context, c command) (bool, error) {
	gate := c.gate.Gate
	gate.Run = c.script
	if passes, known := s.narrowedPasses[gate.Command()]; known {
		return passes, nil
	}
	if err := s.verifier.Workspace.Prepare(ctx, s.verifier.Base); err != nil {
		return false, err
	}
	result, err := s.verifier.RunGate(ctx, gate)
	if err != nil {
		return false, err
	}
	s.narrowedPasses[gate.Command()] = result.Passed
	return result.Passed, nil
}

// countFailures runs a command on the seeded fault until it passes or has failed limit times.
func (s *Seeder) countFailures(ctx context.Context, c command, limit int) (int, error) {
	// A fault can make a loop endless. The gate's own timeout would notice that too, but much later.
	gate := c.gate.Gate
	gate.Run = c.script
	gate.Timeout = min(gate.Timeout, 3*c.gate.Duration+5*time.Second)
	for failed := range limit {
		result, err := s.verifier.RunGate(ctx, gate)
		if err != nil || result.Passed {
			return failed, err
		}
	}
	return limit, nil
}
