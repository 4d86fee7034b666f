package verify

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// usualTests match the files that decide a gate in most projects: tests, their data, and what runs them.
var usualTests = slices.Concat(testCases, testSettings)

var testCases = strings.Fields(`
	**/{test,tests,Tests,__tests__,__mocks__,__snapshots__,testdata,spec}/*
	**/*_{test,spec}.* **/test_*.* **/*.{test,spec}.* **/{test,tests}.* **/*{Test,Tests}.{java,kt,cs} **/*.{snap,bats}`)

var testSettings = append(strings.Fields(`**/{Makefile,makefile,GNUmakefile,justfile,Justfile,Taskfile.yml} **/*.mk`), runnerSettings...)

// runnerSettings are read by a test runner, whatever command starts that.
var runnerSettings = strings.Fields(`
	go.work
	**/{jest,vitest,playwright,cypress,karma,ava}.{config,conf,setup,workspace}.* **/.{mocharc,nycrc,c8rc,taprc}* **/node_modules .npmrc .yarnrc .yarnrc.yml
	**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,noxfile.py,.coveragerc} {pytest,unittest}{,.py} **/{site,user}customize.py .venv
	**/.cargo/config* .config/nextest.toml`)

// TestFiles returns a test for the files that decide a gate as a whole.
func (v Verifier) TestFiles() func(file string) bool {
	var gates toolchain.Invocation
	for _, gate := range v.Gates {
		gates.Scripts = append(gates.Scripts, toolchain.Invokes(gate.Run).Scripts...)
	}
	patterns := slices.Concat(usualTests, v.Tests)
	return func(file string) bool { return glob.Match(patterns, file) || gates.Runs(file) }
}

// ExistingTests returns the files that decide a gate which a commit changes, apart from tests that are new. A new
// file that sets tests up, such as a conftest.py, counts: it can change what the old ones do.
func (v Verifier) ExistingTests(ctx context.Context, commit run.Commit) ([]string, error) {
	restore, err := v.baseTests(ctx, commit)
	return slices.DeleteFunc(restore.Paths(), func(file string) bool { return restore[file] == git.Entry{} && !glob.Match(testSettings, file) }), err
}

// baseTests returns what must be put back for a commit to have exactly the base's tests.
func (v Verifier) baseTests(ctx context.Context, commit run.Commit) (git.Tree, error) {
	changed, err := v.Store.Changed(ctx, v.Base, commit)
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
	isTest, restore := v.TestFiles(), git.Tree{}
	hasTests := v.KeepNewTests && slices.ContainsFunc(before.Paths(), func(file string) bool { return glob.Match(testCases, file) })
	for _, file := range changed {
		isNew := before[file] == git.Entry{}
		swaysOldTests := hasTests && (glob.Match(runnerSettings, file) || takesEffectAlone(file))
		if v.KeepNewTests && isNew && !swaysOldTests {
			continue
		} else if isTest(file) {
			restore[file] = before[file]
		} else if now := testsHolder(file, before, after); now != "" {
			entry, err := v.spliced(ctx, splicerFor(file), before[file], after[now])
			if err != nil {
				return nil, err
			}
			if entry != after[now] {
				restore[now] = entry
			}
		}
	}
	return restore, nil
}

// testsHolder returns where the tests or test settings belong that a changed file had among other things. It is empty if they do not count.
func testsHolder(file string, before, after git.Tree) string {
	switch {
	case splicerFor(file) == nil, !before[file].IsFile() && (before[file] != git.Entry{} || !takesEffectAlone(file)):
		return ""
	case after[file] != git.Entry{}:
		return file
	case path.Ext(file) != ".rs":
		return "" // A manifest goes with its project.
	}
	// A module is either of two files, and never both.
	other := strings.TrimSuffix(file, ".rs") + "/mod.rs"
	if path.Base(file) == "mod.rs" {
		other = path.Dir(file) + ".rs"
	}
	if after[other].IsFile() {
		return other
	}
	return file
}

// spliced returns a file that holds both tests and other things, with the base's tests and the rest as changed.
func (v Verifier) spliced(ctx context.Context, splice splicer, before, after git.Entry) (git.Entry, error) {
	base, baseErr := v.content(ctx, before)
	changed, changedErr := v.content(ctx, after)
	if err := errors.Join(baseErr, changedErr); err != nil {
		return after, err
	}
	mixed, err := splice(base, changed)
	switch deleted := after == (git.Entry{}); {
	case err == nil && bytes.Equal(mixed, changed) && (deleted || after.IsFile()):
		return after, nil
	case err != nil, !after.IsFile():
		return before, nil //nolint:nilerr // What cannot be taken apart, or is gone with its tests, is put back whole.
	default:
		return v.Store.Write(ctx, mixed)
	}
}

// content is empty for a file that is not there.
func (v Verifier) content(ctx context.Context, file git.Entry) ([]byte, error) {
	if file == (git.Entry{}) {
		return nil, nil
	}
	return v.Store.Read(ctx, file)
}
