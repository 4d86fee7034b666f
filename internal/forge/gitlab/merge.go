package gitlab

import (
	"cmp"
	"context"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
)

func isComputing(status string) bool {
	return slices.Contains([]string{"unchecked", "checking", "preparing", "approvals_syncing"}, status)
}

func (f *Forge) mergeStatus(ctx context.Context, number int) (string, error) {
	return forge.AskWhile(ctx, func() (string, error) {
		m, _, err := f.api.MergeRequests.GetMergeRequest(f.project, int64(number), nil, gitlab.WithContext(ctx))
		return deref(m).DetailedMergeStatus, err
	}, isComputing)
}

// MustBeCurrent implements [forge.Forge]. The status names only the first obstacle, so behind any other the
// project's settings decide.
func (f *Forge) MustBeCurrent(ctx context.Context, p forge.Pull) (required, known bool, err error) {
	status, err := f.mergeStatus(ctx, p.Number)
	if err != nil || status == "need_rebase" || status == "mergeable" {
		return status == "need_rebase", true, err
	}
	project, _, err := f.api.Projects.GetProject(f.project, nil, gitlab.WithContext(ctx))
	return err == nil && needsCurrentBranch(project) && !hasTrains(project), true, err
}

func needsCurrentBranch(project *gitlab.Project) bool {
	return project.MergeMethod == gitlab.FastForwardMerge || project.MergeMethod == gitlab.RebaseMerge
}

// isOnTrain reports false for a refusal, which is the answer both outside a train and on a plan without trains.
func (f *Forge) isOnTrain(ctx context.Context, number int) (bool, error) {
	_, _, err := f.api.MergeTrains.GetMergeRequestOnAMergeTrain(f.project, int64(number), gitlab.WithContext(ctx))
	return err == nil, forge.IgnoreRefusal(err)
}

// MergeState implements [forge.Forge].
func (f *Forge) MergeState(ctx context.Context, p forge.Pull) (forge.MergeState, error) {
	if onTrain, err := f.isOnTrain(ctx, p.Number); err != nil || onTrain {
		return forge.Queued, err
	}
	switch status, err := f.mergeStatus(ctx, p.Number); {
	case isComputing(status):
		return forge.Computing, err
	case status == "mergeable", status == "conflict", status == "": // Old servers have no detailed status.
		return forge.Mergeable, err
	default:
		return forge.Blocked, err
	}
}

// hasTrains checks both settings, because trains run only with pipelines for merged results.
func hasTrains(project *gitlab.Project) bool {
	return project.MergeTrainsEnabled && project.MergePipelinesEnabled
}

// Merge implements [forge.Forge]. With merge trains, the usual call would merge at once and restart the train.
func (f *Forge) Merge(ctx context.Context, p forge.Pull) error {
	project, _, err := f.api.Projects.GetProject(f.project, nil, gitlab.WithContext(ctx))
	if err != nil {
		return err
	}
	var squash *bool
	if project.SquashOption == gitlab.SquashOptionAlways || project.SquashOption == gitlab.SquashOptionDefaultOn {
		squash = new(true)
	}
	head, number := new(string(p.Head)), int64(p.Number)
	if hasTrains(project) {
		options := &gitlab.AddMergeRequestToMergeTrainOptions{SHA: head, Squash: squash}
		_, _, err := f.api.MergeTrains.AddMergeRequestToMergeTrain(f.project, number, options, gitlab.WithContext(ctx))
		return cmp.Or(err, forge.ErrQueued)
	}
	options := &gitlab.AcceptMergeRequestOptions{SHA: head, Squash: squash}
	_, _, err = f.api.MergeRequests.AcceptMergeRequest(f.project, number, options, gitlab.WithContext(ctx))
	return err
}
