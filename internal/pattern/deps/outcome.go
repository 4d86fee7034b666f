package deps

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// outcome is what has become of the update of one finding.
type outcome struct {
	// applied means that the update is in a change that was delivered.
	applied bool
	// pull is the pull request of a child run that has the update.
	pull string
	// leftOut says why an update that should have been made was not.
	leftOut string
}

func (o outcome) isMade() bool { return o.applied || o.pull != "" }

// readOutcomes records which updates are in the delivered files, regardless of what the tools or the agent claimed.
func (p Pattern) readOutcomes(r *report, result pattern.Result) {
	check := p.newUpdateCheck(result.Files)
	for i, f := range r.Findings {
		// A fix without a script may still have been installed as a side effect of another update.
		hasFix := f.Kind == vulnerable && f.Moves[0].To != "" && !f.isStdlib() && f.WorkID == ""
		switch {
		case (f.Script != "" || hasFix) && check(f):
			r.outcomes[i] = outcome{applied: true}
		case f.Script != "":
			why := cmp.Or(result.Omitted[f.changeName()], "it is not in a change that passed the gates")
			r.outcomes[i] = outcome{leftOut: why}
		}
	}
}

// readChildOutcomes records what has become of the updates that belong to child runs, whether those are this run's
// children or those of an earlier run.
func (p Pattern) readChildOutcomes(
	ctx context.Context, env pattern.Environment, r *report, result pattern.Result,
) error {
	var workIDs []string
	for i, f := range r.Findings {
		if f.Script != "" && result.WithheldReason != "" {
			r.Findings[i].WorkID = workUpdates // An earlier run may have delivered it.
		}
		workIDs = appendNew(workIDs, nonEmpty(r.Findings[i].WorkID)...)
	}
	for _, workID := range workIDs {
		child, err := p.lastChild(ctx, env, workID, result)
		if err != nil {
			return err
		}
		check := func(finding) bool { return false }
		if child.Commit != "" && env.Store().Import(ctx, env.Publisher().Repo, child.Commit) == nil {
			files, err := workspace.Files(ctx, env.Store(), child.Commit)
			if err != nil {
				return err
			}
			check = p.newUpdateCheck(files)
		}
		for i, f := range r.Findings {
			switch {
			case f.WorkID != workID:
			case check(f):
				r.outcomes[i] = outcome{pull: cmp.Or(child.URL, child.Branch)}
			case workID == workUpdates: // The report's warning says why.
			case child.Commit != "" && (child.ID == "" || child.Outcome == run.Done):
				r.outcomes[i] = outcome{leftOut: "it is not in " + cmp.Or(child.URL, child.Branch)}
			default:
				r.outcomes[i] = outcome{leftOut: child.Detail}
			}
		}
	}
	return nil
}

// lastChild returns the run that has the open pull request for some work, or else this run's child for it.
func (p Pattern) lastChild(
	ctx context.Context, env pattern.Environment, workID string, result pattern.Result,
) (run.ChildRun, error) {
	child := run.ChildRun{Detail: "an earlier run has tried it"}
	for _, work := range result.Children {
		i := slices.IndexFunc(result.ChildRuns, func(c run.ChildRun) bool { return c.ID == work.Run })
		if work.WorkID != workID || i < 0 {
			continue
		}
		child = result.ChildRuns[i]
		child.Detail = fmt.Sprintf("run %s is %s: %s", child.ID, child.Ending, child.Detail)
		if child.Outcome == "" {
			child.Detail = "it is left for a later run"
		}
	}
	if child.Commit != "" {
		return child, nil
	}
	if !p.OpensPullRequests {
		last, err := lastProposal(ctx, env, workID)
		if last.Status == run.ProposalOpen {
			child.Commit, child.Branch = last.Commit, last.Branch
		}
		return child, err
	}
	last, err := env.Publisher().Tracker.Last(ctx, workID)
	if last.Remote.Open {
		child.Commit, child.URL = last.Commit, last.URL
	} else if last.Status.IsRejected() && child.ID == "" {
		child.Detail = fmt.Sprintf("%s was %s", last.URL, last.Status)
	}
	return child, deliver.WrapForgeError(err)
}

// newUpdateCheck returns a function that reports whether some files have the update of a finding. If they have,
// it changes the finding's moves to the versions that were installed.
func (p Pattern) newUpdateCheck(files toolchain.Files) func(finding) bool {
	projects := map[string]*lockfile.Project{}
	return func(f finding) bool {
		if projects[f.File] == nil {
			projects[f.File], _ = p.readProject(files, f.File) // A broken lockfile contains no updates.
		}
		var versions []string
		for _, m := range f.Moves {
			versions = append(versions, updatedVersion(projects[f.File], m, f.Indirect))
		}
		if slices.Contains(versions, "") {
			return false
		}
		for i, version := range versions {
			f.Moves[i].To = version
		}
		return true
	}
}
