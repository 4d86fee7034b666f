package runner

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pawl/internal/childrun"
	"pawl/internal/epic"
	"pawl/internal/pulls"
	"pawl/internal/run"
)

// ChildHost carries out child runs in the way that it carries out their parent: with the same tracing, the same
// watcher and the same notices.
type ChildHost interface {
	// Start runs the job of a new child.
	Start(context.Context, Job) (run.Run, error)
	// Continue continues an earlier run as a child of the run that the cap belongs to.
	Continue(ctx context.Context, earlier run.Handoff, parentCap run.Cap) (run.Run, error)
}

// runChildren carries out the child runs that the scan has asked for. If the run has no work of its own, the result
// says how the run ends.
func (p *pipeline) runChildren(ctx context.Context, scanned run.Scanned) error {
	defer p.yieldToChildren()()
	sequence := childrun.Sequence{Ledger: p.ledger, Journal: p.journal, Launcher: launcher{p}}
	if err := sequence.Run(ctx, scanned.Children); err != nil || !scanned.OnlyChildren {
		return err
	}
	return childrun.Conclude(p.journal.Summary().Children)
}

// buildFeatures carries out the child runs of an epic.
func (p *pipeline) buildFeatures(ctx context.Context, scanned run.Scanned, prepared run.Prepared) error {
	defer p.yieldToChildren()()
	children := launcher{p}
	return epic.Epic{
		Ledger:    p.ledger,
		Journal:   p.journal,
		Checkouts: p.checkouts,
		Repo:      p.job.Repo,
		Start:     children.startWith,
		Continue:  children.Continue,
	}.Build(ctx, scanned.Children, prepared.Gates)
}

// yieldToChildren prepares for child runs, and returns the function to call after them.
func (p *pipeline) yieldToChildren() (done func()) {
	// The children can then use the workspaces, with whatever setup has installed there.
	p.checkouts.Release()
	// Each child notices a stop by itself, and knows whether it has a model call to finish first.
	p.models.AddInFlight(1)
	return func() { p.models.AddInFlight(-1) }
}

// launcher implements [childrun.Launcher].
type launcher struct{ p *pipeline }

func (l launcher) parentCap() run.Cap {
	return run.ParentCap(l.p.journal.Summary().ID, l.p.journal.Spec().RunCap())
}

func (l launcher) Start(ctx context.Context, work run.ChildWork) (run.Run, error) {
	spec := l.p.journal.Spec()
	if work.OnlyReports {
		spec.Level, spec.DeclaredLevel, spec.OpensPullRequest = run.L1, run.L1, false
		spec.Evals, spec.Sidecars = nil, nil
	}
	if spec.OpensPullRequest && work.OpensPull() {
		l.p.publisher.Tracker.Invalidate() // Earlier children have opened pull requests.
		if err := pulls.CheckLimit(ctx, l.p.publisher, run.WorkItem{ID: work.WorkID}, spec.MaxOpen); err != nil {
			return run.Run{}, err
		}
	}
	spec.Assigned, spec.Notes, spec.MaintenanceOnly = &work, nil, false
	return l.startWith(ctx, work.Run, spec)
}

// startWith runs a new child under the parent's cap.
func (l launcher) startWith(ctx context.Context, id run.ID, spec run.Spec) (run.Run, error) {
	spec.SetParentCap(l.parentCap())
	job := l.p.job
	job.Spec, job.ID, job.UnderParent = spec, id, true
	job.Slot, job.Resume, job.Past, job.Initial = nil, "", nil, nil
	return job.Children.Start(ctx, job)
}

func (l launcher) Continue(ctx context.Context, earlier run.Handoff) (run.Run, error) {
	return l.p.job.Children.Continue(ctx, earlier, l.parentCap())
}

// withRunIDs returns the work with an ID for each new run.
func withRunIDs(children []run.ChildWork) []run.ChildWork {
	children = slices.Clone(children)
	for i := range children {
		children[i].Run = cmp.Or(children[i].Run, run.NewID())
	}
	return children
}

// describeChildren lists the work of child runs for the user.
func describeChildren(children []run.ChildWork) string {
	lines := make([]string, len(children))
	for i, work := range children {
		lines[i] = "- " + work.Title
	}
	return strings.Join(lines, "\n")
}
