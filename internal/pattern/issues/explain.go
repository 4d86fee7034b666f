package issues

import (
	"context"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
)

// Request implements [pattern.Explainer]. A pull request is not wanted any more if its issue is closed or has lost
// the label.
func (p Pattern) Request(ctx context.Context, env pattern.Environment, pull deliver.Pull) (string, error) {
	issue, err := scanner{config: p, publisher: env.Publisher()}.labelledIssue(ctx, pull.WorkID)
	if issue.Number == 0 {
		return "", err
	}
	return taskOf(issue), nil
}

// Background implements [pattern.Explainer].
func (p Pattern) Background(
	ctx context.Context, env pattern.Environment, pull deliver.Pull, comments []deliver.TrustedComment,
) (text string, notes []string, err error) {
	b := &background{scanner: scanner{config: p, env: env, publisher: env.Publisher()}}
	issue, err := b.labelledIssue(ctx, pull.WorkID)
	if issue.Number == 0 {
		return "", nil, err
	}
	b.addComments(forge.Thread{Number: pull.Number, Pull: true}, comments)
	onIssue, err := b.addIssue(ctx, "The issue that the pull request resolves", issue)
	if err == nil {
		err = b.follow(ctx, work{issue: issue}, pull.Run, slices.Concat(onIssue, comments))
	}
	return b.String(), b.leftOut, err
}

// labelledIssue returns the issue with a work ID. The result has no number unless the issue is open and has the label.
func (s scanner) labelledIssue(ctx context.Context, id string) (forge.Issue, error) {
	issues, err := s.publisher.Forge.Issues(ctx, forge.Filter{Label: s.config.Label})
	if i := slices.IndexFunc(issues, func(i forge.Issue) bool { return workID(i) == id && !i.Confidential }); i >= 0 {
		return issues[i], nil
	}
	return forge.Issue{}, err
}
