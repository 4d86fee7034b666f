// Package deps is the pattern that sweeps a repository's dependencies. Its scan reads lockfiles, registries and
// security advisories. The findings and the report are rule-based, and an agent only adds notes to them.
//
// A scan analyzes each project in parallel: a [policy] picks the releases to recommend, [constraints] decide which
// updates must be made together, and an [analysis] combines those results with the advisories.
//
// The words in a [scanResult] are stored with the run, and the keys and names of its findings feed digests. Changing a
// key or a name makes every loop pay again for findings that it has already handled.
//
// # Adding an ecosystem
//
// This package and package osv contain no code for any particular ecosystem. To add one:
//
//  1. In package ecosystem, add an entry to the list of supported ecosystems, with its rules for versions.
//  2. In package lockfile, add a file that defines its fileSet, and list that in supported.
//  3. In package registry, add a file that defines its backend, and list that in backends.
//
// Tests fail until the three lists agree. Reader.findFiles in package lockfile decides which files are considered.
// Remove the ecosystem from the list of unsupported tools there, and add an archive to testdata.
package deps

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Pattern implements [pattern.Scripted] for a deps loop.
type Pattern struct {
	// Options contains the loop's options.
	Options run.PatternOptions
	// Root is the directory that a relative path to local advisories starts from.
	Root string
	// Prompt is the text that the loop adds to the task.
	Prompt string
	// AppliesUpdates is true if the run makes the safe updates.
	AppliesUpdates bool
	// Limit is the approximate number of bytes of findings that the agent gets.
	Limit    int
	Settings registry.Settings
	// Now is the time from which the ages of releases are measured.
	Now time.Time

	// publicOSV replaces the URL of OSV's public API in tests.
	publicOSV string
	// isPlainText reports whether a file of the scanned commit can be edited with sed. If it is nil, all can.
	isPlainText func(file string) bool
}

// Scan implements [pattern.Pattern].
func (p Pattern) Scan(ctx context.Context, env pattern.Environment) (pattern.Findings, error) {
	files, err := env.Files(ctx)
	if err != nil {
		return pattern.Findings{}, err
	}
	last, err := env.Last(ctx)
	if err != nil {
		return pattern.Findings{}, err
	}
	p.isPlainText = func(file string) bool { return isPlainText(ctx, env, file) }
	result := p.scanFiles(ctx, files)
	if ctx.Err() != nil {
		return pattern.Findings{}, context.Cause(ctx)
	}
	result.compareWith(last)

	keys, failedSources := result.keys(), result.failedSources()
	found := pattern.Findings{HasWork: len(result.Findings) > 0, Keys: keys}
	if len(failedSources) > 0 {
		// Findings that could not be checked may still exist, so keep them to avoid reporting them as new next time.
		found.Keys = sortedSet(slices.Concat(keys, last.Findings))
	} else if !found.HasWork {
		found.Clean = true
		found.Text = result.describeClean()
		return found, nil
	}
	found.Report = report{scanResult: result}.String()
	if !found.HasWork {
		return found, run.ErrorScan.Errorf(
			"it is not known whether there is work, because this could not be read: %s", text.List(failedSources))
	}
	found.Digest = text.Digest(slices.Concat(keys, failedSources)...)
	found.Text = p.describeForAgent(result.Findings)
	found.WorkItem = workItem(result.Findings)
	found.Data, err = json.Marshal(result)
	return found, err
}

// isPlainText reports whether a file of the base is neither a symbolic link nor in UTF-16, as PowerShell writes files.
func isPlainText(ctx context.Context, env pattern.Environment, file string) bool {
	tree, err := env.Store().Tree(ctx, env.Base().Commit)
	if err != nil || !tree[file].IsFile() {
		return false
	}
	content, err := env.Store().Read(ctx, tree[file])
	return err == nil && !slices.Contains(content, 0)
}

// workItem returns the one work item for all safe updates. Its pull request is updated when the set of updates changes.
func workItem(findings []finding) run.WorkItem {
	item := run.WorkItem{ID: "updates", Task: "Apply the safe dependency updates."}
	for _, f := range findings {
		if f.Script != "" {
			item.Digest = text.Digest(item.Digest, f.changeName())
		}
	}
	return item
}

// sortedSet sorts a list and removes its duplicates, in place.
func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

// nonEmpty returns the strings that are not empty.
func nonEmpty(list ...string) []string {
	return slices.DeleteFunc(list, func(s string) bool { return s == "" })
}

// oneLine replaces each run of white space with a single space.
func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
