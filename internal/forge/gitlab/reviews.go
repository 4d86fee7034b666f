package gitlab

import (
	"context"
	"fmt"
	"slices"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
)

func toUser(u *gitlab.BasicUser) forge.User {
	return forge.User{Login: deref(u).Username, ID: deref(u).ID}
}

// Reviews implements [forge.Forge]. It lists only the verdicts, because Comments returns what reviewers write.
func (f *Forge) Reviews(ctx context.Context, number int) (reviews []forge.Comment, err error) {
	reviewers, _, err := f.api.MergeRequests.GetMergeRequestReviewers(f.project, int64(number), gitlab.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	for _, r := range reviewers {
		if author := toUser(r.User); r.State == "requested_changes" {
			id := fmt.Sprint("r", author.ID)
			reviews = append(reviews, forge.Comment{ID: id, Author: author, At: deref(r.CreatedAt), RequestsChanges: true})
		}
	}
	approvals, _, err := f.api.MergeRequestApprovals.GetConfiguration(f.project, int64(number), gitlab.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	for _, a := range approvals.ApprovedBy {
		approval := forge.Comment{Author: toUser(a.User), At: deref(a.ApprovedAt), Approves: true}
		approval.ID = fmt.Sprint("a", approval.Author.ID)
		// GitLab does not say when changes were requested. A later approval would have replaced the request.
		if slices.ContainsFunc(reviews, func(r forge.Comment) bool { return r.Author == approval.Author }) {
			continue
		}
		if approval.At.IsZero() {
			if approval.At, err = f.approvalTime(ctx, number, approval.Author); err != nil {
				return nil, err
			}
		}
		reviews = append(reviews, approval)
	}
	return reviews, nil
}

// approvalTime is for older servers, which give the time only in the note that records the approval.
func (f *Forge) approvalTime(ctx context.Context, number int, user forge.User) (time.Time, error) {
	times, err := collect(f.notes(ctx, forge.Thread{Number: number, Pull: true}), func(n *gitlab.Note) (time.Time, bool) {
		return deref(n.CreatedAt), n.System && n.Author.ID == user.ID && n.Body == "approved this merge request"
	})
	return slices.MaxFunc(append(times, time.Time{}), time.Time.Compare), err
}
