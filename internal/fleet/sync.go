package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/served"
	"pawl/internal/service"
)

// syncResult says what a sync did to a loop's schedule. If Loop is empty, it is about the entire repository.
type syncResult struct {
	Repo  string    `json:"repo"`
	Loop  string    `json:"loop,omitempty"`
	State syncState `json:"state"`
	Error string    `json:"error,omitempty"`
}

// syncState is the effect of a sync on one schedule.
type syncState string

// The effects. A broken loop or repository keeps the schedules that it had.
const (
	syncAdded   syncState = "added"
	syncChanged syncState = "changed"
	syncKept    syncState = "kept"
	syncRemoved syncState = "removed"
	syncBroken  syncState = "broken"
)

// sync makes the fleet's schedules match the loops of the repositories at some URLs.
// A repository or a loop that cannot be read keeps the schedules that it has.
func (f *Fleet) sync(ctx context.Context, s *service.Service, urls []string) ([]syncResult, error) {
	f.reportTroubles(ctx, s)
	c, err := f.connect(ctx, s.Log)
	if err != nil {
		return nil, err
	}
	sy := &syncer{schedules: c.ScheduleClient(), slots: s.Runner.Ledger.SlotStore(), prefix: taskQueue() + " "}
	sy.unclaimed, err = retryOnTimeout(func() (map[string]bool, error) { return sy.listSchedules(ctx) })
	if err != nil {
		return nil, syncError(err)
	}
	if err := setURLs(ctx, s.Runner.Ledger, urls); err != nil {
		return nil, home.MachineError{Err: err}
	}
	for _, remote := range urls {
		repo, err := fetch(s, remote)
		if err != nil {
			repo.Error = err.Error()
		}
		if err := sy.syncRepo(ctx, remote, repo); err != nil {
			return sy.results, syncError(err)
		}
	}
	if err := sy.removeUnclaimed(ctx); err != nil {
		return sy.results, syncError(err)
	}
	return sy.results, nil
}

func syncError(err error) error {
	return home.MachineError{Err: fmt.Errorf("a request to Temporal has failed, so some schedules may be out of "+
		"date: sync again once Temporal is available: %w", err)}
}

// syncer is the state of one sync. The ID of a schedule is its prefix, the repository's key, a space and the loop.
type syncer struct {
	schedules client.ScheduleClient
	slots     ledger.SlotStore
	prefix    string
	// unclaimed has the IDs of the existing schedules that no loop has accounted for yet.
	unclaimed map[string]bool
	results   []syncResult
}

// listSchedules returns the IDs of the fleet's schedules. The server's list lags slightly behind changes.
func (s *syncer) listSchedules(ctx context.Context) (map[string]bool, error) {
	entries, err := s.schedules.List(ctx, client.ScheduleListOptions{})
	if err != nil {
		return nil, err
	}
	ids := map[string]bool{}
	for entries.HasNext() {
		entry, err := entries.Next()
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(entry.ID, s.prefix) {
			ids[entry.ID] = true
		}
	}
	return ids, nil
}

// syncRepo creates or updates the schedules of one repository's loops. It reports the broken loops first.
func (s *syncer) syncRepo(ctx context.Context, remote string, repo served.Repo) error {
	key := git.KeyForURL(remote)
	idPrefix := s.prefix + key + " "
	if repo.Error != "" {
		maps.DeleteFunc(s.unclaimed, func(id string, _ bool) bool { return strings.HasPrefix(id, idPrefix) })
		s.results = append(s.results, syncResult{Repo: key, State: syncBroken, Error: repo.Error})
		return nil
	}
	byName := func(a, b served.Loop) int { return strings.Compare(a.Name, b.Name) }
	loops := slices.SortedFunc(slices.Values(repo.Loops), byName)
	for _, loop := range loops {
		if loop.Err != nil {
			delete(s.unclaimed, idPrefix+loop.Name)
			result := syncResult{Repo: key, Loop: loop.Name, State: syncBroken, Error: loop.Err.Error()}
			s.results = append(s.results, result)
		}
	}
	for _, loop := range loops {
		if loop.Err != nil || loop.Schedule.Text == "" {
			continue
		}
		id := idPrefix + loop.Name
		item := Item{URL: remote, Loop: loop.Name, Scheduled: true}
		state, err := retryOnTimeout(func() (syncState, error) {
			return s.putSchedule(ctx, id, item, loop.Schedule, s.unclaimed[id])
		})
		if err != nil {
			return err
		}
		delete(s.unclaimed, id)
		s.results = append(s.results, syncResult{Repo: key, Loop: loop.Name, State: state})
	}
	return nil
}

