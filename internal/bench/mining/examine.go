package mining

import (
	"context"
	"slices"

	"pawl/internal/bench"
	"pawl/internal/bench/hidden"
	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/proof"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
)

// This file decides whether one change is a task. The checks that run no command come first.

const (
	// A change of more than maxSourceFiles files or maxSourceLines lines is more than one text can describe.
	maxSourceFiles = 10
	maxSourceLines = 300
)

// inspect returns the parts of a task's change, unless its files show that it is not a task.
func (m *Miner) inspect(ctx context.Context, t bench.Task) (proof.Parts, error) {
	store := m.Lab.Store()
	v := verify.Verifier{Store: store, Base: t.Base, Gates: m.Lab.Spec.Gates, Tests: m.Lab.Spec.Tests}
	files, err := store.Compare(t.Base, t.Commit).Files(ctx)
	if err != nil {
		return proof.Parts{}, err
	}
	parts, err := proof.Split(ctx, v, t.Commit)
	lines := 0
	for _, source := range parts.Sources {
		lines += len(source.Added) + len(source.Removed)
	}
	isTest := mutation.TestFiles(v)
	manifest := slices.IndexFunc(files, func(file string) bool { return toolchain.IsManifest(file) && !isTest(file) })
	switch {
	case err != nil:
		return parts, err
	case parts.SourceFiles == 0:
		return parts, bench.Reject(bench.NoSource, "it changes no source")
	case !parts.HasTests:
		return parts, bench.Reject(bench.NoTests, "it changes no test")
	case manifest >= 0:
		return parts, bench.Reject(bench.ChangesManifest, "it changes %s, and an agent has no network", files[manifest])
	case parts.SourceFiles > maxSourceFiles || lines > maxSourceLines:
		return parts, bench.Reject(bench.TooLarge, "it changes %s in %s of source",
			text.Count(lines, "line"), text.Count(parts.SourceFiles, "file"))
	default:
		return parts, nil
	}
}

// examine completes a task that has its commits and its text, or returns a [*bench.RejectedError].
func (m *Miner) examine(ctx context.Context, t bench.Task, parts proof.Parts) (bench.Task, error) {
	t.Text = m.Secrets.Redact(withoutAnswer(t.Text, parts.Sources))
	if saysTooLittle(t.Text) {
		return t, bench.Reject(bench.TextTooShort, "its text says too little: %s", t.Title())
	}
	for _, other := range m.tasks {
		if other.Text == t.Text {
			return t, bench.Reject(bench.Duplicate, "the task %s has the same text", other.ID)
		}
	}
	if err := m.checkNewWords(ctx, t, parts); err != nil {
		return t, err
	}

	m.progress("running the tests of %s: %s", t.ID, t.Title())
	tests, err := m.Lab.Open(ctx, t.Base, t.Commit, nil)
	if err != nil {
		return t, err
	}
	defer tests.Close()
	before, err := tests.Run(ctx, t.Base)
	if err != nil {
		return t, err
	}
	if before.Outcome == probe.NotLoaded {
		// The tests call something in a new way, which an agent can only match if the text describes it.
		if missing := unmentioned(parts.NewNames, t.Text); len(missing) > 0 {
			return t, rejectNames(missing)
		} else if len(parts.NewNames) == 0 {
			return t, bench.Reject(bench.UnnamedName, "its tests do not even load without the change, and need no name "+
				"that the text could give")
		}
	}
	repeat := func() (hidden.Result, error) { return tests.Repeat(ctx) }
	if t, err = sortTests(ctx, t, tests, before, repeat); err != nil {
		return t, err
	}
	t.EditTests, err = tests.BreaksBaseTests(ctx)
	return t, err
}

// checkNewWords rejects a task whose source and tests share a name or a message that neither the base nor the text has.
// An agent would have to guess it.
func (m *Miner) checkNewWords(ctx context.Context, t bench.Task, parts proof.Parts) error {
	shared := sharedWords(parts, t.Text)
	known, err := m.Lab.Store().Search(t.Base).FindValues(ctx, shared)
	if missing := hidden.Subtract(shared, known); err == nil && missing != nil {
		return rejectNames(missing)
	}
	return err
}

func rejectNames(names []string) error {
	return bench.Reject(bench.UnnamedName, "its tests need %s, which its text does not give",
		text.List(names[:min(len(names), 5)]))
}

// sortTests fills in the tests of a task, given one run of them on its base. A test counts only if it gives the same
// result twice on the base, and passes twice on the solution. repeat runs the tests on the solution again.
func sortTests(
	ctx context.Context, t bench.Task, tests *hidden.Tests, before hidden.Result, repeat func() (hidden.Result, error),
) (bench.Task, error) {
	if before.Outcome < probe.NotLoaded || before.Lacks(tests.Passing) == nil {
		return t, bench.Reject(bench.NothingFails, "no test fails without the change to the source")
	}
	if broken := hidden.Intersect(tests.Failing, before.Passing); broken != nil {
		return t, bench.Reject(bench.BreaksTests, "it breaks %s, so Pawl would not accept it", broken[0])
	}
	if err := tests.CheckCopies(ctx, t.Base); err != nil {
		return t, err
	}
	again, err := tests.Run(ctx, t.Base)
	if err != nil {
		return t, err
	}
	after, err := repeat()
	if err != nil {
		return t, err
	}
	steady := hidden.Intersect(tests.Passing, after.Passing)
	t.FailToPass = again.Lacks(before.Lacks(steady))
	t.PassToPass = append([]string{}, hidden.Intersect(hidden.Intersect(steady, before.Passing), again.Passing)...)
	if t.FailToPass == nil || again.Outcome != before.Outcome {
		return t, bench.Reject(bench.Flaky, "its tests give different results when they run again")
	}
	t.AllowRed = len(tests.Failing) > 0
	for _, gate := range tests.Gates {
		t.Gates = append(t.Gates, gate.Name)
	}
	return t, nil
}
