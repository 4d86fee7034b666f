package verify

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/testresult"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// A gate may name a test that is yet to be written. Such a gate cannot pass with exactly the base's tests, so it gets
// the base's tests and the ones that it names. Every other gate still gets exactly the base's tests.

// lacksTest reports whether a gate that cannot start on the base only runs a test script that the base does not have.
func (v Verifier) lacksTest(ctx context.Context, gate run.Gate) (bool, error) {
	if !v.AllowUnwritten {
		return false, nil
	}
	base, err := v.Store.Tree(ctx, v.Base)
	return slices.ContainsFunc(toolchain.ParseCommand(gate.Command()).Scripts, func(script string) bool {
		isTest := glob.Match(slices.Concat(testCases, v.Tests), script) && !glob.Match(testSettings, script)
		return isTest && !slices.ContainsFunc(base.Paths(), func(file string) bool { return isPathOf(script, file) })
	}), err
}

// markNewTests finds the new tests that each gate names. original holds the base's version of the changed tests.
func (c *comparison) markNewTests(ctx context.Context, commit run.Commit, original git.Tree) (err error) {
	c.unwritten = make([]newTests, len(c.own))
	if v := c.verifier; v.KeepNewTests && v.AllowUnwritten {
		v.KeepNewTests = false // original lacks the new files.
		if original, err = v.baseTests(ctx, commit); err != nil {
			return err
		}
	}
	for i, before := range c.before {
		if !c.verifier.AllowUnwritten || before.Passed || len(original) == 0 {
			continue
		}
		if c.unwritten[i], err = c.findNewTests(ctx, i, commit, original); err != nil {
			return err
		}
		c.own[i].NewTest = !c.unwritten[i].isEmpty()
	}
	return nil
}

func (c *comparison) findNewTests(
	ctx context.Context, i int, commit run.Commit, original git.Tree,
) (found newTests, err error) {
	v := c.verifier
	base, baseErr := v.Store.Tree(ctx, v.Base)
	changed, changedErr := v.Store.Tree(ctx, commit)
	if err := errors.Join(baseErr, changedErr); err != nil {
		return found, err
	}
	words, isTest := wordsOf(v.Gates[i]), TestFiles(v.Gates, v.Tests)
	files := slices.DeleteFunc(original.Paths(), isTestSetting)
	for _, file := range files {
		if base[file] == absent && namesNewFile(words, file, base, isTest) {
			found.added = append(found.added, file)
		}
	}
	for _, name := range selectorsOf(v.Gates[i]) {
		had, hadErr := filesWith(ctx, v.Store, base, files, name)
		has, hasErr := filesWith(ctx, v.Store, changed, files, name)
		if err := errors.Join(hadErr, hasErr); err != nil {
			return found, err
		}
		ranOnBase := slices.ContainsFunc(c.baselines[i].Ran, func(test string) bool { return containsFold(test, name) })
		if had != nil || has == nil || ranOnBase {
			continue
		}
		found.selectors = append(found.selectors, name)
		for _, file := range has {
			if base[file] == absent {
				found.added = union(found.added, []string{file})
			} else {
				found.extended = union(found.extended, []string{file})
			}
		}
	}
	// A file of the base may have other edits too, so it counts only if the gate runs none of its original tests.
	if !found.selectsAll(c.passing[i]) {
		found.extended = nil
	}
	return found, nil
}

// filesWith returns those of some files whose path or content has a name in it.
func filesWith(
	ctx context.Context, store *git.Store, tree git.Tree, files []string, name string,
) (found []string, err error) {
	for _, file := range files {
		if !tree[file].IsFile() {
			continue
		}
		content, err := store.Read(ctx, tree[file])
		if err != nil {
			return nil, err
		}
		if containsFold(path.Base(file), name) || containsFold(string(content), name) {
			found = append(found, file)
		}
	}
	return found, nil
}

