package verify

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// These patterns match the tests, test scripts and test settings of most projects.
var (
	// testCases are the tests and their data.
	testCases = toolchain.Collect(func(t *toolchain.Toolchain) []string { return t.Tests.Cases })
	// runnerSettings are read by a test runner, whichever command starts it.
	runnerSettings = toolchain.Collect(func(t *toolchain.Toolchain) []string { return t.Tests.Settings })
	// testSettings are the runnerSettings and the files that define the commands which start the tests.
	testSettings = slices.Concat(
		toolchain.Collect(func(t *toolchain.Toolchain) []string { return t.Tests.Scripts }), runnerSettings)
)

// absent is the entry of a file that is not in a tree.
var absent git.Entry

// TestFiles returns a function that reports whether a file, as a whole, decides the gates. That is true of the usual
// tests and test settings, of the files that match the given patterns, and of the scripts that the gates run.
func TestFiles(gates []run.Gate, patterns []string) func(file string) bool {
	var invoked toolchain.Invocation
	for _, gate := range gates {
		invoked.Scripts = append(invoked.Scripts, toolchain.ParseCommand(gate.Command()).Scripts...)
	}
	patterns = slices.Concat(testCases, testSettings, patterns)
	return func(file string) bool {
		// A test runner finds some of its settings only in the directory in which it starts.
		isSettingOf := func(gate run.Gate) bool {
			name, isInside := strings.CutPrefix(file, gate.Dir+"/")
			return isInside && glob.Match(runnerSettings, name)
		}
		return glob.Match(patterns, file) || invoked.Runs(file) || slices.ContainsFunc(gates, isSettingOf)
	}
}

// isTestSetting reports whether a file that decides the gates does so as a setting or a script, and not as a test.
func isTestSetting(file string) bool {
	_, isMixed := toolchain.MixedFileFor(file)
	isSource := toolchain.ForSource(file) != nil
	return glob.Match(testSettings, file) || !isSource && isMixed
}

// EditedTests returns the tests, test scripts and test settings that a commit changes, except for new tests.
// A new file of test settings is included, because it can change what the existing tests do.
func (v Verifier) EditedTests(ctx context.Context, commit run.Commit) ([]string, error) {
	baseTests, err := v.baseTests(ctx, commit)
	if err != nil {
		return nil, err
	}
	isNewTest := func(file string) bool { return baseTests[file] == absent && !glob.Match(testSettings, file) }
	return slices.DeleteFunc(baseTests.Paths(), isNewTest), nil
}

// baseTests returns the entries that must be replaced in a commit to give it exactly the base's tests.
func (v Verifier) baseTests(ctx context.Context, commit run.Commit) (git.Tree, error) {
	changed, err := v.Store.Compare(v.Base, commit).Files(ctx)
	if err != nil {
		return nil, err
	}
	before, err := v.Store.Tree(ctx, v.Base)
	if err != nil {
		return nil, err
	}
	after, err := v.Store.Tree(ctx, commit)
	if err != nil {
		return nil, err
	}
	if v.KeepNewTests {
		changed = withoutNewTests(changed, before)
	}

	isTest := TestFiles(v.Gates, v.Tests)
	replacements := git.Tree{}
	for _, file := range changed {
		mixed, ok := toolchain.MixedFileFor(file)
		if isTest(file) {
			// A build file among the tests may list the product's source files, which a change must be able to add to.
			isEdited := before[file].IsFile() && after[file].IsFile()
			if mixed.SpliceTest == nil || !isEdited || glob.Match(testSettings, file) {
				replacements[file] = before[file]
				continue
			}
			mixed.Splice = mixed.SpliceTest
		}
		if !ok {
			continue
		}
		target := spliceTarget(mixed, file, before, after)
		if target == "" {
			continue
		}
		entry, err := spliceEntries(ctx, v.Store, mixed.Splice, before[file], after[target])
		if err != nil {
			return nil, err
		}
		if entry != after[target] {
			replacements[target] = entry
		}
	}
	return replacements, nil
}

// withoutNewTests removes the new files from a list of changed files, except those that could affect the base's tests.
func withoutNewTests(changed []string, base git.Tree) []string {
	baseHasTests := slices.ContainsFunc(base.Paths(), func(file string) bool { return glob.Match(testCases, file) })
	return slices.DeleteFunc(slices.Clone(changed), func(file string) bool {
		if base[file] != absent {
			return false
		}
		mixed, _ := toolchain.MixedFileFor(file)
		affectsBaseTests := baseHasTests && (mixed.ReadImplicitly || glob.Match(runnerSettings, file))
		return !affectsBaseTests
	})
}

// spliceTarget returns the path at which the base's tests in a changed mixed file belong, or "" if they do not count.
func spliceTarget(mixed toolchain.MixedFile, file string, before, after git.Tree) string {
	isNew := before[file] == absent
	switch {
	case isNew && !mixed.ReadImplicitly, !isNew && !before[file].IsFile():
		return ""
	case after[file] != absent:
		return file
	case mixed.OtherPath == nil:
		return "" // A manifest may be deleted along with its project.
	case after[mixed.OtherPath(file)].IsFile():
		return mixed.OtherPath(file)
	default:
		return file
	}
}

// spliceEntries returns a mixed file with the base's tests, and with everything else as the change has it.
func spliceEntries(
	ctx context.Context, store *git.Store, splice toolchain.Splicer, before, after git.Entry,
) (git.Entry, error) {
	base, err := readEntry(ctx, store, before)
	if err != nil {
		return absent, err
	}
	changed, err := readEntry(ctx, store, after)
	if err != nil {
		return absent, err
	}
	spliced, err := splice(base, changed)
	switch {
	case err != nil:
		return before, nil //nolint:nilerr // A file that cannot be parsed is restored as a whole.
	case bytes.Equal(spliced, changed) && (after == absent || after.IsFile()):
		return after, nil
	case !after.IsFile():
		return before, nil // The file is gone along with its tests, or has become a link.
	default:
		return store.Write(ctx, spliced)
	}
}

// readEntry returns no content for a file that is absent.
func readEntry(ctx context.Context, store *git.Store, file git.Entry) ([]byte, error) {
	if file == absent {
		return nil, nil
	}
	return store.Read(ctx, file)
}

// ChangedTests lists the tests, test scripts and test settings that differ between the base and a commit.
// It runs nothing, so the verifier needs no workspace.
func (v Verifier) ChangedTests(ctx context.Context, commit run.Commit) ([]string, error) {
	tests, err := v.baseTests(ctx, commit)
	return tests.Paths(), err
}

// WithTestsOf returns a commit that has the source of one commit and the tests of another.
func (v Verifier) WithTestsOf(ctx context.Context, source, tests run.Commit) (run.Commit, error) {
	v.Base, v.KeepNewTests = tests, false
	replacements, err := v.baseTests(ctx, source)
	if err != nil || len(replacements) == 0 {
		return source, err
	}
	return v.Store.CommitFiles(ctx, source, replacements, "The change with other tests")
}
