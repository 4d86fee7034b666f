package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
)

// This file keeps the agents of a benchmark apart from the answers. The repository's own workspaces and downloads have
// seen later commits, so a benchmark uses neither.

const (
	// benchmarkDir is the directory below a repository's that holds a [Config.Dir] for each purpose.
	benchmarkDir = "bench"
	// hiddenTestsDir is the one for [ForHiddenTests].
	hiddenTestsDir = "hidden"
)

// Purpose says what some workspaces are for. Unless it is [ForRuns], setup on a change has no network.
type Purpose int

// The purposes.
const (
	ForRuns Purpose = iota
	// ForTrials is for the agents of a benchmark. No trial gets anything that the commands of another have written.
	ForTrials
	// ForHiddenTests is for workspaces in which no agent works. Their caches are kept from one commit to any other.
	ForHiddenTests
)

// UseForHiddenTests moves a configuration from its repository's directory to that of the hidden tests.
func (c *Config) UseForHiddenTests() {
	c.Purpose, c.Dir = ForHiddenTests, filepath.Join(c.Dir, benchmarkDir, hiddenTestsDir)
}

// UseForTrial moves a configuration from its repository's directory to one that [TrialDir] has named.
func (c *Config) UseForTrial(name string) {
	c.Purpose, c.Dir = ForTrials, filepath.Join(c.Dir, benchmarkDir, filepath.Base(name))
}

// TrialDir names the directory for the trials of a benchmark that start from a base. Two bases share a directory, and
// so their downloads, only if their setup is known to install the same dependencies and nothing else.
func TrialDir(benchmark run.ID, setup run.Setup, base run.Commit, tree git.Tree) string {
	inputs := []string{setup.Run}
	if !setup.Detected || setup.Builds {
		inputs = append(inputs, string(base))
	}
	isInput := setupInputs(setup)
	for _, file := range tree.Paths() {
		if isInput(file) {
			inputs = append(inputs, file+" "+tree[file].Object)
		}
	}
	return string(benchmark) + "-" + text.Digest(inputs...)[:8]
}

// RemoveTrialDirs removes the directories of a benchmark's trials, except for some that are in use.
func RemoveTrialDirs(repoDir string, benchmark run.ID, inUse []string) error {
	parent := filepath.Join(repoDir, benchmarkDir)
	entries, _ := os.ReadDir(parent) // There are none before the first trial.
	var errs []error
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, string(benchmark)+"-") && !slices.Contains(inUse, name) {
			errs = append(errs, disk.RemoveAll(filepath.Join(parent, name)))
		}
	}
	return errors.Join(errs...)
}

// discardBenchmarks is [Discard] for the workspaces of benchmarks. Those of trials were left by a process that died.
func discardBenchmarks(repoDir string, unusedSince time.Time) error {
	parent := filepath.Join(repoDir, benchmarkDir)
	entries, _ := os.ReadDir(parent) // Most repositories have had no benchmark.
	var errs []error
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); entry.Name() == hiddenTestsDir {
			errs = append(errs, Discard(dir, unusedSince))
		} else {
			errs = append(errs, disk.RemoveAll(dir))
		}
	}
	return errors.Join(errs...)
}

// MachineDirs returns the directories of this machine that every command can read.
func (c *Config) MachineDirs() []string {
	return sandbox.ReadablePaths(slices.Concat(c.Machine.Readable, c.Grant.Expose))
}

// InstalledDirs returns the directories that hold the checkout, and whatever setup has installed or downloaded for it.
func (w *Workspace) InstalledDirs() ([]string, error) {
	layout, err := w.policy.commandLayout(false)
	return append(layout.Downloads(), layout.Tree, layout.Home), err
}
