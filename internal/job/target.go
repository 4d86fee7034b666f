package job

import (
	"context"
	"errors"
	"fmt"

	"pawl/internal/forge"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/text"
)

// forgeFeature returns the feature for which a run needs a forge, or "" if the run can do without one.
func forgeFeature(spec run.Spec) string {
	switch {
	case spec.OpensPullRequest:
		return "a pull request"
	case spec.Report == run.ReportToIssue:
		return "`report: issue`"
	case spec.Pattern == run.PatternIssues && spec.Level.Writes():
		return "the pattern issues"
	default:
		return ""
	}
}

// requiredForge returns the forge if the run cannot do without one, and otherwise nil.
func (b Builder) requiredForge(ctx context.Context, spec run.Spec) (forge.Forge, error) {
	feature := forgeFeature(spec)
	if feature == "" {
		return nil, nil
	}
	connected, err := b.project.ConnectForge(ctx, project.EnvOrGH)
	if err != nil {
		return nil, fmt.Errorf("%s needs a forge, and %w", feature, err)
	}
	return connected, nil
}

// ChooseTarget decides where a new run delivers.
// A loop that changes files opens pull requests if it can, and otherwise creates local branches.
func (b Builder) ChooseTarget(ctx context.Context, spec *run.Spec) error {
	required, err := b.requiredForge(ctx, *spec)
	switch {
	case err != nil:
		return err
	case spec.Kind != run.KindLoop:
	case required != nil:
		spec.OpensPullRequest = spec.OpensPullRequest || spec.Level.Writes()
	case !spec.Level.Writes():
		// The loop delivers nothing to the forge, but git may need the token to fetch the mainline.
		_, _ = b.project.ConnectForge(ctx, project.EnvOnly)
	default:
		_, err := b.project.ConnectForge(ctx, project.EnvOrGH)
		if err != nil && b.session.Home.IsThrowaway() {
			return fmt.Errorf("with --throwaway a local branch would be lost, so the loop needs a forge, and %w", err)
		}
		spec.OpensPullRequest = err == nil
		if err != nil && !errors.Is(err, project.ErrNoForge) {
			spec.Notes = append(spec.Notes,
				"a change will be a local branch and not a pull request, because "+err.Error())
		}
	}
	return nil
}

// setPRTarget sets the branch that a goal's pull request will be merged into.
func (b Builder) setPRTarget(ctx context.Context, spec *run.Spec) error {
	if spec.Base.Commit != spec.Base.Head {
		return errors.New("--pr would publish your uncommitted changes: " +
			"commit or stash them, or leave --pr out for a local branch")
	}
	branch, unpushed, err := b.project.Repo.PullRequestTarget(ctx, b.project.Config.Base)
	if err != nil {
		return err
	}
	spec.Base.Branch = branch
	if unpushed > 0 {
		spec.Notes = append(spec.Notes, fmt.Sprintf(
			"the pull request will also contain what you have committed but not pushed to origin/%s (%s)",
			branch, text.Count(unpushed, "commit")))
	}
	return nil
}
