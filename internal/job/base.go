package job

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/offer"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// chooseBase sets the spec's base, and copies the base into the store. The ledger is opened at the same time.
func (b Builder) chooseBase(ctx context.Context, spec *run.Spec) error {
	// Both halves write to the state directory, so it must exist before they start.
	if err := b.session.Home.MakeStateDir(); err != nil {
		return err
	}
	var opening errgroup.Group
	opening.Go(func() error {
		_, err := b.session.Home.Ledger(ctx)
		return err
	})
	baseErr := b.setBase(ctx, spec)
	if err := opening.Wait(); err != nil {
		return err
	}
	return baseErr
}

// setBase starts a loop or a server's goal from a branch, and any other run from the working tree with its
// uncommitted changes.
func (b Builder) setBase(ctx context.Context, spec *run.Spec) error {
	p := b.project
	find := p.Repo.Head
	switch {
	case spec.Kind == run.KindLoop:
		find = func(ctx context.Context) (git.StartPoint, error) { return p.Repo.Mainline(ctx, p.Config.Base) }
	case spec.HandedOver != nil:
		find = func(ctx context.Context) (git.StartPoint, error) { return p.ServedBranch(ctx, spec.HandedOver.Branch) }
	}
	start, err := b.importBase(ctx, find)
	if err != nil {
		return err
	}
	if spec.Kind != run.KindLoop && spec.HandedOver == nil {
		if start, err = b.addUncommitted(ctx, *spec, start); err != nil {
			return err
		}
	}
	spec.Base = start.Base
	spec.Notes = append(spec.Notes, start.Notes...)
	return nil
}

// importBase holds the project's store, and copies into it the commit that find returns.
func (b Builder) importBase(
	ctx context.Context, find func(context.Context) (git.StartPoint, error),
) (git.StartPoint, error) {
	if err := b.session.PinRepo(ctx, b.project.Key); err != nil {
		return git.StartPoint{}, err
	}
	start, err := find(ctx)
	if err != nil {
		return start, err
	}
	if err := b.project.Store().Import(ctx, b.project.Repo, start.Commit); err != nil {
		return start, b.session.Home.WriteError(fmt.Errorf("copying %s from the repository: %w", start.Name, err))
	}
	return start, nil
}

// checkConfigIsCheckedOut refuses a sparse working tree that hides the committed configuration, because the run would
// ignore the caps and protected paths in it.
func (b Builder) checkConfigIsCheckedOut(ctx context.Context, spec run.Spec) error {
	const file = config.Dir + "/config.yaml"
	if b.project.Config.File != "" || spec.Kind == run.KindLoop || spec.HandedOver != nil {
		return nil
	}
	tree, err := b.project.Store().Tree(ctx, spec.Base.Commit)
	if err != nil {
		return err
	}
	if tree[file].IsFile() {
		return fmt.Errorf("%s is committed but not checked out: run `git sparse-checkout add %s`", file, config.Dir)
	}
	return nil
}

// Preview is what a goal would find in the working tree.
type Preview struct {
	Setup run.Setup
	Gates []run.Gate
	// Paths lists the files. It is nil if they could not be read.
	Paths []string
	// Files is set even if the commands could not be detected.
	Files toolchain.Files
}

// Preview looks at the working tree as a goal would. It runs none of the project's commands.
func (b Builder) Preview(ctx context.Context) (Preview, error) {
	spec := run.Spec{Kind: run.KindGoal, Repo: b.project.Key}
	if err := b.chooseBase(ctx, &spec); err != nil {
		return Preview{}, err
	}
	files, err := workspace.Files(ctx, b.project.Store(), spec.Base.Commit)
	if err != nil {
		return Preview{}, err
	}
	commands, err := b.project.Commands(ctx, spec.Base.Commit, nil)
	if err != nil {
		return Preview{Files: files}, err
	}
	return Preview{Setup: commands.Setup, Gates: commands.Gates, Paths: files.Paths, Files: files}, nil
}

// Offers returns what the repository runs, in CI and elsewhere, and a goal would not. No run uses them.
func (b Builder) Offers(preview Preview) offer.Offers {
	return offer.Find(offer.Project{
		Files:     preview.Files,
		Setup:     preview.Setup.Run,
		Gates:     preview.Gates,
		Sidecars:  b.project.Config.Sidecars,
		Installed: b.project.Machine().Installed,
		AsRoot:    os.Geteuid() == 0,
	})
}