// putSchedule creates or updates a schedule. A schedule that the user has paused in Temporal stays paused.
// isListed says whether the schedule is thought to exist, which may be out of date either way.
func (s *syncer) putSchedule(
	ctx context.Context, id string, item Item, when config.Schedule, isListed bool,
) (syncState, error) {
	// The server rewrites a spec, so changes are detected by a summary of what the spec was made from.
	summary := when.Text + " in " + when.Zone().String() + ", from " + item.URL
	spec := scheduleSpec(when)
	action := &client.ScheduleWorkflowAction{
		ID:            id,
		Workflow:      slotWorkflowName,
		Args:          []any{item},
		TaskQueue:     taskQueue(),
		StaticSummary: summary,
	}
	if !isListed {
		// As in `pawl serve`, the loop runs at once only if it has never run, or has missed a slot.
		owner := ledger.RepoLoop{Repo: git.KeyForURL(item.URL), Loop: item.Loop}
		lastSlot, lastRun, err := s.slots.Last(ctx, owner)
		if err != nil {
			return "", err
		}
		last := cmp.Or(lastSlot, lastRun)
		next := when.Next(last)
		_, err = s.schedules.Create(ctx, client.ScheduleOptions{
			ID:                 id,
			Spec:               spec,
			Action:             action,
			TriggerImmediately: last.IsZero() || !next.IsZero() && next.Before(time.Now()),
			Overlap:            enums.SCHEDULE_OVERLAP_POLICY_SKIP,
		})
		if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
			return syncAdded, err
		}
	}
	state := syncKept
	update := func(input client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		current := input.Description.Schedule
		if old, ok := current.Action.(*client.ScheduleWorkflowAction); ok && old.StaticSummary == summary {
			return nil, temporal.ErrSkipScheduleUpdate
		}
		state = syncChanged
		current.Spec = &spec
		current.Action = action
		return &client.ScheduleUpdate{Schedule: &current}, nil
	}
	err := s.schedules.GetHandle(ctx, id).Update(ctx, client.ScheduleUpdateOptions{DoUpdate: update})
	if isListed && isNotFound(err) {
		return s.putSchedule(ctx, id, item, when, false)
	}
	return state, err
}

// removeUnclaimed deletes the schedules that belong to no loop.
func (s *syncer) removeUnclaimed(ctx context.Context) error {
	for _, id := range slices.Sorted(maps.Keys(s.unclaimed)) {
		err := s.schedules.GetHandle(ctx, id).Delete(ctx)
		if isNotFound(err) {
			continue
		} else if err != nil {
			return err
		}
		space := strings.LastIndexByte(id, ' ')
		s.results = append(s.results, syncResult{
			Repo:  strings.TrimPrefix(id[:space], s.prefix),
			Loop:  id[space+1:],
			State: syncRemoved,
		})
	}
	return nil
}

func scheduleSpec(when config.Schedule) client.ScheduleSpec {
	spec := client.ScheduleSpec{TimeZoneName: when.Zone().String()}
	if every := when.Every(); every > 0 {
		offset := time.Duration(when.Next(time.Now()).UnixNano()) % every
		spec.Intervals = []client.ScheduleIntervalSpec{{Every: every, Offset: offset}}
	}
	for _, c := range when.Calendars() {
		spec.Calendars = append(spec.Calendars, client.ScheduleCalendarSpec{
			Minute:     singleValueRanges(c.Minutes),
			Hour:       singleValueRanges(c.Hours),
			DayOfMonth: singleValueRanges(c.Days),
			Month:      singleValueRanges(c.Months),
			DayOfWeek:  singleValueRanges(c.Weekdays),
		})
	}
	return spec
}

func singleValueRanges(values []int) []client.ScheduleRange {
	var ranges []client.ScheduleRange
	for _, value := range values {
		ranges = append(ranges, client.ScheduleRange{Start: value})
	}
	return ranges
}

// retryOnTimeout makes a request up to three times. The SDK limits every request to 10 seconds, which may be too little
// for a busy server.
func retryOnTimeout[T any](request func() (T, error)) (response T, err error) {
	for range 3 {
		response, err = request()
		_, timedOut := errors.AsType[*serviceerror.DeadlineExceeded](err)
		if !timedOut && !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return response, err
}

func isNotFound(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}
