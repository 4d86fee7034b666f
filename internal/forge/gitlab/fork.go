package gitlab

import (
	"context"
	"strings"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"pawl/internal/forge"
)

// Fork implements [forge.Forge]. An administrator may push without being a member, and a bot cannot have a fork.
func (f *Forge) Fork(ctx context.Context) (forge.Fork, error) {
	me, _, err := f.api.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil || me.IsAdmin || me.Bot {
		return forge.Fork{}, err
	}
	if level, err := f.accessLevel(ctx, me.ID); err != nil || level >= gitlab.DeveloperPermissions {
		return forge.Fork{}, err
	}
	options := &gitlab.ListProjectsOptions{ListOptions: fullPage, Owned: new(true)}
	owned, _, err := f.api.Projects.ListProjectForks(f.project, options, gitlab.WithContext(ctx))
	fork := forge.Fork{IsNeeded: true}
	for _, project := range owned {
		if strings.HasPrefix(project.PathWithNamespace, me.Username+"/") { // The others belong to the user's groups.
			fork.Project = project.PathWithNamespace
		}
	}
	return fork, err
}

// CreateFork implements [forge.Forge].
func (f *Forge) CreateFork(ctx context.Context) error {
	_, _, err := f.api.Projects.ForkProject(f.project, &gitlab.ForkProjectOptions{}, gitlab.WithContext(ctx))
	return err
}
