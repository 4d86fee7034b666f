package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/service"
	"pawl/internal/text"
)

const (
	pageSize, maxPageSize = 50, 1000
	maxDiff               = 1 << 20
)

func serveJSON[T any](s *Server, read func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := read(r)
		if err != nil {
			s.fail(w, r, statusOf(err), err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // The client has gone.
	}
}

func (s *Server) addAPI(mux *http.ServeMux) {
	mux.Handle("GET /api/overview", serveJSON(s, func(r *http.Request) (query.Overview, error) { return s.service.Dashboard.Overview(r.Context()) }))
	mux.Handle("GET /api/runs", serveJSON(s, s.runs))
	mux.Handle("GET /api/runs/{id}", serveJSON(s, s.record))
	mux.Handle("GET /api/runs/{id}/diff", serveJSON(s, func(r *http.Request) (map[string]string, error) {
		record, err := s.record(r)
		var diff strings.Builder
		if err == nil {
			err = s.service.Dashboard.WriteDiff(r.Context(), &diff, record)
		}
		return map[string]string{"diff": diff.String()}, err
	}))
	mux.Handle("GET /api/loops", serveJSON(s, func(r *http.Request) ([]query.ServedLoop, error) {
		offset, offsetErr := number(r, "offset", 0, math.MaxInt)
		limit, limitErr := number(r, "limit", maxPageSize, maxPageSize)
		loops, _, err := s.service.Dashboard.Loops(r.Context(), offset, limit)
		return loops, cmp.Or(offsetErr, limitErr, err)
	}))
	mux.Handle("GET /api/loops/{repo}/{loop}", serveJSON(s, s.loop))
	mux.Handle("GET /api/readiness/{repo}", serveJSON(s, s.readiness))
}

func number(r *http.Request, name string, usual, most int) (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.URL.Query().Get(name), strconv.Itoa(usual)))
	if err != nil || n < 0 || n > most {
		return 0, fmt.Errorf("`%s` is a whole number from 0 to %d", name, most)
	}
	return n, nil
}

func (s *Server) runs(r *http.Request) (_ []run.Run, err error) {
	query := r.URL.Query().Get
	page := ledger.Filter{Owner: ledger.Owner{Repo: query("repo"), Loop: query("loop")}, Outcome: run.Outcome(query("outcome"))}
	if page.Limit, err = number(r, "limit", pageSize, maxPageSize); err != nil {
		return nil, err
	} else if page.Outcome != "" && !slices.Contains(run.Outcomes(), page.Outcome) {
		return nil, fmt.Errorf("`outcome` is one of %s", run.Outcomes())
	}
	if query("before") != "" {
		if page.Before, err = time.Parse(time.RFC3339, query("before")); err != nil {
			return nil, fmt.Errorf("`before` is a time like a run's `started`, and not %q", text.FirstLine(query("before"), 60))
		}
	}
	return s.service.Dashboard.Runs(r.Context(), page)
}

func (s *Server) record(r *http.Request) (runlog.Record, error) {
	record := runlog.Record{Run: run.Run{ID: run.ID(r.PathValue("id"))}, Events: []run.Event{}}
	err := s.service.Dashboard.CatchUp(r.Context(), &record)
	return record, err
}

func (s *Server) loop(r *http.Request) (query.LoopDetails, error) {
	return s.service.Dashboard.Loop(r.Context(), r.PathValue("repo"), r.PathValue("loop"))
}

func (s *Server) readiness(r *http.Request) (service.Readiness, error) {
	return s.service.Audits.Readiness(r.Context(), r.PathValue("repo"))
}
