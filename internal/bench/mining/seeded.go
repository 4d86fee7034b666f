package mining

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"pawl/internal/bench"
	"pawl/internal/bench/hidden"
	"pawl/internal/probe"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// faultsPerTask limits the faults that are tried, in tests that notice few of them.
	faultsPerTask = 10
	// maxNamedTests limits the tests that the text of a seeded task lists.
	maxNamedTests = 10
)

// Faults seeds faults in a commit, until the miner has come across limit tasks in all.
func (m *Miner) Faults(ctx context.Context, commit run.Commit, limit int) error {
	// The faults of an earlier commit are as good, and results for them may exist.
	for _, id := range slices.Sorted(maps.Keys(m.tasks)) {
		if t := m.tasks[id]; t.Origin == bench.Seeded && len(m.found.Tasks) < limit {
			m.found.Tasks = append(m.found.Tasks, t)
		}
	}
	wanted := limit - len(m.found.Tasks)
	if wanted <= 0 {
		return nil
	}
	m.progress("running the tests of %s, to seed faults there", commit.Short())
	tests, err := m.Lab.Open(ctx, commit, commit, nil)
	if rejection, ok := errors.AsType[*bench.RejectedError](err); ok && ctx.Err() == nil {
		m.note("No fault can be seeded, because %s", rejection.Detail)
		return nil
	} else if err != nil {
		return err
	}
	defer tests.Close()
	faults, seeder, err := tests.Faults(ctx)
	if err != nil {
		return err
	}
	repeat := sync.OnceValues(func() (hidden.Result, error) { return tests.Repeat(ctx) })

	tried := 0
	for _, fault := range faults {
		// The ID leaves out the commit and the line, so that a later commit does not get the same fault again.
		id := "seeded-" + text.Digest(fault.File, fault.Original, fault.Mutated)[:8]
		if _, isKnown := m.tasks[id]; isKnown || fault.Original == "" {
			continue
		}
		if len(m.found.Tasks) >= limit || tried == faultsPerTask*wanted {
			break
		}
		if m.rejected[id] == "" {
			tried++
		}
		_, err := m.consider(ctx, id, m.found.RejectedFaults, func() (bench.Task, error) {
			faulty, err := seeder.Seed(ctx, fault)
			if err != nil {
				return bench.Task{}, err
			}
			return m.examineFault(ctx, bench.Task{ID: id, Commit: commit, Base: faulty, Origin: bench.Seeded}, tests, repeat)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Miner) examineFault(
	ctx context.Context, t bench.Task, tests *hidden.Tests, repeat func() (hidden.Result, error),
) (bench.Task, error) {
	before, err := tests.Run(ctx, t.Base)
	if err != nil {
		return t, err
	}
	if before.Outcome == probe.NotLoaded {
		return t, bench.Reject(bench.TestsFail, "the fault breaks the build")
	}
	if t, err = sortTests(ctx, t, tests, before, repeat); err != nil {
		return t, err
	}
	var patch strings.Builder
	if err := m.Lab.Store().Compare(t.Commit, t.Base).WritePatch(ctx, &patch); err != nil {
		return t, err
	}
	t.Patches = []string{patch.String()}
	if !utf8.ValidString(t.Patches[0]) || m.Secrets.Redact(t.Patches[0]) != t.Patches[0] {
		return t, bench.Reject(bench.BadPatch, "its lines cannot be stored")
	}
	t.Text = "Fix the bug that makes " + t.FailToPass[0] + " fail.\n\n" +
		"The bug is in the source, and the tests are right. These tests fail:\n- " +
		strings.Join(t.FailToPass[:min(len(t.FailToPass), maxNamedTests)], "\n- ")
	return t.Restore(ctx, m.Lab.Repo, m.Lab.Store())
}
