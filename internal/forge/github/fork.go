package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
)

// isReadOnly reports whether the token's account may not push. GitHub reports no such role for an app.
func (f *Forge) isReadOnly(ctx context.Context, repo *github.Repository) (bool, error) {
	if repo.Permissions == nil || repo.Permissions.GetPush() {
		return false, nil
	}
	me, err := f.Me(ctx)
	return err == nil && !strings.HasSuffix(me, "[bot]"), err
}

// Fork implements [forge.Forge]. The REST API cannot find a fork by its owner, and the fork may have any name.
func (f *Forge) Fork(ctx context.Context) (forge.Fork, error) {
	repo, _, err := f.api.Repositories.Get(ctx, f.owner, f.repo)
	if err != nil {
		return forge.Fork{}, err
	}
	if readOnly, err := f.isReadOnly(ctx, repo); !readOnly {
		return forge.Fork{}, err
	}
	const query = "{repository(owner: %q, name: %q) {forks(first: 1, affiliations: [OWNER]) {nodes {nameWithOwner}}}}"
	type result struct {
		Repository struct {
			Forks struct {
				Nodes []struct{ NameWithOwner string }
			}
		}
	}
	data, err := graphQL[result](ctx, f, fmt.Sprintf(query, f.owner, f.repo))
	fork := forge.Fork{IsNeeded: true}
	for _, own := range data.Repository.Forks.Nodes {
		fork.Project = own.NameWithOwner
	}
	return fork, err
}

// CreateFork implements [forge.Forge].
func (f *Forge) CreateFork(ctx context.Context) error {
	_, err := f.call(ctx, http.MethodPost, "/forks", map[string]bool{"default_branch_only": true}, nil)
	if _, accepted := errors.AsType[*github.AcceptedError](err); accepted {
		return nil
	}
	return err
}
