package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pawl/internal/git"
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
func (t *task) inspect(ctx context.Context) (run.Inspected, error) {
	if t.isOfPlan() && !t.Workspaces.Store.Descends(ctx, t.head(), t.base()) {
		return run.Inspected{}, nil // It supervises, and has stopped within its plan, so it has no change of its own yet.
	}
	changed, err := t.Workspaces.Store.Changed(ctx, t.base(), t.head())
	if err != nil {
		return run.Inspected{}, err
	}
	if err := t.violation(ctx, changed); err != nil {
		if t.worker != nil {
			err = errors.Join(err, t.worker.Reset(ctx, t.base()))
		}
		return run.Inspected{}, err
	}
	if skipped := t.memory.saved.Skipped; len(skipped) > 0 {
		err = t.note(ctx, "left out of the change: "+text.List(skipped))
	}
	return run.Inspected{Changed: changed}, err
}

func (t *task) violation(ctx context.Context, changed []string) error {
	if saved := t.memory.saved; !t.writes() {
		if changed = slices.Concat(changed, saved.Skipped); saved.Meddled {
			changed = append(changed, "the git history")
		}
		if len(changed) > 0 {
			return run.ViolateReadOnly.Because("a read-only run changed %s. The change was rolled back", text.List(changed))
		}
	}
	switch ending, files := t.forbidden(changed); {
	case len(changed) == 0:
		return nil
	case ending == run.ViolateProtected:
		return ending.Because("the change touches what is protected: %s. It was rolled back", text.List(files))
	case ending == run.ViolatePaths:
		return ending.Because("the change touches what is outside `paths`: %s. It was rolled back", text.List(files))
	}
	leaks, err := t.leaks(ctx, t.base(), t.head())
	for _, file := range changed {
		if t.Secrets.In(file) != nil {
			leaks = append(leaks, "the name of "+file)
		}
	}
	if len(leaks) > 0 {
		return run.ViolateSecret.Because("the change adds a credential: %s. It was rolled back", text.List(leaks))
	}
	return err
}

// leaks names the files to which a change adds a credential, and of what kind. One that the base holds already is not added.
func (e *execution) leaks(ctx context.Context, from, to run.Commit) ([]string, error) {
	leaks, err := e.Workspaces.Store.Leaks(ctx, e.Spec.Base.Commit, from, to, e.Secrets.Find)
	if err != nil || len(leaks) == 0 {
		return nil, err
	}
	if e.lease != nil {
		e.lease.KeepPrivate()
	}
	return git.Describe(leaks), e.Workspaces.Store.Redact(ctx, to, leaks, e.Secrets.Find)
}

// forbidden returns those of the changed files that break the gravest rule, and the ending for that.
func (e *execution) forbidden(changed []string) (run.Ending, []string) {
	var protected, outside []string
	for _, file := range changed {
		if glob.MatchFold(alwaysProtected, file) || glob.MatchFold(e.Spec.Protect, file) {
			protected = append(protected, file)
		} else if len(e.Spec.Paths) > 0 && !glob.Match(e.Spec.Paths, file) {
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
