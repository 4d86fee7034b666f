package web

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/service"
	"pawl/internal/text"
)

func (s *Server) addPages(mux *http.ServeMux) {
	mux.Handle("GET /{$}", servePage(s, "overview", s.overviewPage))
	mux.Handle("GET /runs", servePage(s, "runs", s.runsPage))
	mux.Handle("GET /runs/{id}", servePage(s, "run", s.runPage))
	mux.Handle("GET /runs/{id}/diff", servePage(s, "diff", s.diffPage))
	mux.HandleFunc("GET /runs/{id}/live", s.live)
	mux.Handle("GET /loops/{repo}/{loop}", servePage(s, "loop", s.loop))
	mux.Handle("GET /readiness/{repo}", servePage(s, "readiness", func(r *http.Request) (readinessPage, error) {
		readiness, err := s.readiness(r)
		return readinessPage{readiness, s.service.Repos.All()}, err
	}))
	mux.HandleFunc("GET /readiness", func(w http.ResponseWriter, r *http.Request) {
		if repos := s.service.Repos.All(); len(repos) > 0 {
			http.Redirect(w, r, "/readiness/"+url.PathEscape(repos[0].Name), http.StatusSeeOther)
		} else {
			s.fail(w, r, http.StatusNotFound, errors.New("no repository is served yet: `pawl-fleet sync` adds them"))
		}
	})
}

type readinessPage struct {
	service.Readiness
	Repos []served.Repo
}

type overviewPage struct {
	query.Overview
	Loops []query.ServedLoop
	// Total counts all loops. Earlier and Later are the offsets of the neighbouring pages, or -1.
	Total, Earlier, Later int
	// Week, Month and Most are the spend of the last 7 days, of all that are shown, and of the dearest.
	Week, Month, Most run.Money
}

func (s *Server) overviewPage(r *http.Request) (p overviewPage, err error) {
	offset, err := number(r, "offset", 0, math.MaxInt32)
	var overviewErr, loopsErr error
	p.Overview, overviewErr = s.service.Dashboard.Overview(r.Context())
	p.Loops, p.Total, loopsErr = s.service.Dashboard.Loops(r.Context(), offset, pageSize)
	if p.Earlier, p.Later = offset-pageSize, offset+pageSize; p.Later >= p.Total {
		p.Later = -1
	}
	for i, day := range p.Days {
		if p.Month, p.Most = p.Month+day.Cost, max(p.Most, day.Cost); i >= len(p.Days)-7 {
			p.Week += day.Cost
		}
	}
	return p, cmp.Or(err, overviewErr, loopsErr)
}

type runsPage struct {
	Runs     []run.Run
	Outcomes []run.Outcome
	Query    url.Values
}

// With returns the address of this list with one setting changed.
func (p runsPage) With(name, value string) string {
	query := maps.Clone(p.Query)
	query.Del("before")
	query.Set(name, value)
	return "/runs?" + query.Encode()
}

// Older is the address of the runs that follow, if there may be any.
func (p runsPage) Older() string {
	if len(p.Runs) < pageSize {
		return ""
	}
	return p.With("before", p.Runs[len(p.Runs)-1].Started.Format(time.RFC3339Nano))
}

func (s *Server) runsPage(r *http.Request) (runsPage, error) {
	runs, err := s.runs(r)
	return runsPage{runs, run.Outcomes(), r.URL.Query()}, err
}

type diffPage struct {
	run.Run
	Lines []diffLine
}

type diffLine struct{ Class, Text string }

func (s *Server) diffPage(r *http.Request) (diffPage, error) {
	record, err := s.record(r)
	diff, p := text.NewHeadTailBuffer(maxDiff), diffPage{Run: record.Run}
	if err == nil {
		err = s.service.Dashboard.WriteDiff(r.Context(), diff, record)
	}
	for line := range strings.Lines(diff.String()) {
		// A character that would not be seen is shown for what it is: a diff is read to decide.
		p.Lines = append(p.Lines, diffLine{map[byte]string{'+': "add", '-': "del", '@': "hunk", 'd': "file"}[line[0]], unseen.ReplaceAllStringFunc(line, func(s string) string {
			return strings.Trim(strconv.QuoteToASCII(s), `"`)
		})})
	}
	return p, err
}

var unseen = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\p{Cf}]`)
