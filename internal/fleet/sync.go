package fleet

import (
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

	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/git"
)

// Sync makes the fleet's schedules those of some repositories' loops. What cannot be read keeps its schedules.
func (f *Fleet) Sync(ctx context.Context, s *app.Service, addresses []string) (done []app.Synced, err error) {
	c, err := f.connect(ctx, s.Log)
	if err != nil {
		return nil, err
	}
	schedules, prefix := c.ScheduleClient(), queue()+" "
	stale, err := patiently(func() (map[string]bool, error) { return list(ctx, schedules, prefix) })
	if err != nil {
		return nil, unsynced(err)
	}
	if err := s.SetAddresses(ctx, addresses); err != nil {
		return nil, app.MachineError{Err: err}
	}
	for _, address := range addresses {
		repo := git.KeyOf(address)
		id := func(loop string) string { return prefix + repo + " " + loop }
		d, err := s.Read(address)
		if err != nil || d.Error != "" {
			if err != nil {
				d.Error = err.Error()
			}
			maps.DeleteFunc(stale, func(other string, _ bool) bool { return strings.HasPrefix(other, id("")) })
			done = append(done, app.Synced{Repo: repo, State: app.SyncBroken, Error: d.Error})
			continue
		}
		wanted, broken := d.Schedules()
		for _, loop := range slices.Sorted(maps.Keys(broken)) {
			delete(stale, id(loop))
			done = append(done, app.Synced{Repo: repo, Loop: loop, State: app.SyncBroken, Error: broken[loop].Error()})
		}
		for _, loop := range slices.Sorted(maps.Keys(wanted)) {
			state, err := patiently(func() (app.SyncState, error) {
				return put(ctx, schedules, id(loop), app.Ticket{URL: address, Loop: loop, Scheduled: true}, wanted[loop], stale[id(loop)])
			})
			if delete(stale, id(loop)); err != nil {
				return done, unsynced(err)
			}
			done = append(done, app.Synced{Repo: repo, Loop: loop, State: state})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(stale)) {
		err := schedules.GetHandle(ctx, id).Delete(ctx)
		if cut := strings.LastIndexByte(id, ' '); err == nil {
			done = append(done, app.Synced{Repo: strings.TrimPrefix(id[:cut], prefix), Loop: id[cut+1:], State: app.SyncRemoved})
		} else if !gone(err) {
			return done, unsynced(err)
		}
	}
	return done, nil
}

func unsynced(err error) error {
	return app.MachineError{Err: fmt.Errorf("a request to Temporal has failed, so some schedules may be out of step: sync again once it is well: %w", err)}
}

// patiently asks again when a busy server has not answered in the 10 seconds to which the SDK holds every request.
func patiently[T any](ask func() (T, error)) (answer T, err error) {
	for range 3 {
		answer, err = ask()
		if _, late := errors.AsType[*serviceerror.DeadlineExceeded](err); !late && !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return answer, err
}

// list returns the ids of the schedules that have a prefix. The server's list lags behind changes by a moment.
func list(ctx context.Context, schedules client.ScheduleClient, prefix string) (map[string]bool, error) {
	ids := map[string]bool{}
	entries, err := schedules.List(ctx, client.ScheduleListOptions{})
	for err == nil && entries.HasNext() {
		var entry *client.ScheduleListEntry
		if entry, err = entries.Next(); err == nil && strings.HasPrefix(entry.ID, prefix) {
			ids[entry.ID] = true
		}
	}
	return ids, err
}

func gone(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}

// put makes or changes a schedule, and leaves it paused if a person has paused it in Temporal.
func put(ctx context.Context, schedules client.ScheduleClient, id string, t app.Ticket, when config.Schedule, listed bool) (app.SyncState, error) {
	// The server rewrites a spec, so what it was made of goes with it.
	made := when.Text + " in " + when.Zone().String() + ", from " + t.URL
	spec, action := specOf(when), &client.ScheduleWorkflowAction{ID: id, Workflow: slotWorkflow, Args: []any{t}, TaskQueue: queue(), StaticSummary: made}
	if !listed {
		_, err := schedules.Create(ctx, client.ScheduleOptions{
			ID: id, Spec: spec, Action: action, TriggerImmediately: true, Overlap: enums.SCHEDULE_OVERLAP_POLICY_SKIP,
		})
		if !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
			return app.SyncAdded, err
		}
	}
	state := app.SyncKept
	err := schedules.GetHandle(ctx, id).Update(ctx, client.ScheduleUpdateOptions{DoUpdate: func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		schedule := in.Description.Schedule
		if was, ok := schedule.Action.(*client.ScheduleWorkflowAction); ok && was.StaticSummary == made {
			return nil, temporal.ErrSkipScheduleUpdate
		}
		state, schedule.Spec, schedule.Action = app.SyncChanged, &spec, action
		return &client.ScheduleUpdate{Schedule: &schedule}, nil
	}})
	if listed && gone(err) {
		return put(ctx, schedules, id, t, when, false)
	}
	return state, err
}

func specOf(when config.Schedule) client.ScheduleSpec {
	spec := client.ScheduleSpec{TimeZoneName: when.Zone().String()}
	if every := when.Every(); every > 0 {
		spec.Intervals = []client.ScheduleIntervalSpec{{Every: every, Offset: time.Duration(when.Next(time.Now()).UnixNano()) % every}}
	}
	ranges := func(values []int) (all []client.ScheduleRange) {
		for _, n := range values {
			all = append(all, client.ScheduleRange{Start: n})
		}
		return all
	}
	for _, c := range when.Calendars() {
		spec.Calendars = append(spec.Calendars, client.ScheduleCalendarSpec{
			Minute: ranges(c.Minutes), Hour: ranges(c.Hours), DayOfMonth: ranges(c.Days), Month: ranges(c.Months), DayOfWeek: ranges(c.Weekdays),
		})
	}
	return spec
}
