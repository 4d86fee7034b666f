package service

import (
	"sync"
	"time"

	"pawl/internal/app"
	"pawl/internal/home"
)

const (
	// proposalsInterval is the least time between the end of one refresh and the start of the next.
	proposalsInterval = 2 * time.Second
	// proposalsPatience is how long a page waits for a refresh. The page's next update shows a later result.
	proposalsPatience = 25 * time.Millisecond
)

// Proposals finds out from the clones which changes have been merged or deleted, as `pawl status` does. It does so only
// while the user is looking, so that an idle service runs no git commands for it.
type Proposals struct {
	life *lifetime
	home *home.Home

	mu sync.Mutex
	// busy is true during a refresh, and for [proposalsInterval] after it.
	busy bool
}

// Refresh starts a refresh unless there has just been one, and waits briefly for it.
func (p *Proposals) Refresh() {
	if !p.setBusy(true) || p.life.ended() {
		return
	}
	done := make(chan struct{})
	p.life.background.Go(func() {
		// A repository that cannot be read only keeps its changes listed.
		_ = app.RefreshAllProposals(p.life.ctx, p.home, false)
		close(done)
		time.AfterFunc(proposalsInterval, func() { p.setBusy(false) })
	})
	select {
	case <-done:
	case <-time.After(proposalsPatience):
	}
}

func (p *Proposals) setBusy(busy bool) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed, p.busy = p.busy != busy, busy
	return changed
}
