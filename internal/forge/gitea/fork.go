package gitea

import (
	"context"

	"code.gitea.io/sdk/gitea"

	"pawl/internal/forge"
)

// Fork implements [forge.Forge].
func (f *Forge) Fork(ctx context.Context) (forge.Fork, error) {
	api := f.api(ctx)
	repo, _, err := api.GetRepo(f.owner, f.repo)
	if err != nil || repo.Permissions == nil || repo.Permissions.Push {
		return forge.Fork{}, err
	}
	me, err := f.Me(ctx)
	if err != nil {
		return forge.Fork{}, err
	}
	own, err := collect(func(page gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
		return api.ListUserRepos(me, gitea.ListReposOptions{ListOptions: page})
	})
	fork := forge.Fork{IsNeeded: true}
	for _, candidate := range own {
		if deref(candidate.Parent).ID == repo.ID {
			fork.Project = candidate.FullName
		}
	}
	return fork, err
}

// CreateFork implements [forge.Forge].
func (f *Forge) CreateFork(ctx context.Context) error {
	_, _, err := f.api(ctx).CreateFork(f.owner, f.repo, gitea.CreateForkOption{})
	return err
}
