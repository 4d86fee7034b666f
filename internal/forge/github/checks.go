package github

import (
	"context"
	"net/http"
	"slices"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
	"pawl/internal/run"
)

// checkState converts the conclusion of a check run, a job or a workflow run, or the state of a commit status.
func checkState(word string) forge.State {
	switch word {
	case "success":
		return forge.Green
	case "failure", "error", "timed_out", "startup_failure":
		return forge.Red
	case "neutral", "skipped":
		return forge.Unknown
	default:
		return forge.Pending
	}
}

// unreadable stands in for checks that the token may not read, so that the commit is never green.
func unreadable(what string) forge.Check {
	return forge.Check{Name: what + " that the token may not read", State: forge.Pending}
}

// Checks implements [forge.Forge]. GitHub has check runs, which include the jobs of workflows, and commit statuses.
// A workflow that waits for approval, or has not started all its jobs, shows only in the list of workflow runs.
func (f *Forge) Checks(ctx context.Context, p forge.Pull) (forge.Checks, error) {
	checks, err := f.commitStatuses(ctx, p.Head)
	if forge.HasStatus(err, http.StatusForbidden) {
		checks = append(checks, unreadable("commit statuses"))
	} else if err != nil {
		return nil, err
	}
	counted, ignored, err := f.workflowRuns(ctx, p)
	if forge.HasStatus(err, http.StatusForbidden) {
		checks = append(checks, unreadable("workflow runs"))
	} else if err != nil {
		return nil, err
	}
	checkRuns, readable, err := f.checkRuns(ctx, p.Head)
	if err != nil {
		return nil, err
	}
	if !readable {
		rest, err := f.checksWithoutCheckRuns(ctx, p, counted)
		return append(checks, rest...), err
	}
	bySuite := map[int64]forge.Checks{}
	for _, c := range checkRuns {
		suite := c.GetCheckSuite().GetID()
		if slices.ContainsFunc(ignored, func(r *github.WorkflowRun) bool { return r.GetCheckSuiteID() == suite }) {
			continue
		}
		check := forge.Check{
			Name:   c.GetName(),
			Detail: c.GetOutput().GetTitle() + "\n" + c.GetOutput().GetSummary(),
			URL:    c.GetHTMLURL(),
			State:  checkState(c.GetConclusion()),
		}
		checks, bySuite[suite] = append(checks, check), append(bySuite[suite], check)
	}
	for _, r := range counted {
		whole := workflowCheck(r)
		if !slices.ContainsFunc(bySuite[r.GetCheckSuiteID()], func(c forge.Check) bool { return c.State == whole.State }) {
			checks = append(checks, whole)
		}
	}
	return checks, nil
}

func workflowCheck(r *github.WorkflowRun) forge.Check {
	return forge.Check{Name: r.GetName(), URL: r.GetHTMLURL(), State: checkState(r.GetConclusion())}
}

// workflowRuns divides the runs on a commit into those that say something about it, and the rest. Only the newest run
// of each workflow and event counts. On a branch only a push counts, because scheduled and dispatched runs, such as
// Pawl's own, attach to whichever commit is the tip.
func (f *Forge) workflowRuns(ctx context.Context, p forge.Pull) (counted, ignored []*github.WorkflowRun, err error) {
	options := &github.ListWorkflowRunsOptions{HeadSHA: string(p.Head), ListOptions: fullPage}
	for r, err := range f.api.Actions.ListRepositoryWorkflowRunsIter(ctx, f.owner, f.repo, options) {
		if forge.IsNotFound(err) { // The server has no GitHub Actions.
			return nil, nil, nil
		} else if err != nil {
			return nil, nil, err
		}
		isReplaced := slices.ContainsFunc(counted, func(newer *github.WorkflowRun) bool {
			return newer.GetWorkflowID() == r.GetWorkflowID() && newer.GetEvent() == r.GetEvent()
		})
		isPush := r.GetEvent() == "push" && (p.Target == "" || r.GetHeadBranch() == p.Target)
		if isReplaced || p.Number == 0 && !isPush {
			ignored = append(ignored, r)
		} else {
			counted = append(counted, r)
		}
	}
	return counted, ignored, nil
}

// checkRuns remembers a refusal, because unlike an unchanged answer it counts against the rate limit.
func (f *Forge) checkRuns(ctx context.Context, commit run.Commit) (all []*github.CheckRun, readable bool, err error) {
	if f.refusesCheckRuns.Load() {
		return nil, false, nil
	}
	options := &github.ListCheckRunsOptions{ListOptions: fullPage}
	pages := f.api.Checks.ListCheckRunsForRefIter(ctx, f.owner, f.repo, string(commit), options)
	all, err = collect(pages, func(c *github.CheckRun) (*github.CheckRun, bool) { return c, true })
	if forge.HasStatus(err, http.StatusForbidden) {
		f.refusesCheckRuns.Store(true)
		return nil, false, nil
	}
	return all, true, err
}

// checksWithoutCheckRuns is for a fine-grained token, which cannot read the check runs of a private repository.
// Those of other apps then show only in the state of the pull request.
func (f *Forge) checksWithoutCheckRuns(
	ctx context.Context, p forge.Pull, runs []*github.WorkflowRun,
) (checks forge.Checks, err error) {
	for _, r := range runs {
		failed, err := f.failedJobsOf(ctx, r)
		if err != nil {
			return nil, err
		}
		for _, job := range failed {
			checks = append(checks, forge.Check{Name: job.Check, URL: r.GetHTMLURL(), State: forge.Red})
		}
		if whole := workflowCheck(r); failed == nil || whole.State == forge.Pending {
			checks = append(checks, whole)
		}
	}
	if p.Number == 0 || checks.State() == forge.Red || checks.State() == forge.Pending {
		return checks, nil
	}
	state, err := f.mergeableState(ctx, p.Number)
	if state == "unstable" || state == "unknown" {
		checks = append(checks, unreadable("check runs"))
	}
	return checks, err
}

func (f *Forge) commitStatuses(ctx context.Context, commit run.Commit) (forge.Checks, error) {
	pages := f.api.Repositories.ListCombinedStatusIter(ctx, f.owner, f.repo, string(commit), new(fullPage))
	return collect(pages, func(s *github.RepoStatus) (forge.Check, bool) {
		return forge.Check{
			Name:   s.GetContext(),
			Detail: s.GetDescription(),
			URL:    s.GetTargetURL(),
			State:  checkState(s.GetState()),
		}, true
	})
}
