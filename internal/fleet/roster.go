package fleet

import (
	"cmp"
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/service"
	"pawl/internal/text"
)

const (
	// enoughWorkers is how many workers must have had an error for it to count as the run's, unless there are fewer.
	enoughWorkers = 4
	// avoidFor is how long a worker leaves a loop to others after an error, unless it is restarted.
	avoidFor = time.Hour
	// reportAfter is how many runs in a row a worker passes on before the user is told.
	reportAfter = 3
	// absentAfter is how many announcements a worker may miss before it counts as absent.
	absentAfter = 8
	// goneAfter is how many it may miss before no run waits for it. It is higher, so that an outage of the database or
	// a restart does not leave a run to a worker that cannot do it.
	goneAfter = 40
	// forgetAfter is how long the ledger keeps the name of an absent worker.
	forgetAfter = 7 * 24 * time.Hour
	// confirmedMemo holds the time at which enough workers last had an error in a loop. Their earlier errors are void.
	confirmedMemo = "error confirmed"
)

// roster tells a worker's own faults from those of a run, by comparing the worker with the others.
//
// A red base, or an error that may be local, does not end a run while another worker has not tried that loop. The
// worker passes the run on, and leaves the loop to the others. The last worker to have the error records it.
type roster struct {
	service  *service.Service
	name     string
	interval time.Duration

	mu   sync.Mutex
	self Worker
	// streak counts the runs in a row that this worker has passed on.
	streak int
	// passed has the loops that are in self.Failed.
	passed map[ledger.RepoLoop]bool
}

func newRoster(s *service.Service, interval time.Duration) *roster {
	host, _ := os.Hostname() // The directory is then the only name.
	name := host + ":" + s.Dashboard.Home.State().Path()
	self := Worker{Name: name, Failed: map[string]time.Time{}}
	return &roster{service: s, name: name, interval: interval, self: self, passed: map[ledger.RepoLoop]bool{}}
}

func ownerDigest(owner ledger.RepoLoop) string { return text.Digest(owner.Repo, owner.Loop)[:16] }

// announce says in the ledger that this worker is at work.
func (r *roster) announce(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for owner := range r.passed {
		confirmed, err := r.lastConfirmed(ctx, owner)
		if err != nil {
			return err
		}
		// An error that the others have had too says nothing about this worker.
		if at := r.self.Failed[ownerDigest(owner)]; confirmed.After(at) || time.Since(at) > avoidFor {
			delete(r.self.Failed, ownerDigest(owner))
			delete(r.passed, owner)
		}
	}
	if len(r.self.Failed) == 0 {
		r.clearFault()
	}
	r.self.Seen = time.Now()
	r.self.Until = r.self.Seen.Add(absentAfter * r.interval)
	return setWorker(ctx, r.service.Runner.Ledger, r.self)
}

func (r *roster) clearFault() { r.streak, r.self.Fault, r.self.FaultSince = 0, "", time.Time{} }

// noteSuccess records that this worker has done some work.
func (r *roster) noteSuccess() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.clearFault()
}

// lineup is the workers that a loop's run may wait for.
type lineup struct {
	// fit names those that have not had an error in the loop, and unfit the others.
	fit, unfit []string
}

func (r *roster) lineup(ctx context.Context, owner ledger.RepoLoop) (lineup, error) {
	workers, err := Workers(ctx, r.service.Runner.Ledger)
	if err != nil {
		return lineup{}, err
	}
	confirmed, err := r.lastConfirmed(ctx, owner)
	var all lineup
	for _, w := range workers {
		switch {
		case time.Since(w.Seen) > goneAfter*r.interval && w.Name != r.name:
		case w.Failed[ownerDigest(owner)].After(confirmed):
			all.unfit = append(all.unfit, w.Name)
		default:
			all.fit = append(all.fit, w.Name)
		}
	}
	return all, err
}

func (r *roster) lastConfirmed(ctx context.Context, owner ledger.RepoLoop) (time.Time, error) {
	memo, err := r.service.Runner.Ledger.Memo(ctx, owner, confirmedMemo)
	confirmed, _ := time.Parse(time.RFC3339Nano, memo) // Without the memo, the time is zero.
	return confirmed, err
}

// leavesToOthers reports whether this worker has had an error in the loop, and another worker has not.
func (r *roster) leavesToOthers(all lineup) bool {
	return slices.Contains(all.unfit, r.name) && len(all.fit) > 0
}

// passOn implements [runner.Job.PassOn].
func (r *roster) passOn(state run.Run, ended run.Ended) bool {
	ctx, owner := r.service.Context(), ledger.RepoLoop{Repo: state.Repo, Loop: state.Loop}
	all, err := r.lineup(ctx, owner)
	if err != nil {
		return true // Without the ledger, the run cannot end here anyway.
	}
	hasOther := slices.ContainsFunc(all.fit, func(name string) bool { return name != r.name })
	if !hasOther || len(all.unfit)+1 >= enoughWorkers || state.Resumes >= runlog.MaxResumes {
		err := r.service.Runner.Ledger.SetMemo(ctx, owner, confirmedMemo, time.Now().Format(time.RFC3339Nano))
		r.service.Warn("the error could not be recorded", err)
		return false
	}
	r.mu.Lock()
	r.self.Failed[ownerDigest(owner)], r.passed[owner] = time.Now(), true
	// A red base is usually the repository's fault, and then all its loops have one.
	if ended.Outcome == run.Errored {
		r.streak++
	}
	if ended.Outcome == run.Errored && r.streak >= reportAfter {
		r.self.Fault = "Fix this and restart the worker: " + text.FirstLine(ended.Detail, 300)
		r.self.FaultSince = cmp.Or(r.self.FaultSince, time.Now())
	}
	r.mu.Unlock()
	r.service.Warn("the error could not be recorded", r.announce(ctx))
	return true
}

// forgetAbsent removes the workers that have long been gone, such as containers that were replaced.
func (r *roster) forgetAbsent(ctx context.Context) error {
	l := r.service.Runner.Ledger
	workers, err := Workers(ctx, l)
	for _, w := range workers {
		if err == nil && time.Since(w.Seen) > forgetAfter {
			err = forgetWorker(ctx, l, w.Name)
		}
	}
	return err
}
