package web

import (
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

// overviewPage is the data of overview.html.
type overviewPage struct {
	query.Overview
	// Loops lists the loops on this page.
	Loops []query.ServedLoop
	// TotalLoops counts the loops on all pages.
	TotalLoops int
	// Offset is the number of loops on the earlier pages.
	Offset int
}

// PreviousOffset returns the offset of the previous page of loops. It is negative if there is no such page.
func (p overviewPage) PreviousOffset() int { return p.Offset - pageSize }

// NextOffset returns the offset of the next page of loops. It is negative if there is no such page.
func (p overviewPage) NextOffset() int {
	if next := p.Offset + pageSize; next < p.TotalLoops {
		return next
	}
	return -1
}

// SpendInLast returns the total spend of the last days.
func (p overviewPage) SpendInLast(days int) run.Money {
	var total run.Money
	for _, day := range p.Days[max(0, len(p.Days)-days):] {
		total += day.Cost
	}
	return total
}

// MaxDailySpend returns the spend of the most expensive day.
func (p overviewPage) MaxDailySpend() run.Money {
	var highest run.Money
	for _, day := range p.Days {
		highest = max(highest, day.Cost)
	}
	return highest
}

func (read reader) overviewPage(r *http.Request) (overviewPage, error) {
	offset, err := intParam(r.URL.Query(), "offset", 0, math.MaxInt32)
	if err != nil {
		return overviewPage{}, err
	}
	overview, err := read.overview(r)
	if err != nil {
		return overviewPage{}, err
	}
	loops, total, err := read.dashboard.Loops(r.Context(), offset, pageSize)
	return overviewPage{Overview: overview, Loops: loops, TotalLoops: total, Offset: offset}, err
}

// runsPage is the data of runs.html.
type runsPage struct {
	Runs []run.Run
	// Outcomes lists the outcomes that the user can filter by.
	Outcomes []run.Outcome
	// Query has the request's query parameters.
	Query url.Values
}

// URLWith returns the URL of the first page of this list, with one query parameter changed.
func (p runsPage) URLWith(name, value string) string {
	params := maps.Clone(p.Query)
	params.Del("before")
	params.Set(name, value)
	return "/runs?" + params.Encode()
}

// OlderURL returns the URL of the next page, or "" if this page is not full and must therefore be the last.
func (p runsPage) OlderURL() string {
	if len(p.Runs) < pageSize {
		return ""
	}
	return p.URLWith("before", p.Runs[len(p.Runs)-1].Started.Format(time.RFC3339Nano))
}

func (read reader) runsPage(r *http.Request) (runsPage, error) {
	runs, err := read.runs(r)
	return runsPage{Runs: runs, Outcomes: run.Outcomes(), Query: r.URL.Query()}, err
}

// maxDiffSize is how many bytes of a diff a page shows. The middle of a longer diff is left out.
const maxDiffSize = 1 << 20

// diffPage is the data of diff.html.
type diffPage struct {
	run.Run
	Lines []diffLine
}

type diffLine struct {
	// Class is the line's CSS class.
	Class string
	Text  string
}

var (
	// diffClasses has the CSS class for the first character of a diff's line.
	diffClasses = map[byte]string{'+': "add", '-': "del", '@': "hunk", 'd': "file"}
	// invisibleChar matches control and formatting characters other than tab and newline.
	invisibleChar = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\p{Cf}]`)
)

// splitDiff splits a diff into lines. It replaces invisible characters with escape sequences instead of removing them,
// because a reviewer must see everything that the change contains.
func splitDiff(diff string) []diffLine {
	escape := func(char string) string { return strings.Trim(strconv.QuoteToASCII(char), `"`) }
	var lines []diffLine
	for line := range strings.Lines(diff) {
		visible := invisibleChar.ReplaceAllStringFunc(line, escape)
		lines = append(lines, diffLine{Class: diffClasses[line[0]], Text: visible})
	}
	return lines
}

func (read reader) diffPage(r *http.Request) (diffPage, error) {
	record, err := read.record(r)
	if err != nil {
		return diffPage{}, err
	}
	diff := text.NewHeadTailBuffer(maxDiffSize)
	if err := read.dashboard.WriteDiff(r.Context(), diff, record); err != nil {
		return diffPage{}, err
	}
	return diffPage{Run: record.Run, Lines: splitDiff(diff.String())}, nil
}

// readinessPage is the data of readiness.html.
type readinessPage struct {
	service.Readiness
	// Repos lists all served repositories.
	Repos []served.Repo
}

func (read reader) readinessPage(r *http.Request) (readinessPage, error) {
	readiness, err := read.readiness(r)
	return readinessPage{Readiness: readiness, Repos: read.repos.All()}, err
}

// redirectToReadiness returns a handler that redirects to the readiness page of the first repository.
func redirectToReadiness(repos *served.Set, render *renderer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		all := repos.All()
		if len(all) == 0 {
			err := errors.New("no repository is served yet: add repositories with `pawl-fleet sync`")
			render.writeError(w, r, http.StatusNotFound, err)
			return
		}
		http.Redirect(w, r, readinessPath(all[0].Name), http.StatusSeeOther)
	}
}
