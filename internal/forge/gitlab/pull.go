package gitlab

import (
	"cmp"
	"context"
	"slices"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
	"pawl/internal/run"
)

const (
	draftPrefix = "Draft: "
	// pipelineName is the name of the only check.
	pipelineName = "pipeline"
)

func toPull(m gitlab.BasicMergeRequest) forge.Pull {
	return forge.Pull{
		Issue: forge.Issue{
			Number: int(m.IID),
			URL:    m.WebURL,
			Title:  strings.TrimPrefix(m.Title, draftPrefix),
			Body:   m.Description,
			Author: forge.User{Login: deref(m.Author).Username, ID: deref(m.Author).ID},
			// A merge request is locked while it is being merged.
			Open:    m.State == "opened" || m.State == "locked",
			Created: deref(m.CreatedAt),
			Updated: deref(m.UpdatedAt),
		},
		Branch:   m.SourceBranch,
		Target:   m.TargetBranch,
		Head:     run.Commit(m.SHA),
		Merge:    run.Commit(cmp.Or(m.MergeCommitSHA, m.SquashCommitSHA)),
		Draft:    m.Draft,
		Comments: int(m.UserNotesCount),
		Merged:   m.State == "merged",
		MergedAt: deref(m.MergedAt),
	}
}

func title(p forge.Pull) *string {
	if p.Draft {
		return new(draftPrefix + p.Title)
	}
	return &p.Title
}

func (f *Forge) mergeRequests(
	ctx context.Context, options *gitlab.ListProjectMergeRequestsOptions,
) pager[*gitlab.BasicMergeRequest] {
	options.ListOptions = fullPage
	return func(page gitlab.PaginationOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		return f.api.MergeRequests.ListProjectMergeRequests(f.project, options, page, gitlab.WithContext(ctx))
	}
}

// OpenPulls implements [forge.Forge].
func (f *Forge) OpenPulls(ctx context.Context) ([]forge.Pull, error) {
	pages := f.mergeRequests(ctx, &gitlab.ListProjectMergeRequestsOptions{State: new("opened")})
	return collect(pages, func(m *gitlab.BasicMergeRequest) (forge.Pull, bool) { return toPull(*m), true })
}

// ClosedPulls implements [forge.Forge].
func (f *Forge) ClosedPulls(ctx context.Context, author string) ([]forge.Issue, error) {
	pages := f.mergeRequests(ctx, &gitlab.ListProjectMergeRequestsOptions{State: new("all"), AuthorUsername: &author})
	return collect(pages, func(m *gitlab.BasicMergeRequest) (forge.Issue, bool) {
		p := toPull(*m)
		return p.Issue, !p.Open
	})
}

// Pull implements [forge.Forge].
func (f *Forge) Pull(ctx context.Context, number int) (forge.Pull, error) {
	m, _, err := f.api.MergeRequests.GetMergeRequest(f.project, int64(number), nil, gitlab.WithContext(ctx))
	return toPull(deref(m).BasicMergeRequest), err
}

// Reply implements [forge.Forge].
func (f *Forge) Reply(ctx context.Context, number int, to forge.Comment, body string) error {
	note := &gitlab.AddMergeRequestDiscussionNoteOptions{Body: &body}
	_, _, err := f.api.Discussions.AddMergeRequestDiscussionNote(
		f.project, int64(number), to.Thread, note, gitlab.WithContext(ctx))
	return err
}

// CreatePull implements [forge.Forge].
func (f *Forge) CreatePull(ctx context.Context, p forge.Pull) (forge.Pull, error) {
	options := &gitlab.CreateMergeRequestOptions{
		Title:        title(p),
		Description:  &p.Body,
		SourceBranch: &p.Branch,
		TargetBranch: &p.Target,
	}
	if p.Fork != "" { // The request goes to the fork, and names its target.
		target, _, err := f.api.Projects.GetProject(f.project, nil, gitlab.WithContext(ctx))
		if err != nil {
			return forge.Pull{}, err
		}
		options.TargetProjectID = &target.ID
	}
	m, _, err := f.api.MergeRequests.CreateMergeRequest(cmp.Or(p.Fork, f.project), options, gitlab.WithContext(ctx))
	return toPull(deref(m).BasicMergeRequest), err
}

