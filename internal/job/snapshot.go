package job

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"pawl/internal/config"
	"pawl/internal/deliver"
	"pawl/internal/git"
	"pawl/internal/run"
)

// pawlFiles are the files that `pawl init` and `pawl grill` write, and the directories of Pawl's declarations.
// Pawl reads them from the working tree and no agent may change them, so a branch has no need of them.
// Any other file under .pawl may be a script that a gate runs.
var pawlFiles = []string{
	config.Dir + "/config.yaml", config.Dir + "/loops", config.Dir + "/goals", config.Dir + "/evals",
	config.Dir + "/pawl.service", config.Dir + "/pawl.serve.plist", ".github/workflows/pawl.yml",
}

// addUncommitted returns a start that has the user's uncommitted changes in a commit on top of head.
func (b Builder) addUncommitted(ctx context.Context, spec run.Spec, head git.StartPoint) (git.StartPoint, error) {
	p := b.project
	// PAWL_HOME may be inside the working tree.
	state := b.session.Home.State()
	stateDir, _ := filepath.Rel(p.Repo.Root, state.Path())             // Both paths are absolute.
	usedMark, _ := filepath.Rel(p.Repo.Root, state.LedgerMarkerPath()) // Both paths are absolute.
	excluded := append(slices.Clip(p.Grant().Carry), stateDir, usedMark)
	if spec.Kind == run.KindGoal {
		// Git refuses to merge a branch that has a file which is uncommitted in the working tree.
		excluded = append(excluded, pawlFiles...)
	}
	spec.Base = head.Base
	start, err := p.Store().CommitWorkingTree(ctx, p.Repo, head, excluded, p.Detector(ctx, spec))
	if err != nil || start.Commit == head.Commit || !spec.Level.Writes() || spec.Commit == (run.CommitStyle{}) {
		return start, err
	}
	// The commit will be on the delivered branch.
	message := deliver.WithPrefix(spec.Commit.Prefix, git.SnapshotMessage)
	start.Commit, err = b.committer(spec).Squash(ctx, []run.Commit{head.Commit}, start.Commit, message, time.Now())
	return start, err
}

func (b Builder) committer(spec run.Spec) git.Committer {
	return git.Committer{Repo: b.project.Repo, Store: b.project.Store(), Style: spec.Commit}
}
