package app

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// These end an attempt that is worth making again. So does any other error.
var (
	// ErrNoRoom says that the run is under way already, or that too many of its repository's are.
	ErrNoRoom    = errors.New("there is no room for the run")
	errBrokenOff = errors.New("the run was broken off")
)

// TicketState is how a ticket's run stands, as far as a queue may know. It has no outcome if no run could start.
type TicketState struct {
	run.Ending
	// ResumeAt is when it goes on unasked, if it does.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	// TendAt is when its loop's pull requests are next worth a look, if any waits for CI.
	TendAt time.Time `json:"tend_at,omitzero"`
}

// Attempt takes a ticket's run as far as it goes without a person or a wait. Made again, here or elsewhere, it goes on from what the ledger has.
func (s *Service) Attempt(t Ticket, perRepo int) (TicketState, error) {
	release, err := s.takeRoom(git.KeyOf(t.URL), perRepo)
	if err != nil {
		return TicketState{}, err
	}
	defer release()
	r, err := s.advance(t)
	// A run may have made way for an earlier one.
	if err == nil && r.Handoff != nil {
		r, err = s.advance(Ticket{URL: t.URL, Loop: t.Loop, Run: r.Handoff.Run, Last: t.Last})
	}
	if s.life.Err() == nil && s.housekeeping.TryLock() {
		s.housekeep()
		s.housekeeping.Unlock()
	}
	state := TicketState{Ending: r.Ending}
	switch {
	case err != nil:
		return state, err
	case r.Outcome == run.Running:
		return state, ErrNoRoom
	case r.Involuntary && r.Resumes < maxResumes:
		return state, errBrokenOff
	case r.AutoResumes() && r.Resumes < maxResumes:
		state.ResumeAt = r.ResumeAt
	}
	proposals, err := s.ledger.Proposals(s.life, git.KeyOf(t.URL))
	// They are newest first.
	if i := slices.IndexFunc(proposals, func(p run.Proposal) bool { return p.Loop == t.Loop && pulls.AwaitsCI(p) }); i >= 0 && r.ID != "" {
		state.TendAt = time.Now().Add(tendPause(proposals[i]))
	}
	return state, err
}

func (s *Service) takeRoom(repo string, places int) (release func(), err error) {
	for i := 0; i < places && release == nil && err == nil; i++ {
		release, err = s.app.runner.Locks.Try(fmt.Sprint("room-", text.Digest(repo), "-", i))
	}
	if release == nil {
		return nil, cmp.Or(err, ErrNoRoom)
	}
	return release, nil
}

// advance does the one thing that is due for a run, if any is, and returns it as it then stands.
func (s *Service) advance(t Ticket) (run.Run, error) {
	if err := s.app.runner.Reap(s.life); err != nil {
		return run.Run{}, err
	}
	record := Record{Run: run.Run{ID: t.Run}}
	err := s.app.catchUp(s.life, &record)
	if errors.Is(err, ledger.ErrNoRun) {
		return s.firstAttempt(t)
	} else if err != nil || record.Outcome == run.Running {
		return record.Run, err
	}
	o, err := s.app.order(s.life, record.Run)
	if err != nil {
		return record.Run, err
	}
	if o.After != len(record.Events) || o.Refusal != "" {
		if o = (order{Move: Resume}); !record.AutoResumes() || !record.ResumeDue(time.Now()) || record.Resumes >= maxResumes {
			return record.Run, nil
		}
	}
	refusal, err := s.try(t, func(a *App, watch Watcher) (run.Run, error) {
		return a.Continue(s.life, Continuation{Run: t.Run, Move: o.Move, Text: o.Text, Overrides: o.Overrides}, func(r run.Run, event run.Event) {
			// The words are now recorded without the secrets that only a worker knows. No order can come while the run is live.
			if _, recorded := event.Data.(run.Intervened); recorded {
				s.warn("an order was not cleared away", a.setOrder(s.life, r, order{}))
			}
			watch(r, event)
		})
	})
	if refusal != nil && o.After > 0 {
		err = s.app.setOrder(s.life, record.Run, order{Refusal: refusal.Error()})
	} else if refusal != nil {
		err = refusal // Another worker may have what this one lacks.
	}
	if err != nil {
		return record.Run, err
	}
	return s.ledger.Find(s.life, t.Run)
}

// firstAttempt begins a ticket's run. If it cannot, that is recorded and told as for any slot.
func (s *Service) firstAttempt(t Ticket) (run.Run, error) {
	owner := ledger.Owner{Repo: git.KeyOf(t.URL), Loop: t.Loop}
	req := Request{Kind: run.KindLoop, Text: t.Loop, Force: t.Force, Tends: t.Tends, id: t.Run}
	last, _, err := s.ledger.LastSlot(s.life, owner)
	// Its repository may have left the fleet while it was queued.
	if address, listErr := s.ledger.Memo(s.life, ledger.Owner{}, addressMemo+owner.Repo); err != nil || address == "" {
		return run.Run{}, cmp.Or(err, listErr)
	}
	slot := run.Slot{At: time.Now(), After: last, State: run.SlotRan}
	if t.Scheduled {
		req.Slot = slot
	}
	refusal, err := s.try(t, func(a *App, watch Watcher) (run.Run, error) { return a.Run(s.life, req, watch) })
	switch {
	case err != nil:
		return run.Run{}, err
	case refusal == nil:
		return s.ledger.Find(s.life, t.Run)
	case !t.Scheduled:
		return run.Run{}, s.app.setOrder(s.life, run.Run{ID: t.Run, Repo: owner.Repo, Loop: t.Loop}, order{Refusal: refusal.Error()})
	}
	slot.State, slot.Detail = run.SlotSkipped, refusal.Error()
	if err = s.ledger.PassSlot(s.life, owner, slot); err == nil {
		s.passed(s.life, owner, slot)
	}
	return run.Run{}, err
}

// try runs act in the ticket's repository. A refusal is a mistake that only a person can mend, and err one that may pass.
func (s *Service) try(t Ticket, act func(*App, Watcher) (run.Run, error)) (refusal, err error) {
	witness := "alive-" + string(t.Run)
	// A lock that is still held afterwards shows that the ledger was there throughout.
	release, err := s.app.runner.Locks.Try(witness)
	if release == nil {
		return nil, cmp.Or(err, ErrNoRoom)
	}
	defer release()
	d, err := s.Read(t.URL)
	unread := err != nil
	if !unread {
		err = s.do(d.Repo, nil, act)
	}
	_, machine := errors.AsType[MachineError](err)
	_, keyless := errors.AsType[MissingKeyError](err)
	stop, _ := errors.AsType[*run.StopError](err)
	_, refused := errors.AsType[runner.RefusedError](err)
	// Another worker, or the same a moment later, may have the key or reach the remote.
	passing := machine || (unread || keyless) && !t.Last || refused && (stop == nil || stop.Ending != run.SkipPaused)
	if err == nil || passing || s.life.Err() != nil || !s.app.runner.Locks.Held(witness) {
		return nil, err
	}
	return err, nil
}
