package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/bench/report"
	"pawl/internal/ledger"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/secret"
	"pawl/internal/served"
	"pawl/internal/service"
	"pawl/internal/text"
)

const (
	// pageSize is the number of runs or loops on a page.
	pageSize = 50
	// maxPageSize is the most runs or loops that one request can ask for.
	maxPageSize = 1000
)

// reader fetches the data that a GET request asks for. The methods in this file return what the API prints, and the
// methods whose names end in Page add what a template needs.
type reader struct {
	dashboard query.Dashboard
	audits    *service.Audits
	repos     *served.Set
	proposals *service.Proposals
	secrets   secret.Known
}

func (read reader) overview(r *http.Request) (query.Overview, error) {
	read.proposals.Refresh()
	return read.dashboard.Overview(r.Context())
}

func (read reader) runs(r *http.Request) ([]run.Run, error) {
	filter, err := parseRunFilter(r.URL.Query())
	if err != nil {
		return nil, err
	}
	return read.dashboard.Runs(r.Context(), filter)
}

func (read reader) record(r *http.Request) (runlog.Record, error) {
	record := runlog.Record{Run: run.Run{ID: runID(r)}, Events: []run.Event{}}
	err := read.dashboard.CatchUp(r.Context(), &record)
	return record, err
}

// recordAfter is like record, but leaves out the events up to the parameter `after`.
func (read reader) recordAfter(r *http.Request) (runlog.Record, error) {
	after, err := intParam(r.URL.Query(), "after", 0, math.MaxInt32)
	if err != nil {
		return runlog.Record{}, err
	}
	return read.dashboard.RecordAfter(r.Context(), runID(r), after)
}

func (read reader) status(r *http.Request) (query.Status, error) {
	since, err := timeParam(r.URL.Query(), "since")
	if err != nil {
		return query.Status{}, err
	}
	read.proposals.Refresh()
	return read.dashboard.Status(r.Context(), cmp.Or(since, time.Now().Add(-query.StatusAge)))
}

// diffResponse is a run's change, as the API prints it.
type diffResponse struct {
	Diff string `json:"diff"`
}

func (read reader) diff(r *http.Request) (diffResponse, error) {
	record, err := read.record(r)
	if err != nil {
		return diffResponse{}, err
	}
	var diff strings.Builder
	err = read.dashboard.WriteDiff(r.Context(), &diff, record)
	return diffResponse{Diff: diff.String()}, err
}

func (read reader) loops(r *http.Request) ([]query.ServedLoop, error) {
	offset, err := intParam(r.URL.Query(), "offset", 0, math.MaxInt)
	if err != nil {
		return nil, err
	}
	limit, err := intParam(r.URL.Query(), "limit", maxPageSize, maxPageSize)
	if err != nil {
		return nil, err
	}
	loops, _, err := read.dashboard.Loops(r.Context(), offset, limit)
	return loops, err
}

func (read reader) loop(r *http.Request) (query.LoopDetails, error) {
	return read.dashboard.Loop(r.Context(), r.PathValue("repo"), r.PathValue("loop"))
}

func (read reader) readiness(r *http.Request) (service.Readiness, error) {
	return read.audits.Readiness(r.Context(), r.PathValue("repo"))
}

func (read reader) benchmark(r *http.Request) (report.Report, error) {
	return read.dashboard.Benchmark(r.Context(), r.PathValue("repo"))
}

// runID returns the ID in a request's path.
func runID(r *http.Request) run.ID { return run.ID(r.PathValue("id")) }

// intParam returns a query parameter that must be a number from 0 to maximum, or fallback if the parameter is absent.
func intParam(params url.Values, name string, fallback, maximum int) (int, error) {
	value := params.Get(name)
	if value == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 || n > maximum {
		return 0, fmt.Errorf("`%s` must be an integer from 0 to %d", name, maximum)
	}
	return n, nil
}

// parseRunFilter reads the query parameters of a list of runs.
func parseRunFilter(params url.Values) (ledger.Filter, error) {
	limit, err := intParam(params, "limit", pageSize, maxPageSize)
	if err != nil {
		return ledger.Filter{}, err
	}
	filter := ledger.Filter{
		RepoLoop: ledger.RepoLoop{Repo: params.Get("repo"), Loop: strings.ToLower(params.Get("loop"))},
		Outcome:  run.Outcome(params.Get("outcome")),
		Limit:    limit,
	}
	if filter.Outcome != "" && !slices.Contains(run.Outcomes(), filter.Outcome) {
		return ledger.Filter{}, fmt.Errorf("`outcome` must be one of %s", run.Outcomes())
	}
	if filter.Since, err = timeParam(params, "since"); err != nil {
		return ledger.Filter{}, err
	}
	filter.Before, err = timeParam(params, "before")
	return filter, err
}

// timeParam returns a query parameter that must be a time, or a day in UTC. It is zero if the parameter is absent.
func timeParam(params url.Values, name string) (time.Time, error) {
	value := params.Get(name)
	if value == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, value); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf(
		"`%s` must be a day like 2026-01-31, or an RFC 3339 time like a run's `started`, not %q",
		name, text.FirstLine(value, 60))
}
