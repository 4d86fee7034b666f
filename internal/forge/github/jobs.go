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
	runs, _, err := f.workflowRuns(ctx, p)
	for _, r := range runs {
		failed, err := f.failedJobsOf(ctx, r)
		if err != nil {
			return nil, forge.IgnoreRefusal(err)
		}
		jobs = append(jobs, failed...)
	}
	return jobs, forge.IgnoreRefusal(err)
}

// failedJobsOf also looks into an unfinished run, which may already have a failed job.
func (f *Forge) failedJobsOf(ctx context.Context, r *github.WorkflowRun) ([]forge.Job, error) {
	if checkState(r.GetConclusion()) == forge.Green {
		return nil, nil
	}
	latest := &github.ListWorkflowJobsOptions{ListOptions: fullPage}
	pages := f.api.Actions.ListWorkflowJobsIter(ctx, f.owner, f.repo, r.GetID(), latest)
	return collect(pages, func(j *github.WorkflowJob) (forge.Job, bool) {
		job := forge.Job{ID: j.GetID(), Name: j.GetName(), Check: j.GetName(), IsRerun: j.GetRunAttempt() > 1}
		job.Batch, job.BatchIsRunning = r.GetID(), r.GetStatus() != "completed"
		return job, checkState(j.GetConclusion()) == forge.Red
	})
}

// JobLog implements [forge.Forge].
func (f *Forge) JobLog(ctx context.Context, job forge.Job) (io.ReadCloser, error) {
	url := fmt.Sprintf("%srepos/%s/%s/actions/jobs/%d/logs", f.api.BaseURL(), f.owner, f.repo, job.ID)
	header := http.Header{}
	if err := authorize(ctx, f.endpoint, header); err != nil {
		return nil, err
	}
	response, err := f.endpoint.Get(ctx, url, header)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Rerun implements [forge.Forge]. Once one job has started again, GitHub refuses to start another of the same run.
func (f *Forge) Rerun(ctx context.Context, job forge.Job) error {
	_, err := f.api.Actions.RerunFailedJobsByID(ctx, f.owner, f.repo, job.Batch)
	return err
}
