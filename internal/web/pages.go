package web

import (
	"errors"
	"math"
	"net/http"
	"net/url"
	"slices"

	"pawl/internal/bench/report"
	"pawl/internal/ledger"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/service"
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

// loopPage is the data of loop.html.
type loopPage struct {
	query.LoopDetails
	// Chart lists the latest runs, oldest first.
	Chart []ledger.RunOutcome
	// Highest is the cost of the most expensive of those runs.
	Highest run.Money
}

func newLoopPage(details query.LoopDetails) loopPage {
	page := loopPage{LoopDetails: details, Chart: slices.Clone(details.History)}
	slices.Reverse(page.Chart)
	for _, r := range page.Chart {
		page.Highest = max(page.Highest, r.Metered)
	}
	return page
}

// ChartSlots returns how many bars the chart has room for, so that a few runs do not get very wide bars.
func (p loopPage) ChartSlots() int { return max(len(p.Chart), 30) }

// ChartOutcomes counts the chart's runs by their outcome.
func (p loopPage) ChartOutcomes() map[run.Outcome]int {
	counts := map[run.Outcome]int{}
	for _, r := range p.Chart {
		counts[r.Outcome]++
	}
	return counts
}

func (read reader) loopPage(r *http.Request) (loopPage, error) {
	details, err := read.loop(r)
	return newLoopPage(details), err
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

// benchPage is the data of bench.html.
type benchPage struct {
	report.Report
	Repo string
	// Repos lists all served repositories.
	Repos []served.Repo
}

func benchPath(repo string) string { return "/bench/" + url.PathEscape(repo) }

func (read reader) benchPage(r *http.Request) (benchPage, error) {
	last, err := read.benchmark(r)
	return benchPage{Report: last, Repo: r.PathValue("repo"), Repos: read.repos.All()}, err
}

// redirectToFirstRepo returns a handler that redirects to one of the pages of the first repository.
func redirectToFirstRepo(repos *served.Set, render *renderer, pathOf func(repo string) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		all := repos.All()
		if len(all) == 0 {
			err := errors.New("no repository is served yet: add repositories with `pawl-fleet sync`")
			render.writeError(w, r, http.StatusNotFound, err)
			return
		}
		http.Redirect(w, r, pathOf(all[0].Name), http.StatusSeeOther)
	}
}
