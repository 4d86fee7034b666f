package gitea

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"pawl/internal/forge"
)

// FailedJobs implements [forge.Forge]. The library asks for a newer server than these routes need.
func (f *Forge) FailedJobs(ctx context.Context, p forge.Pull) (jobs []forge.Job, err error) {
	type runList struct {
		Runs []struct{ ID int64 } `json:"workflow_runs"`
	}
	type jobList struct {
		Jobs []struct {
			ID         int64
			Name       string
			Conclusion string
			Attempt    int `json:"run_attempt"`
		}
	}
	runs, err := get[runList](ctx, f, fmt.Sprintf("/api/v1/repos/%s/actions/runs?head_sha=%s", f.Project, p.Head))
	if _, refused := forge.AsRefusal(err); refused {
		return f.jobsFromStatuses(ctx, p)
	}
	for _, r := range runs.Runs {
		list, err := get[jobList](ctx, f, fmt.Sprintf("/api/v1/repos/%s/actions/runs/%d/jobs?limit=50", f.Project, r.ID))
		if err != nil {
			return nil, forge.IgnoreRefusal(err)
		}
		for _, j := range list.Jobs {
			if j.Conclusion == "failure" {
				jobs = append(jobs, forge.Job{
					ID:      j.ID,
					Name:    j.Name,
					LogPath: fmt.Sprintf("/api/v1/repos/%s/actions/jobs/%d/logs", f.Project, j.ID),
					Check:   " / " + j.Name + " (",
					IsRerun: j.Attempt > 1,
				})
			}
		}
	}
	return jobs, err
}

var (
	// jobStatus matches the name of a job's commit status, which is "WORKFLOW / JOB (EVENT)".
	jobStatus = regexp.MustCompile(`^.*? / (.+) \(\w+\)$`)
	// jobPage matches the end of the URL of a job's web page.
	jobPage = regexp.MustCompile(`/actions/runs/\d+/jobs/\d+$`)
)

// jobsFromStatuses finds the jobs by their web pages, because the API lists them only to the repository's owner.
// Those pages ignore tokens, so the logs can be read only in a public repository.
func (f *Forge) jobsFromStatuses(ctx context.Context, p forge.Pull) (jobs []forge.Job, err error) {
	checks, err := f.Checks(ctx, p)
	for i, check := range checks {
		name, page := jobStatus.FindStringSubmatch(check.Name), jobPage.FindString(check.URL)
		if check.State == forge.Red && name != nil && strings.HasSuffix(check.URL, "/"+f.Project+page) && page != "" {
			job := forge.Job{ID: int64(i + 1), Name: name[1], LogPath: "/" + f.Project + page + "/logs", Check: check.Name}
			jobs = append(jobs, job)
		}
	}
	return jobs, err
}

// JobLog implements [forge.Forge].
func (f *Forge) JobLog(ctx context.Context, job forge.Job) (io.ReadCloser, error) {
	response, err := f.Get(ctx, f.URL+job.LogPath, http.Header{"Authorization": {"token " + f.Token}})
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Rerun implements [forge.Forge].
func (*Forge) Rerun(context.Context, forge.Job) error {
	return forge.Refusal("Gitea's API cannot run a job again")
}