// EditPull implements [forge.Forge].
func (f *Forge) EditPull(ctx context.Context, p forge.Pull) error {
	options := &gitlab.UpdateMergeRequestOptions{Title: title(p), Description: &p.Body}
	if !p.Open {
		options.StateEvent = stateEvent(false)
	}
	_, _, err := f.api.MergeRequests.UpdateMergeRequest(f.project, int64(p.Number), options, gitlab.WithContext(ctx))
	return err
}

// Retarget implements [forge.Forge].
func (f *Forge) Retarget(ctx context.Context, number int, target string) error {
	options := &gitlab.UpdateMergeRequestOptions{TargetBranch: &target}
	_, _, err := f.api.MergeRequests.UpdateMergeRequest(f.project, int64(number), options, gitlab.WithContext(ctx))
	return err
}

// Checks implements [forge.Forge]. The only check is the pipeline.
func (f *Forge) Checks(ctx context.Context, p forge.Pull) (forge.Checks, error) {
	if p.Number == 0 {
		return f.commitChecks(ctx, p)
	}
	m, _, err := f.api.MergeRequests.GetMergeRequest(f.project, int64(p.Number), nil, gitlab.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	pipeline := deref(deref(m).HeadPipeline)
	if current, err := f.testsCommit(ctx, pipeline, p.Head); !current {
		return nil, err
	}
	return pipelineCheck(pipeline.Status, pipeline.WebURL), nil
}

func (f *Forge) commitChecks(ctx context.Context, p forge.Pull) (forge.Checks, error) {
	pipeline, err := f.commitPipeline(ctx, p)
	if pipeline.Status == "" {
		return nil, err
	}
	return pipelineCheck(pipeline.Status, pipeline.WebURL), nil
}

// commitPipeline returns the newest pipeline that a push of p.Head has started, or the zero value. A scheduled
// pipeline, such as the one that runs Pawl, says nothing about the commit that it happens to run on.
func (f *Forge) commitPipeline(ctx context.Context, p forge.Pull) (gitlab.PipelineInfo, error) {
	options := &gitlab.ListProjectPipelinesOptions{SHA: new(string(p.Head)), Source: new("push")}
	if p.Target != "" {
		options.Ref = &p.Target
	}
	pipelines, _, err := f.api.Pipelines.ListProjectPipelines(f.project, options, gitlab.WithContext(ctx))
	if err == nil && len(pipelines) == 0 { // CI outside GitLab reports its statuses in a pipeline of this source.
		options.Source = new("external")
		pipelines, _, err = f.api.Pipelines.ListProjectPipelines(f.project, options, gitlab.WithContext(ctx))
	}
	if err != nil || len(pipelines) == 0 {
		return gitlab.PipelineInfo{}, err
	}
	return *pipelines[0], nil
}

// testsCommit reports whether a pipeline runs on head. A merge request's head pipeline may still belong to an
// earlier commit.
func (f *Forge) testsCommit(ctx context.Context, pipeline gitlab.Pipeline, head run.Commit) (bool, error) {
	if pipeline.SHA == string(head) {
		return true, nil
	}
	if !strings.HasSuffix(pipeline.Ref, "/merge") {
		return false, nil
	}
	// A "merged results" pipeline runs on a merge commit that has the head as a parent.
	merge, _, err := f.api.Commits.GetCommit(f.project, pipeline.SHA, nil, gitlab.WithContext(ctx))
	return slices.Contains(deref(merge).ParentIDs, string(head)), err
}

// pipelineCheck converts a pipeline. A manual or skipped pipeline counts as pending, because it has not succeeded.
func pipelineCheck(status, url string) forge.Checks {
	state := forge.Pending
	switch status {
	case "success":
		state = forge.Green
	case "failed":
		state = forge.Red
	}
	return forge.Checks{{Name: pipelineName, URL: url, State: state}}
}
