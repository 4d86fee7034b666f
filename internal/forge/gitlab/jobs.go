package gitlab

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
)

// FailedJobs implements [forge.Forge].
func (f *Forge) FailedJobs(ctx context.Context, p forge.Pull) ([]forge.Job, error) {
	id, err := f.pipelineID(ctx, p)
	if id == 0 {
		return nil, forge.IgnoreRefusal(err)
	}
	jobs, err := f.failedJobsOf(ctx, id)
	return jobs, forge.IgnoreRefusal(err)
}

// pipelineID returns the pipeline whose result [Forge.Checks] reports, or 0.
func (f *Forge) pipelineID(ctx context.Context, p forge.Pull) (int64, error) {
	if p.Number == 0 {
		pipeline, err := f.commitPipeline(ctx, p)
		return pipeline.ID, err
	}
	m, _, err := f.api.MergeRequests.GetMergeRequest(f.project, int64(p.Number), nil, gitlab.WithContext(ctx))
	return deref(deref(m).HeadPipeline).ID, err
}

// failedJobsOf includes the jobs of child pipelines. Those of other projects are left out, because the merge request's
// readers may have no access to them.
func (f *Forge) failedJobsOf(ctx context.Context, pipeline int64) (jobs []forge.Job, err error) {
	options := &gitlab.ListJobsOptions{ListOptions: fullPage, IncludeRetried: new(true)}
	all, err := collect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Job, *gitlab.Response, error) {
		return f.api.Jobs.ListPipelineJobs(f.project, pipeline, options, page, gitlab.WithContext(ctx))
	}, func(j *gitlab.Job) (*gitlab.Job, bool) { return j, true })
	if err != nil {
		return nil, err
	}
	tries, newest := map[string]int{}, map[string]int64{}
	for _, j := range all {
		tries[j.Name]++
		newest[j.Name] = max(newest[j.Name], j.ID)
	}
	for _, j := range all {
		if j.ID == newest[j.Name] && j.Status == "failed" && !j.AllowFailure {
			job := forge.Job{ID: j.ID, Name: j.Name, Check: pipelineName, IsRerun: tries[j.Name] > 1}
			jobs = append(jobs, job)
		}
	}

	options = &gitlab.ListJobsOptions{ListOptions: fullPage}
	children, err := collect(func(page gitlab.PaginationOptionFunc) ([]*gitlab.Bridge, *gitlab.Response, error) {
		//nolint:staticcheck // Servers before GitLab 19.2 have only this route.
		return f.api.Jobs.ListPipelineBridges(f.project, pipeline, options, page, gitlab.WithContext(ctx))
	}, func(b *gitlab.Bridge) (int64, bool) {
		child := deref(b.DownstreamPipeline)
		return child.ID, b.Status == "failed" && !b.AllowFailure && child.ID != 0 && child.ProjectID == b.Pipeline.ProjectID
	})
	for _, child := range children {
		more, err := f.failedJobsOf(ctx, child)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, more...)
	}
	return jobs, forge.IgnoreRefusal(err)
}

// JobLog implements [forge.Forge]. The library would read the whole log into memory.
func (f *Forge) JobLog(ctx context.Context, job forge.Job) (io.ReadCloser, error) {
	trace := fmt.Sprintf("%s/api/v4/projects/%s/jobs/%d/trace", f.endpoint.URL, url.PathEscape(f.project), job.ID)
	response, err := f.endpoint.Get(ctx, trace, http.Header{"Private-Token": {f.endpoint.Token}})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Rerun implements [forge.Forge].
func (f *Forge) Rerun(ctx context.Context, job forge.Job) error {
	_, _, err := f.api.Jobs.RetryJob(f.project, job.ID, gitlab.WithContext(ctx))
	return err
}
