package service

import (
	"context"

	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/queue"
	"pawl/internal/served"
)

// Clones keeps this machine's clones of a fleet's repositories, and serves them.
type Clones struct {
	life   *lifetime
	home   *home.Home
	ledger *ledger.Ledger
	repos  *served.Set
	alerts *alerts
}

// SetURLs replaces the list of the fleet's repositories, for all of its machines.
func (c *Clones) SetURLs(ctx context.Context, urls []string) error {
	return queue.SetURLs(ctx, c.ledger, urls)
}

// Fetch creates or updates the clone of a repository, and serves the repository from then on.
func (c *Clones) Fetch(remote string) (served.Repo, error) {
	previous, _ := c.repos.Lookup(git.KeyForURL(remote))
	repo, err := served.Fetch(c.life.ctx, c.home, remote, previous)
	if err != nil {
		return repo, err
	}
	repo = c.repos.Put(repo)
	if repo.Differs(previous) {
		c.alerts.declarationsRead(repo)
	}
	return repo, nil
}

// readAll serves the current state of the fleet's repositories, and stops serving any others.
func (c *Clones) readAll() {
	urls, err := queue.URLs(c.life.ctx, c.ledger)
	if err != nil {
		c.life.warn("the fleet's repositories could not be listed", err)
		return
	}
	keys := map[string]bool{}
	for _, remote := range urls {
		_, err := c.Fetch(remote)
		c.life.warn(remote+" could not be read", err)
		keys[git.KeyForURL(remote)] = true
	}
	c.repos.Retain(keys)
}
