package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

const (
	// pollInterval is how often a server is asked for the new events of a run.
	pollInterval = 500 * time.Millisecond
	// patience is how long a run is followed while its server is away.
	patience = 10 * time.Minute
)

// StartGoal hands a goal to the server.
func (c *Client) StartGoal(ctx context.Context, goal job.Goal) (job.Accepted, error) {
	return post(ctx, c, "/goals", goal)
}

// Action is the body of a command about a run.
type Action struct {
	Text   string     `json:"text,omitempty"`
	Step   *int       `json:"step,omitempty"`
	Budget *run.Money `json:"budget_usd,omitempty"`
	Wait   run.Wait   `json:"wait,omitempty"`
}

func runPath(id run.ID) string { return "/runs/" + url.PathEscape(string(id)) }

// Continue gives a command to a run, and returns the run that carries it out.
func (c *Client) Continue(ctx context.Context, id run.ID, command intervention.Command, action Action) (run.ID, error) {
	accepted, err := post(ctx, c, runPath(id)+"/"+string(command), action)
	return accepted.Run, err
}

// Stop asks a run to stop.
func (c *Client) Stop(ctx context.Context, id run.ID) error {
	_, err := post(ctx, c, runPath(id)+"/stop", Action{})
	return err
}

// Dismiss takes a run off the list of what needs the user.
func (c *Client) Dismiss(ctx context.Context, id run.ID) error {
	_, err := post(ctx, c, runPath(id)+"/dismiss", Action{})
	return err
}

// Overview returns the server's front page.
func (c *Client) Overview(ctx context.Context) (query.Overview, error) {
	return get[query.Overview](ctx, c, "/overview")
}

// Status returns the server's status since a time.
func (c *Client) Status(ctx context.Context, since time.Time) (query.Status, error) {
	return get[query.Status](ctx, c, "/status?since="+since.UTC().Format(time.RFC3339))
}

// WritePatch writes a run's change.
func (c *Client) WritePatch(ctx context.Context, w io.Writer, id run.ID) error {
	patch, err := c.open(ctx, http.MethodGet, runPath(id)+"/diff.patch", nil)
	if err != nil {
		return err
	}
	defer patch.Close()
	_, err = io.Copy(w, patch)
	return err
}

// Record returns the record of the run whose ID starts with prefix.
func (c *Client) Record(ctx context.Context, prefix run.ID) (runlog.Record, error) {
	record := runlog.Record{Run: run.Run{ID: prefix}, Events: []run.Event{}}
	err := c.catchUp(ctx, &record)
	return record, err
}

func (c *Client) catchUp(ctx context.Context, record *runlog.Record) error {
	type answer struct {
		runlog.Record
		Metered run.Money `json:"metered_usd"`
	}
	news, err := get[answer](ctx, c, fmt.Sprintf("%s?after=%d", runPath(record.ID), len(record.Events)))
	if err == nil {
		news.Cost += news.Metered // The cost of an unmetered run is null.
		record.Run, record.Events = news.Run, append(record.Events, news.Events...)
	}
	return err
}

// Follow calls watch with each of a run's events, past and future, and returns the record once the run has ended.
// It outlasts a restart of the server and a change of worker, and calls waiting with the cause whenever either begins.
func (c *Client) Follow(
	ctx context.Context, id run.ID, watch runlog.Watcher, waiting func(cause string),
) (runlog.Record, error) {
	noted := 0
	return runlog.Follower{
		Interval: pollInterval,
		CatchUp: func(ctx context.Context, record *runlog.Record) error {
			err := c.catchUp(ctx, record)
			if !isUnavailable(err) || record.Outcome == "" || ctx.Err() != nil {
				return err
			}
			waiting(err.Error())
			for since := time.Now(); isUnavailable(err) && ctx.Err() == nil && time.Since(since) < patience; {
				time.Sleep(pollInterval)
				err = c.catchUp(ctx, record)
			}
			return cmp.Or(context.Cause(ctx), err)
		},
		WillResume: func(record runlog.Record) bool {
			willResume := record.AwaitsResume(time.Now())
			if willResume && noted <= record.Resumes {
				noted = record.Resumes + 1
				waiting("it will resume the run when it has a free place and nothing is paused")
			}
			return willResume
		},
	}.Follow(ctx, id, watch)
}

func isUnavailable(err error) bool {
	_, ok := errors.AsType[UnavailableError](err)
	return ok
}
