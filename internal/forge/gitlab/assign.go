package gitlab

import (
	"context"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
)

// A role is one of a merge request's lists of users.
type role struct {
	get func(*gitlab.MergeRequest) []*gitlab.BasicUser
	set func(ids *[]int64) *gitlab.UpdateMergeRequestOptions
}

// RequestReview implements [forge.Forge]. GitLab has no teams as reviewers.
func (f *Forge) RequestReview(ctx context.Context, number int, reviewer string) error {
	return f.addUser(ctx, int64(number), reviewer, role{
		get: func(m *gitlab.MergeRequest) []*gitlab.BasicUser { return m.Reviewers },
		set: func(ids *[]int64) *gitlab.UpdateMergeRequestOptions {
			return &gitlab.UpdateMergeRequestOptions{ReviewerIDs: ids}
		},
	})
}

// Assign implements [forge.Forge].
func (f *Forge) Assign(ctx context.Context, number int, login string) error {
	return f.addUser(ctx, int64(number), login, role{
		get: func(m *gitlab.MergeRequest) []*gitlab.BasicUser { return m.Assignees },
		set: func(ids *[]int64) *gitlab.UpdateMergeRequestOptions {
			return &gitlab.UpdateMergeRequestOptions{AssigneeIDs: ids}
		},
	})
}

// addUser adds a user to a list. GitLab only replaces whole lists, and silently drops users that it does not accept.
func (f *Forge) addUser(ctx context.Context, number int64, login string, r role) error {
	users, _, err := f.api.Users.ListUsers(&gitlab.ListUsersOptions{Username: &login}, gitlab.WithContext(ctx))
	if err != nil {
		return err
	}
	if len(users) == 0 {
		return forge.Refusal("there is no such user")
	}
	m, _, err := f.api.MergeRequests.GetMergeRequest(f.project, number, nil, gitlab.WithContext(ctx))
	if err != nil || slices.Contains(userIDs(r.get(m)), users[0].ID) {
		return err
	}
	ids := append(userIDs(r.get(m)), users[0].ID)
	m, _, err = f.api.MergeRequests.UpdateMergeRequest(f.project, number, r.set(&ids), gitlab.WithContext(ctx))
	if err == nil && !slices.Contains(userIDs(r.get(m)), users[0].ID) {
		return forge.Refusal("the user has no access, or the project's plan allows only one user")
	}
	return err
}

func userIDs(users []*gitlab.BasicUser) (ids []int64) {
	for _, user := range users {
		ids = append(ids, user.ID)
	}
	return ids
}

// AddLabel implements [forge.Forge].
func (f *Forge) AddLabel(ctx context.Context, number int, label string) error {
	options := &gitlab.UpdateMergeRequestOptions{AddLabels: &gitlab.LabelOptions{label}}
	_, _, err := f.api.MergeRequests.UpdateMergeRequest(f.project, int64(number), options, gitlab.WithContext(ctx))
	return err
}
