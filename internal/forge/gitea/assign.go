package gitea

import (
	"context"
	"strings"

	"code.gitea.io/sdk/gitea"

	"pawl/internal/forge"
)

// RequestReview implements [forge.Forge].
func (f *Forge) RequestReview(ctx context.Context, number int, reviewer string) error {
	options := gitea.PullReviewRequestOptions{Reviewers: []string{reviewer}}
	if _, team, isTeam := strings.Cut(reviewer, "/"); isTeam {
		options = gitea.PullReviewRequestOptions{TeamReviewers: []string{team}}
	}
	_, err := f.api(ctx).CreateReviewRequests(f.owner, f.repo, int64(number), options)
	return err
}

// Assign implements [forge.Forge]. Gitea replaces the whole list, and responds to a name that it cannot assign
// with a server error, so the name is looked up first.
func (f *Forge) Assign(ctx context.Context, number int, login string) error {
	issue, err := f.Issue(ctx, number)
	if err != nil {
		return err
	}
	candidates, _, err := f.api(ctx).GetAssignees(f.owner, f.repo)
	if err != nil {
		return err
	}
	for _, user := range candidates {
		if strings.EqualFold(user.UserName, login) {
			options := gitea.EditIssueOption{Assignees: append(issue.Assignees, user.UserName)}
			_, _, err := f.api(ctx).EditIssue(f.owner, f.repo, int64(number), options)
			return err
		}
	}
	return forge.Refusal("the user cannot be assigned in this repository")
}

// AddLabel implements [forge.Forge].
func (f *Forge) AddLabel(ctx context.Context, number int, name string) error {
	label, err := f.findOrCreateLabel(ctx, name)
	if err != nil {
		return err
	}
	options := gitea.IssueLabelsOption{Labels: []int64{label.ID}}
	_, _, err = f.api(ctx).AddIssueLabels(f.owner, f.repo, int64(number), options)
	return err
}

func (f *Forge) findOrCreateLabel(ctx context.Context, name string) (*gitea.Label, error) {
	labels, err := collect(func(page gitea.ListOptions) ([]*gitea.Label, *gitea.Response, error) {
		return f.api(ctx).ListRepoLabels(f.owner, f.repo, gitea.ListLabelsOptions{ListOptions: page})
	})
	if label := findLabel(labels, name); label != nil || err != nil {
		return label, err
	}
	// The request is refused if the owner is not an organisation.
	labels, err = f.orgLabels(ctx)
	if _, refused := forge.AsRefusal(err); err != nil && !refused {
		return nil, err
	}
	if label := findLabel(labels, name); label != nil {
		return label, nil
	}
	label, _, err := f.api(ctx).CreateLabel(f.owner, f.repo, gitea.CreateLabelOption{Name: name, Color: "#ededed"})
	return label, err
}
