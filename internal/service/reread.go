package service

import (
	"slices"
	"time"

	"pawl/internal/home"
	"pawl/internal/served"
)

// rereader reads the declarations of each served repository again from time to time, in the background.
// Its methods are for one goroutine, and the set of repositories must not grow or shrink while it is in use.
type rereader struct {
	life  *lifetime
	home  *home.Home
	repos *served.Set
	// results delivers the readings. The receiver must pass each one to finish.
	results chan reading
	// due has the time of each repository's next reading. It is zero until that time has been chosen.
	due []time.Time
	// busy is true for each repository that is being read.
	busy []bool
}

// reading is the new state of the repository at an index of [served.Set.All].
type reading struct {
	index int
	repo  served.Repo
}

func newRereader(life *lifetime, h *home.Home, repos *served.Set) *rereader {
	n := len(repos.All())
	return &rereader{
		life:    life,
		home:    h,
		repos:   repos,
		results: make(chan reading, n),
		due:     make([]time.Time, n),
		busy:    make([]bool, n),
	}
}

// startDue starts the readings that are due. If ignoreClock is true, every planned reading is due.
func (r *rereader) startDue(now time.Time, ignoreClock bool) {
	for i, repo := range r.repos.All() {
		switch {
		case r.busy[i]:
		case r.due[i].IsZero() && repo.IsRemote:
			r.due[i] = now.Add(remotePollInterval)
		case r.due[i].IsZero():
			r.due[i] = now.Add(localPollInterval)
		case now.After(r.due[i]), ignoreClock:
			r.busy[i] = true
			r.life.background.Go(func() {
				r.results <- reading{index: i, repo: served.Read(r.life.ctx, r.home, repo.Root, repo)}
			})
		}
	}
}

func (r *rereader) isReading() bool { return slices.Contains(r.busy, true) }

// finish stores a reading, and reports whether the repository's declarations have changed.
func (r *rereader) finish(result reading) (changed bool) {
	r.busy[result.index] = false
	r.due[result.index] = time.Time{}
	if r.life.ended() {
		return false // The reading may have failed only because the service is stopping.
	}
	previous := r.repos.Replace(result.index, result.repo)
	return result.repo.Differs(previous)
}
