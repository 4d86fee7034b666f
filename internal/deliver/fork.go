package deliver

import (
	"context"
	"errors"
	"fmt"

	"pawl/internal/forge"
)

// ensureFork returns the fork that branches are pushed to, or "" if the token's account may push to the repository.
// It creates the fork if there is none.
func (p *Publisher) ensureFork(ctx context.Context) (string, error) {
	fork, err := p.Forge.Fork(ctx)
	if err != nil || !fork.IsNeeded || fork.Project != "" {
		return fork.Project, err
	}
	if err := p.Forge.CreateFork(ctx); err != nil {
		return "", fmt.Errorf("the token's account may not push to the repository, and forking it fails: %w", err)
	}
	// A forge copies the repository in the background.
	ready, err := forge.AskWhile(ctx, func() (bool, error) {
		if fork, err = p.Forge.Fork(ctx); fork.Project == "" {
			return false, err
		}
		_, err := p.Repo.RemoteTip(ctx, forge.SampleBranch)
		return err == nil, nil
	}, func(ready bool) bool { return !ready })
	if err == nil && !ready {
		err = errors.New("the forge has not finished making the fork: resume the run in a minute")
	}
	return fork.Project, err
}
