package github

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
)

// FailedJobs implements [forge.Forge].
func (f *Forge) FailedJobs(ctx context.Context, p forge.Pull) (jobs []forge.Job, err error) {
	type workflow struct {
		id    int64
		event string
	}
	seen := map[workflow]bool{}
	options := &github.ListWorkflowRunsOptions{HeadSHA: string(p.Head), ListOptions: fullPage}
	for r, err := range f.api.Actions.ListRepositoryWorkflowRunsIter(ctx, f.owner, f.repo, options) {
		if err != nil {
			return nil, forge.IgnoreRefusal(err)
		}
		// The newest run comes first, and replaces earlier ones. An unfinished run may already have a failed job.
		key := workflow{r.GetWorkflowID(), r.GetEvent()}
		isReplaced := seen[key]
		if seen[key] = true; isReplaced || checkState(r.GetConclusion()) == forge.Green {
			continue
		}
		latest := &github.ListWorkflowJobsOptions{ListOptions: fullPage}
		pages := f.api.Actions.ListWorkflowJobsIter(ctx, f.owner, f.repo, r.GetID(), latest)
		failed, err := collect(pages, func(j *github.WorkflowJob) (forge.Job, bool) {
			job := forge.Job{ID: j.GetID(), Name: j.GetName(), Check: j.GetName()}
			job.IsRerun = j.GetRunAttempt() > 1
			return job, checkState(j.GetConclusion()) == forge.Red
		})
		if err != nil {
			return nil, forge.IgnoreRefusal(err)
		}
		jobs = append(jobs, failed...)
	}
	return jobs, nil
}

// JobLog implements [forge.Forge].
func (f *Forge) JobLog(ctx context.Context, job forge.Job) (io.ReadCloser, error) {
	url := fmt.Sprintf("%srepos/%s/%s/actions/jobs/%d/logs", f.api.BaseURL(), f.owner, f.repo, job.ID)
	response, err := f.endpoint.Get(ctx, url, http.Header{"Authorization": {"Bearer " + f.endpoint.Token}})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Rerun implements [forge.Forge].
func (f *Forge) Rerun(ctx context.Context, job forge.Job) error {
	_, err := f.api.Actions.RerunJobByID(ctx, f.owner, f.repo, job.ID)
	return err
}
