// Package deps is the pattern that sweeps a repository's dependencies. Its scan reads lockfiles, registries and
// security advisories. The findings and the report are rule-based. An agent only adds verdicts, which decide the order.
//
// A scan analyzes each project in parallel: a [policy] picks the releases to recommend, [constraints] decide which
// updates must be made together, and an [analysis] combines those results with the advisories.
//
// A [triage] then combines the findings that several files share into one [entry], and checks which verdicts of earlier
// runs still hold. The agent is asked only about the other entries, and the [report] shows them all.
//
// The words in a [scanResult] are stored with the run, and the keys and names of its findings feed digests. Changing a
// key or a name makes every loop pay again for findings that it has already handled.
//
// # Adding an ecosystem
//
// Apart from calling govulncheck, this package contains no code for any particular ecosystem. To add one:
//
//  1. In package ecosystem, add an entry to the list of supported ecosystems, with its rules for versions.
//  2. In package lockfile, add a file that defines its fileSet, and list that in supported.
//  3. In package registry, add a file that defines its backend, and list that in backends.
//
// Tests fail until the three lists agree. Reader.findFiles in package lockfile decides which files are considered.
// Remove the ecosystem from the list of unsupported tools there, and add an archive to testdata. If code does not
// import its packages by their own names, add a case to verdict.GuessNames.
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
	"pawl/internal/workspace"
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
	// OpensPullRequests is true if the run delivers its updates as pull requests.
	OpensPullRequests bool
	// HasAgent is true if there is an agent to ask.
	HasAgent bool
	// Force has the agent judge every finding again.
	Force bool
	// Limit is the approximate number of bytes of findings that the agent gets.
	Limit    int
	Settings registry.Settings
	// Now is the time from which the ages of releases are measured.
	Now time.Time

	// publicOSV replaces the URL of OSV's public API in tests.
	publicOSV string
	// isPlainText reports whether a file of the scanned commit can be edited with sed. If it is nil, all can.
	isPlainText func(file string) bool
	// workspace returns a checkout of the scanned commit. If it is nil, govulncheck does not run.
	workspace func(context.Context) (*workspace.Workspace, error)
}

// keepOpen is the comment on an issue that someone has closed too early.
const keepOpen = "Reopened, because vulnerabilities under \"Act this week\" remain. " +
	"To accept one, add it to `ignore` in the loop's file, with a reason and an end date."

// Scan implements [pattern.Pattern].
func (p Pattern) Scan(ctx context.Context, env pattern.Environment) (pattern.Findings, error) {
	if work, isAssigned := env.Assigned(); isAssigned {
		return p.scanAssigned(work)
	}
	files, err := env.Files(ctx)
	if err != nil {
		return pattern.Findings{}, err
	}
	last, err := env.Last(ctx)
	if err != nil {
		return pattern.Findings{}, err
	}
	p.isPlainText = func(file string) bool { return isPlainText(ctx, env, file) }
	p.workspace = env.Workspace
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
	t, err := p.newTriage(ctx, env, result)
	if err != nil {
		return pattern.Findings{}, err
	}
	found.Report = newReport(env, result, t).String()
	if !found.HasWork {
		return found, run.ErrorScan.Errorf(
			"it is not known whether there is work, because this could not be read: %s", text.List(failedSources))
	}
	changes := slices.Concat(keys, failedSources, t.revisions())
	if p.AppliesUpdates {
		if found.Children, err = p.splitWork(ctx, env, &result, t); err != nil {
			return found, err
		}
		found.Text = p.describeUpdates(result.Findings)
	} else {
		q := p.ask(t.due(p.Force))
		found.Text, result.AdvisoryTexts = q.text, q.advisoryTexts
		if p.HasAgent {
			changes = append(changes, subjectIDs(q.deferred)...)
		}
	}
	found.Digest = text.Digest(changes...)
	found.WorkItem = workItem(result)
	if slices.ContainsFunc(t.entries, (*entry).isUrgent) {
		found.KeepOpen = keepOpen
	}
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
