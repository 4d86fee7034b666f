package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/deliver"
	"pawl/internal/history"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/run"
	"pawl/internal/text"
)

// markdownHeading matches the start of a title in Markdown, which is how a spec file begins.
var markdownHeading = regexp.MustCompile(`^#+ `)

// admission decides whether a job may run now, and enters it in the ledger.
type admission struct {
	ledger  *ledger.Ledger
	locks   *heldLocks
	job     Job
	summary run.Run
}

func newAdmission(l *ledger.Ledger, locks *heldLocks, job Job) admission {
	spec := job.Spec
	title := markdownHeading.ReplaceAllString(job.Secrets.Redact(cmp.Or(spec.Prompt, spec.Loop)), "")
	return admission{ledger: l, locks: locks, job: job, summary: run.Run{
		ID:    cmp.Or(job.Resume, job.ID, run.NewID()),
		Kind:  spec.Kind,
		Repo:  spec.Repo,
		Loop:  spec.Loop,
		Title: text.FirstLine(title, deliver.SubjectWidth),
		Level: spec.Level,
		Base:  spec.Base.Commit,
		Gates: []run.GateResult{},
		Slot:  job.Slot,
	}}
}

// admit takes the run's locks, checks pauses and period caps, and opens the run's journal.
// A new run is entered in the ledger even if it may not proceed. In that case stop is the error with which the
// caller must end the run, such as a skip or a halt, and err is nil.
func (a admission) admit(ctx context.Context) (rec *journal.Recorder, stop, err error) {
	job := a.job
	if job.Slot != nil {
		// Without this lock, one scheduler could get the loop's lock while another gets the slot.
		release, err := lock.Wait(ctx, a.locks.locker, "slot-"+text.Digest(job.Spec.Repo, job.Spec.Loop))
		if err != nil {
			return nil, nil, err
		}
		defer release()
	}
	stop = a.check(ctx)
	switch stopErr, stopped := errors.AsType[*run.StopError](stop); {
	case stop == nil:
	case !stopped:
		return nil, nil, stop
	case job.Resume != "", job.ID != "" && stopErr.Ending == run.SkipBusy:
		return nil, nil, RefusedError{stop}
	}

	rec, err = a.open(ctx)
	if errors.Is(err, ledger.ErrFenced) || errors.Is(err, ledger.ErrSlotTaken) {
		return nil, nil, RefusedError{err}
	}
	return rec, cmp.Or(stop, job.Halt), err
}

// open enters the run in the ledger, or takes it over.
func (a admission) open(ctx context.Context) (*journal.Recorder, error) {
	job := a.job
	return journal.Open(ctx, a.ledger, journal.Options{
		Summary: a.summary,
		Spec:    job.Spec,
		Resume:  job.Resume != "",
		Past:    job.Past,
		Initial: job.Initial,
		Secrets: job.Secrets,
		Observe: job.Watch,
	})
}

// check returns a [run.StopError] if the run may not start now.
func (a admission) check(ctx context.Context) error {
	job, spec := a.job, a.job.Spec
	if !spec.DryRun {
		if err := a.locks.take(lock.RunName(a.summary.ID), "the run is already in progress"); err != nil {
			return err
		}
	}
	if !spec.DryRun && spec.Kind == run.KindLoop && !job.UnderParent {
		name := "loop-" + text.Digest(spec.Repo, spec.Loop)
		if err := a.locks.take(name, "another run of "+spec.Loop+" is in progress"); err != nil {
			return err
		}
	}
	if !spec.DryRun && spec.Kind == run.KindGoal && spec.Assigned != nil {
		name := "pull-" + text.Digest(spec.Repo, spec.Assigned.WorkID)
		if err := a.locks.take(name, "another run is looking after this pull request"); err != nil {
			return err
		}
	}
	loop := history.Loop{Ledger: a.ledger, Spec: spec}
	if err := loop.CheckPause(ctx, keyDigest(job), job.Resume != ""); err != nil {
		return err
	}
	// These runs may be able to finish without spending anything. If they cannot, the meter halts them.
	if job.Model.Price.Free() || spec.Agent.Unmetered || job.Resume != "" || writesOwnReport(job.Pattern(spec)) {
		return nil
	}
	for _, c := range spec.Caps {
		if c.Period == run.PerRun {
			continue
		}
		room, err := a.ledger.Headroom(ctx, loop.Owner(), c)
		if err != nil {
			return err
		}
		if room.MaxAvailable == 0 {
			return c.HaltError(fmt.Errorf("the cap of %s is spent: wait for the next %s (UTC), or raise the cap", c, c.Period))
		}
	}
	return nil
}

// keyDigest changes when the API key of one of the job's workers does. It is too short to reveal anything about a key.
func keyDigest(job Job) string {
	keys := []string{job.Model.Endpoint.Key, job.External.LoginDigest}
	for _, name := range slices.Sorted(maps.Keys(job.Workers)) {
		keys = append(keys, job.Workers[name].Model.Endpoint.Key, job.Workers[name].External.LoginDigest)
	}
	return text.Digest(job.Model.Endpoint.BaseURL, strings.Join(keys, ""))[:8]
}

// heldLocks are the locks that a run holds until it ends.
type heldLocks struct {
	locker lock.Locker

	mu       sync.Mutex
	releases []func()
}

// take takes a lock. If another run holds it, take returns the error that skips this run with the message busy.
func (h *heldLocks) take(name, busy string) error {
	release, err := h.locker.Try(name)
	if release == nil {
		return cmp.Or(err, run.SkipBusy.Errorf("%s", busy))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.releases = append(h.releases, release)
	return err
}

func (h *heldLocks) releaseAll() {
	for _, release := range slices.Backward(h.releases) {
		release()
	}
}
