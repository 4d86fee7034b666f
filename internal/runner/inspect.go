package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/text"
)

// alwaysProtected are Pawl's declarations, and the definitions of CI, which run with the repository's secrets.
var alwaysProtected = strings.Fields(`.pawl
	.{github,gitea,forgejo}/{workflows,actions} .gitlab-ci.{yml,yaml} .gitlab/ci .ci .circleci .buildkite .woodpecker .woodpecker.{yml,yaml}
	Jenkinsfile .{travis,drone,cirrus}.yml {,.}{azure-pipelines,appveyor}.{yml,yaml} bitbucket-pipelines.yml`)

// inspect holds what really changed against what the run may change. It looks
// at the checkpoint, never at what the agent says or at its git history, so it
// holds without a sandbox too. A violation is rolled back; the checkpoint stays as evidence.
func (w *worker) inspect(ctx context.Context) (run.Inspected, error) {
	changed, err := w.Workspaces.Store.Changed(ctx, w.Spec.Base.Commit, w.Head())
	if err != nil {
		return run.Inspected{}, err
	}
	if err := w.violation(ctx, changed); err != nil {
		return run.Inspected{}, errors.Join(err, w.Reset(ctx, w.Spec.Base.Commit))
	}
	if len(w.skipped) > 0 {
		err = w.note(ctx, "left out of the change: "+text.List(w.skipped))
	}
	return run.Inspected{Changed: changed}, err
}

func (w *worker) violation(ctx context.Context, changed []string) error {
	if !w.Spec.Level.Writes() {
		if changed = slices.Concat(changed, w.skipped); w.Meddled() {
			changed = append(changed, "the git history")
		}
		if len(changed) > 0 {
			return run.ViolateReadOnly.Because("a read-only run changed %s. The change was rolled back", text.List(changed))
		}
	}
	switch ending, files := w.forbidden(changed); {
	case len(changed) == 0:
		return nil
	case ending == run.ViolateProtected:
		return ending.Because("the agent changed what is protected: %s. The change was rolled back", text.List(files))
	case ending == run.ViolatePaths:
		return ending.Because("the agent changed what is outside `paths`: %s. The change was rolled back", text.List(files))
	}
	leaked, err := w.Workspaces.Store.Occurring(ctx, w.Head(), w.Workspaces.Grant.Secrets)
	if len(leaked) > 0 {
		return run.ViolateSecret.Because("the change holds a value from a carried file or variable. It was rolled back")
	}
	return err
}

// forbidden returns those of the changed files that break the gravest rule, and the ending for that.
func (w *worker) forbidden(changed []string) (run.Ending, []string) {
	var protected, outside []string
	for _, file := range changed {
		if glob.MatchFold(alwaysProtected, file) || glob.MatchFold(w.Spec.Protect, file) {
			protected = append(protected, file)
		} else if len(w.Spec.Paths) > 0 && !glob.Match(w.Spec.Paths, file) {
			outside = append(outside, file)
		}
	}
	switch {
	case len(protected) > 0:
		return run.ViolateProtected, protected
	case len(outside) > 0:
		return run.ViolatePaths, outside
	default:
		return run.Ending{}, nil
	}
}
