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

const draftPrefix = "Draft: "

func pull(m gitlab.BasicMergeRequest) forge.Pull {
	return forge.Pull{
		Issue: forge.Issue{
			Number: int(m.IID), URL: m.WebURL, Title: strings.TrimPrefix(m.Title, draftPrefix), Body: m.Description,
			Author: forge.User{Login: value(m.Author).Username, ID: value(m.Author).ID},
			// It is locked for the moment that it is being merged.
			Open: m.State == "opened" || m.State == "locked", Created: value(m.CreatedAt), Updated: value(m.UpdatedAt),
		},
		Branch: m.SourceBranch, Target: m.TargetBranch, Head: run.Commit(m.SHA), Merge: run.Commit(cmp.Or(m.MergeCommitSHA, m.SquashCommitSHA)),
		Draft: m.Draft, Merged: m.State == "merged", Blocked: m.DetailedMergeStatus == "requested_changes",
	}
}

func title(p forge.Pull) *string {
	if p.Draft {
		return new(draftPrefix + p.Title)
	}
	return &p.Title
}

func (f *Forge) requests(ctx context.Context, options *gitlab.ListProjectMergeRequestsOptions) func(gitlab.PaginationOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
	options.ListOptions = fullPage
	return func(page gitlab.PaginationOptionFunc) ([]*gitlab.BasicMergeRequest, *gitlab.Response, error) {
		return f.api.MergeRequests.ListProjectMergeRequests(f.project, options, page, gitlab.WithContext(ctx))
	}
}

// OpenPulls implements [forge.Forge].
func (f *Forge) OpenPulls(ctx context.Context) ([]forge.Pull, error) {
	return collect(f.requests(ctx, &gitlab.ListProjectMergeRequestsOptions{State: new("opened")}),
		func(m *gitlab.BasicMergeRequest) (forge.Pull, bool) { return pull(*m), true })
}

// ClosedPulls implements [forge.Forge].
func (f *Forge) ClosedPulls(ctx context.Context, author string) ([]forge.Issue, error) {
	return collect(f.requests(ctx, &gitlab.ListProjectMergeRequestsOptions{State: new("all"), AuthorUsername: &author}),
		func(m *gitlab.BasicMergeRequest) (forge.Issue, bool) { return pull(*m).Issue, !pull(*m).Open })
}

// Pull implements [forge.Forge].
func (f *Forge) Pull(ctx context.Context, number int) (forge.Pull, error) {
	m, _, err := f.api.MergeRequests.GetMergeRequest(f.project, int64(number), nil, gitlab.WithContext(ctx))
	return pull(value(m).BasicMergeRequest), err
}

// CreatePull implements [forge.Forge].
func (f *Forge) CreatePull(ctx context.Context, p forge.Pull) (forge.Pull, error) {
	options := &gitlab.CreateMergeRequestOptions{Title: title(p), Description: &p.Body, SourceBranch: &p.Branch, TargetBranch: &p.Target}
	m, _, err := f.api.MergeRequests.CreateMergeRequest(f.project, options, gitlab.WithContext(ctx))
	return pull(value(m).BasicMergeRequest), err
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

// Reviews implements [forge.Forge]. Here all that reviewers say is among the comments.
func (*Forge) Reviews(context.Context, int) ([]forge.Comment, error) { return nil, nil }

// Checks implements [forge.Forge]. The head pipeline may still be that of an earlier commit. One that is manual or skipped is no success.
func (f *Forge) Checks(ctx context.Context, p forge.Pull) (forge.Checks, error) {
	if p.Number == 0 {
		pipelines, _, err := f.api.Pipelines.ListProjectPipelines(f.project, &gitlab.ListProjectPipelinesOptions{SHA: new(string(p.Head))}, gitlab.WithContext(ctx))
		if len(pipelines) == 0 {
			return nil, err
		}
		return pipelineCheck(pipelines[0].Status, pipelines[0].WebURL), err
	}
	m, _, err := f.api.MergeRequests.GetMergeRequest(f.project, int64(p.Number), nil, gitlab.WithContext(ctx))
	pipeline := value(value(m).HeadPipeline)
	if err != nil || pipeline.SHA != string(p.Head) && !strings.HasSuffix(pipeline.Ref, "/merge") {
		return nil, err
	}
	// A pipeline of merged results runs on a merge of the head.
	if pipeline.SHA != string(p.Head) {
		merge, _, err := f.api.Commits.GetCommit(f.project, pipeline.SHA, nil, gitlab.WithContext(ctx))
		if !slices.Contains(value(merge).ParentIDs, string(p.Head)) {
			return nil, err
		}
	}
	return pipelineCheck(pipeline.Status, pipeline.WebURL), nil
}

func pipelineCheck(status, url string) forge.Checks {
	return forge.Checks{{Name: "pipeline", URL: url, State: cmp.Or(map[string]forge.State{"success": forge.Green, "failed": forge.Red}[status], forge.Pending)}}
}

// Merge implements [forge.Forge].
func (f *Forge) Merge(ctx context.Context, p forge.Pull) error {
	_, _, err := f.api.MergeRequests.AcceptMergeRequest(f.project, int64(p.Number), &gitlab.AcceptMergeRequestOptions{SHA: new(string(p.Head))}, gitlab.WithContext(ctx))
	return err
}
