package deps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/reach"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// scanFiles analyzes every project among a commit's files.
func (p Pattern) scanFiles(ctx context.Context, files toolchain.Files) scanResult {
	p.Options.Ignore = ignoredAt(p.Options, p.Now)
	client := registry.NewClient(p.Settings, p.Options.MinAge > 0)
	defer client.Close()
	failures := &failureLog{}
	reader := &lockfile.Reader{
		Files: files, Exclude: p.Options.Exclude, Remote: client.MavenRemote(ctx), IsPlainText: p.isPlainText,
	}
	projects := p.readProjects(reader, failures)
	installed, remarks := listPackages(projects, p.Options.Ignore)
	advisories := p.newAdvisorySource(ctx, client, failures, projects, files)
	advisories.start(ctx, installed)

	findings := make([][]finding, len(projects))
	var wg sync.WaitGroup
	for i, project := range projects {
		lookup, err := client.NewLookup(project, files)
		if err != nil {
			failures.add(project.File, err)
			lookup = func(context.Context, *lockfile.Package) (*registry.Listing, error) { return nil, errReported }
		}
		a := analysis{
			project:     project,
			policy:      policy{project: project, ignore: p.Options.Ignore, minAge: p.Options.MinAge, now: p.Now},
			constraints: newConstraints(project, p.Options.Together),
			client:      client,
			lookup:      lookup,
			advisories:  advisories,
			failures:    failures,
		}
		wg.Go(func() { findings[i] = a.findings(ctx) })
	}
	wg.Wait()
	advisories.wait()
	for i, project := range projects {
		p.checkReach(ctx, project, files, advisories.matchInstalled(), findings[i])
	}

	result := scanResult{
		Date:       p.Now.UTC(),
		Exceptions: p.Options.Exceptions,
		Findings:   slices.Concat(findings...),
		Failures:   failures.sorted(),
		Remarks:    slices.Concat(remarks, describeNotCovered(projects, reader.Examples(projects)), advisories.remarks),
		Packages:   len(installed),
	}
	for _, project := range projects {
		result.Files = append(result.Files, project.File)
	}
	slices.SortFunc(result.Findings, byUrgency)
	return result
}

// checkReach adds govulncheck's answers to the findings of a Go project. The sweep needs no sandbox, so without one the
// answers are unknown.
func (p Pattern) checkReach(
	ctx context.Context, project *lockfile.Project, files toolchain.Files, matches osv.Matches, findings []finding,
) {
	isVulnerable := func(f finding) bool { return f.Kind == vulnerable }
	if project.Ecosystem != ecosystem.Go || p.workspace == nil || !slices.ContainsFunc(findings, isVulnerable) {
		return
	}
	var results reach.Results
	w, err := p.workspace(ctx)
	if err == nil {
		results = reach.Check(ctx, w, project, files, matches)
	}
	for i, f := range findings {
		for _, advisory := range f.Advisories {
			result := results.For(f.Moves[0].Name, advisory)
			if err != nil {
				result.Reason = text.FirstLine(err.Error(), 300)
			}
			findings[i].Reach = append(findings[i].Reach, result)
		}
	}
}

// readProjects returns the projects among a commit's files, and logs every part of them that cannot be read.
func (p Pattern) readProjects(reader *lockfile.Reader, failures *failureLog) []*lockfile.Project {
	projects, unreadable := reader.ReadAll()
	for _, f := range slices.Concat(unreadable, reader.Unsupported(projects)) {
		failures.add(f.File, f.Cause)
	}
	for _, project := range projects {
		for _, gap := range project.Gaps {
			if gap.Package == "" || !selectors(p.Options.Ignore).matchName(project.Ecosystem, gap.Package) {
				failures.add(gap.File, gap.Cause, nonEmpty(gap.Package)...)
			}
		}
	}
	return projects
}

// describeNotCovered returns a remark for each kind of dependency that some projects have but do not list, and
// one for the examples that were left out.
func describeNotCovered(projects []*lockfile.Project, examples []string) (remarks []string) {
	files := map[string][]string{}
	for _, p := range projects {
		if p.NotCovered != "" {
			files[p.NotCovered] = append(files[p.NotCovered], p.File)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(files)) {
		remarks = append(remarks, subject+" are not checked for "+text.List(files[subject])+".")
	}
	if len(examples) > 0 {
		remarks = append(remarks, "Left out as examples or test data: "+text.List(examples)+".")
	}
	return remarks
}

// listPackages returns the distinct packages to check, and remarks about those that are left out.
func listPackages(projects []*lockfile.Project, ignore selectors) (packages []osv.Package, remarks []string) {
	seen := map[osv.Package]bool{}
	ignored := map[string]bool{}
	for _, p := range projects {
		if len(p.Unpinned) > 0 {
			remarks = append(remarks, fmt.Sprintf("Not pinned in %s, so not checked: %s.", p.File, text.List(p.Unpinned)))
		}
		if len(p.Undescribed) > 0 {
			remarks = append(remarks, fmt.Sprintf("The registry does not say what these packages of %s depend on: %s.",
				p.File, text.List(sortedSet(p.Undescribed))))
		}
		for _, pkg := range p.Packages {
			id := osvPackage(p, pkg.Name, pkg.Version)
			switch {
			case ignore.matchName(p.Ecosystem, pkg.Name):
				ignored[pkg.Name] = true
			case !seen[id]:
				seen[id] = true
				packages = append(packages, id)
			}
		}
	}
	if len(ignored) > 0 {
		remarks = append(remarks, "The loop ignores "+text.Count(len(ignored), "package")+".")
	}
	return packages, remarks
}

func osvPackage(p *lockfile.Project, name, version string) osv.Package {
	return osv.Package{Ecosystem: p.Ecosystem, Name: name, Version: version}
}

// errReported is the error of a lookup whose cause is already in the failure log.
var errReported = errors.New("the settings could not be read")

// failureLog collects failures, and groups those with the same source and cause. It is safe for concurrent use.
type failureLog struct {
	mu       sync.Mutex
	failures []failure
}

// add records that a source could not be read, either at all or for some packages.
func (l *failureLog) add(source string, err error, packages ...string) {
	if errors.Is(err, errReported) {
		return
	}
	cause := text.FirstLine(strings.ReplaceAll(err.Error(), "\n", " "), 300)
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, f := range l.failures {
		if f.Source == source && f.Cause == cause {
			l.failures[i].Packages = append(l.failures[i].Packages, packages...)
			return
		}
	}
	l.failures = append(l.failures, failure{Source: source, Cause: cause, Packages: packages})
}

// sorted returns the failures in an order that does not depend on when they happened.
func (l *failureLog) sorted() []failure {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, f := range l.failures {
		l.failures[i].Packages = sortedSet(f.Packages)
	}
	slices.SortFunc(l.failures, func(a, b failure) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Cause, b.Cause))
	})
	return l.failures
}

// inParallel calls fn for every item, several at a time.
func inParallel[T any](items []T, fn func(T)) {
	var group errgroup.Group
	group.SetLimit(fetch.Parallel)
	for _, item := range items {
		group.Go(func() error {
			fn(item)
			return nil
		})
	}
	_ = group.Wait() // The goroutines return no errors.
}
