package app

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// project returns setup and the gates: those that are declared, and else those detected in a commit.
// own are the gates of the loop or the goal, which replace the repository's.
func (d declarations) project(ctx context.Context, store *git.Store, machine toolchain.Machine, commit run.Commit, own []run.Gate) (toolchain.Project, error) {
	files, err := workspace.Files(ctx, store, commit)
	if err != nil {
		return toolchain.Project{}, err
	}
	declared := d.repoConfig
	project, err := toolchain.Detect(files, machine.Installed)
	if err != nil && (declared.Setup == nil || declared.Gates == nil && own == nil) {
		return project, fmt.Errorf("setup and gates cannot be detected, so mend this or declare both: %w", err)
	}
	if declared.Setup != nil {
		project.Setup = project.Declared(*declared.Setup)
	}
	if declared.Gates != nil {
		project.Gates = declared.Gates
	}
	if own == nil {
		return project, nil
	}
	own = slices.Clone(own)
	for i, gate := range own {
		// A bare word that names one of the repository's gates means that gate.
		if named := slices.IndexFunc(project.Gates, func(g run.Gate) bool { return g.Name == gate.Run }); named >= 0 {
			own[i] = project.Gates[named]
		}
	}
	project.Gates = own
	return project, nil
}

// checkSeen refuses a working tree that hides the committed configuration, whose caps and protections would be passed over.
func (d declarations) checkSeen(ctx context.Context, store *git.Store, spec run.Spec) error {
	const file = config.Dir + "/config.yaml"
	if d.repoConfig.File != "" || spec.Kind == run.KindLoop {
		return nil
	}
	tree, err := store.Tree(ctx, spec.Base.Commit)
	if tree[file].IsFile() {
		return fmt.Errorf("%s is committed but not checked out: run `git sparse-checkout add %s`", file, config.Dir)
	}
	return err
}