// runWithNewTests gives a gate that has failed with the replaced tests another run, with the new tests that it names.
// If that run shows nothing better, runWithNewTests returns the failed result.
func (c *comparison) runWithNewTests(
	ctx context.Context, i int, commit run.Commit, replaced git.Tree, failed run.GateResult,
) (run.GateResult, error) {
	named := c.unwritten[i]
	kept := maps.Clone(replaced)
	maps.DeleteFunc(kept, func(file string, entry git.Entry) bool {
		// A new test may need new data and new helpers, but no setting, which could change what the other tests do.
		return entry == absent && !isTestSetting(file) || slices.Contains(named.extended, file)
	})
	// The new tests may fail here, because they may need edits to shared fixtures. They have passed with those.
	e, started, err := c.runAlone(ctx, i, commit, kept, true)
	if err != nil || !started {
		return failed, err
	}
	x := c.expect(i)
	failedNew := slices.DeleteFunc(e.named(testresult.Failed), func(test string) bool { return !named.has(test) })
	x.Failed, x.Tolerated, x.ExitCode = union(x.allowed(), failedNew), true, e.exit.Code
	result := x.result([]execution{e}, failed.Base)
	// An original test may be named like a new file, or be skipped by it, so only a selector shows that none has run.
	skipped := e.named(testresult.Skipped)
	if !result.Passed || named.extended != nil && named.selectsAll(union(e.ran(), skipped)) {
		return result, nil
	}
	if independent, err := c.passWithoutNewTests(ctx, i, commit, replaced, skipped); err != nil || !independent {
		return failed, err
	}
	return result, nil
}

// passWithoutNewTests reports whether the original tests that a gate runs beside the new ones pass by themselves.
// The new files are emptied, because the gate fails if they are gone. skipped lists the tests that did not run
// beside them.
func (c *comparison) passWithoutNewTests(
	ctx context.Context, i int, commit run.Commit, replaced git.Tree, skipped []string,
) (bool, error) {
	v := c.verifier
	changed, treeErr := v.Store.Tree(ctx, commit)
	empty, writeErr := v.Store.Write(ctx, nil)
	if err := errors.Join(treeErr, writeErr); err != nil {
		return false, err
	}
	emptied := maps.Clone(replaced)
	for _, file := range c.unwritten[i].added {
		emptied[file] = git.Entry{Mode: changed[file].Mode, Object: empty.Object}
	}
	e, started, err := c.runAlone(ctx, i, commit, emptied, c.baselines[i].Tolerated)
	if err != nil || !started {
		return false, err
	}
	verdict := c.expect(i).judge(e)
	if verdict.isGreen() || len(intersect(verdict.broken, union(c.passing[i], skipped))) > 0 {
		return verdict.isGreen(), nil
	}
	// Many runners reject an empty file. That is the cause, unless the gate also runs a test that the base has.
	base, err := v.Store.Tree(ctx, v.Base)
	invoked := toolchain.ParseCommand(v.Gates[i].Command())
	isOriginal := func(file string) bool {
		return invoked.Runs(file) && (c.own[i].Tests == nil || glob.Match(testCases, file))
	}
	return !slices.ContainsFunc(base.Paths(), isOriginal), err
}

// runAlone runs one gate on a commit in which some files are replaced. The earlier gates whose tests are not known run
// first, because they may build what it needs. started is false if setup fails.
func (c *comparison) runAlone(
	ctx context.Context, i int, commit run.Commit, files git.Tree, tolerate bool,
) (e execution, started bool, err error) {
	v := c.verifier
	if commit, err = v.Store.CommitFiles(ctx, commit, files, "The change with the tests that a gate names"); err != nil {
		return e, false, err
	}
	err = v.Prepare(ctx, commit)
	if _, failed := errors.AsType[*workspace.SetupError](err); failed {
		return e, false, nil
	}
	for earlier := 0; earlier < i && err == nil; earlier++ {
		if c.own[earlier].Tests == nil {
			_, err = v.runner().run(ctx, v.Gates[earlier], false)
		}
	}
	if err == nil {
		e, err = v.runner().run(ctx, v.Gates[i], tolerate)
	}
	return e, true, err
}
