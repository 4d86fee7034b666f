package proof

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/mutation"
	"pawl/internal/outline"
	"pawl/internal/probe"
	"pawl/internal/run"
)

// maxFaults ends a proof that has time to spare.
const maxFaults = 20

// faults returns the faults for the changed lines, in the order in which they are tried: one for each line before a
// second for any. The order depends on nothing but the change, so a resumed proof tries the same faults.
func (c change) faults(undoHunks bool) []mutation.Mutant {
	type ranked struct {
		mutation.Mutant
		round int
	}
	var all []ranked
	for _, file := range c.sources {
		perLine := map[int]int{}
		for _, m := range file.faults() {
			all = append(all, ranked{m, perLine[m.Line]})
			perLine[m.Line]++
		}
	}
	if undoHunks {
		for _, m := range c.undoneHunks() {
			all = append(all, ranked{m, 0})
		}
	}
	rand.New(rand.NewPCG(1, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Or(a.round-b.round, int(a.Kind()-b.Kind())) })
	mutants := make([]mutation.Mutant, len(all))
	for i, r := range all {
		mutants[i] = r.Mutant
	}
	return mutants
}

// faults returns the faults in a file's hunks, sorted by their kind.
func (f changedFile) faults() (mutants []mutation.Mutant) {
	if !f.now.CanSeed() {
		return nil
	}
	// A statement may span several hunks.
	seen := map[mutation.Mutant]bool{}
	for _, hunk := range f.hunks {
		for _, m := range f.now.InLines(hunk.New) {
			if !seen[m] {
				mutants, seen[m] = append(mutants, m), true
			}
		}
	}
	slices.SortStableFunc(mutants, func(a, b mutation.Mutant) int { return int(a.Kind() - b.Kind()) })
	return mutants
}

// undoneHunks returns a fault for each hunk that changes logic, provided that there are several such hunks. Undoing
// the only one would merely repeat the run without the source.
func (c change) undoneHunks() (mutants []mutation.Mutant) {
	hunks, names := 0, c.newTestedNames()
	isNewTestedName := func(name string) bool { return names[name] }
	for _, file := range c.sources {
		if file.old == nil {
			hunks++
			continue
		}
		for _, hunk := range file.hunks {
			if logic(file.old, hunk.Old) == logic(file.now, hunk.New) {
				continue
			}
			hunks++
			span := file.now.Span(hunk.New)
			removesName := slices.ContainsFunc(Words(file.now.Code[span.Start:span.End]), isNewTestedName)
			if file.now.CanSeed() && !removesName && !touchesTests(file.old, hunk.Old) && !touchesTests(file.now, hunk.New) {
				mutants = append(mutants, file.now.Undo(hunk, file.old))
			}
		}
	}
	if hunks < 2 {
		return nil
	}
	return mutants
}

// definition has a group for a name that a test can reach. In order: a function or a class, a variable at the top
// level, an export, and a method.
var definition = lazy(`(?m)\b(?:def|class|func|fun|function\*?) +(\w+)|^(?:export )?(?:const |let |var )?(\w+) *[:=]` +
	`|\bexports\.(\w+) *=|^[ \t]+(?:\w+ )*(\w+)\(.*\{$`)

// newTestedNames returns the names that the change defines and its tests use. To undo a hunk that has one may only
// remove that name, which fails even a test that asserts no more than that the name exists.
func (c change) newTestedNames() map[string]bool {
	inTests := map[string]bool{}
	for _, file := range c.tests {
		for _, w := range Words(file.now.Text) {
			inTests[w] = true
		}
	}
	names := map[string]bool{}
	for _, file := range c.sources {
		var known []string
		if file.old != nil {
			known = Words(file.old.Code)
		}
		for _, groups := range definition().FindAllStringSubmatch(file.now.Code, -1) {
			if name := strings.Join(groups[1:], ""); inTests[name] && !slices.Contains(known, name) {
				names[name] = true
			}
		}
	}
	return names
}

// withoutFaults returns the changed source files in which there is no fault.
func (c change) withoutFaults(mutants []mutation.Mutant) []string {
	files := maps.Clone(c.withoutSource)
	for _, m := range mutants {
		delete(files, m.File)
	}
	return files.Paths()
}

// logic returns the logic in some lines, without any space.
func logic(s *mutation.Source, lines git.Lines) string {
	span := s.Span(lines)
	return strings.Join(strings.Fields(s.Logic[span.Start:span.End]), "")
}

func touchesTests(s *mutation.Source, lines git.Lines) bool {
	span := s.Span(lines)
	return slices.ContainsFunc(s.Tests, func(t outline.Span) bool { return span.Start < t.End && t.Start < span.End })
}

// tryFaults tries faults until there are no more, or until it has tried enough.
func (s *session) tryFaults(ctx context.Context, mutants []mutation.Mutant) error {
	if s.evidence.hasAssertion() && s.changedParts != nil {
		// One noticed fault decides the verdict, so it is sought before any survivor takes the time of all the gates.
		for i, m := range mutants[:min(len(mutants), maxFaults)] {
			trial, err := s.try(ctx, m, s.changedParts)
			if err != nil {
				return err
			}
			if trial.NoticedBy != nil {
				s.count(m, trial)
				mutants = slices.Delete(mutants, i, i+1)
				break
			}
		}
	}
	for _, m := range mutants {
		if s.evidence.faults.Noticed > 0 {
			if err := s.repeatRest(ctx); err != nil {
				return err
			}
		}
		if s.evidence.faults.Seeded == maxFaults || len(s.gates) == 0 {
			break
		}
		gates, err := s.gatesFor(ctx, m)
		if err != nil {
			return err
		}
		trial, err := s.try(ctx, m, gates)
		if err != nil {
			return err
		}
		s.count(m, trial)
	}
	return nil
}

// gatesFor returns what runs on a fault: the nearest tests, and then all the gates.
func (s *session) gatesFor(ctx context.Context, m mutation.Mutant) ([]*probe.Gate, error) {
	if s.changedParts != nil || !slices.ContainsFunc(s.gates, func(g *probe.Gate) bool { return !s.isQuick(g) }) {
		return slices.Concat(s.changedParts, s.gates), nil
	}
	return s.seeder.NearestFirst(ctx, m.File, s.gates)
}

func (s *session) try(ctx context.Context, m mutation.Mutant, gates []*probe.Gate) (mutation.Trial, error) {
	s.report(fmt.Sprintf("%s:%d: %s", m.File, m.Line, m.Change()))
	// A test that fails at random would seem to notice faults, so a failure must repeat where that is cheap.
	failures := 1
	if s.isQuick(gates[0]) {
		failures = minFailures
	}
	return s.seeder.Try(ctx, m, gates, failures)
}

func (s *session) count(m mutation.Mutant, trial mutation.Trial) {
	faults := &s.evidence.faults
	faults.NotTried--
	switch {
	case !trial.Viable:
		faults.Discarded++
	case trial.NoticedBy != nil:
		faults.Seeded++
		faults.Noticed++
		s.noteFailureOnFault(trial)
	default:
		faults.Seeded++
		faults.Survivors = append(faults.Survivors, run.Survivor{Path: m.File, Line: m.Line, Change: m.Change()})
	}
}
