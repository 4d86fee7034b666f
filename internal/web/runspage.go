package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
)

// runsPage is the data of runs.html.
type runsPage struct {
	Runs []run.Run
	// Outcomes and Repos list what the user can filter by.
	Outcomes []run.Outcome
	Repos    []served.Repo
	// Query has the request's query parameters.
	Query url.Values
	// HasNewer and HasOlder say whether the filter matches runs that are not on this page.
	HasNewer, HasOlder bool
}

// URLWith returns the URL of the first page of this list, with one query parameter changed.
func (p runsPage) URLWith(name, value string) string {
	params := maps.Clone(p.Query)
	params.Del("before")
	params.Del("after")
	params.Set(name, value)
	maps.DeleteFunc(params, func(name string, _ []string) bool { return params.Get(name) == "" })
	return "/runs?" + params.Encode()
}

// NewerURL returns the URL of the previous page.
func (p runsPage) NewerURL() string {
	if len(p.Runs) == 0 {
		return p.URLWith("after", "")
	}
	return p.URLWith("after", p.Runs[0].Started.Format(time.RFC3339Nano))
}

// OlderURL returns the URL of the next page.
func (p runsPage) OlderURL() string {
	return p.URLWith("before", p.Runs[len(p.Runs)-1].Started.Format(time.RFC3339Nano))
}

// runsPage accepts two parameters that the API has not: `until` is the last day, and `after` selects the page that
// ends just after a time.
func (read reader) runsPage(r *http.Request) (runsPage, error) {
	params := r.URL.Query()
	page := runsPage{Outcomes: run.Outcomes(), Repos: read.repos.All(), Query: params}
	filter, err := parseRunFilter(params)
	if err != nil {
		return page, err
	}
	page.HasNewer = !filter.Before.IsZero()
	until, err := timeParam(params, "until")
	if err != nil {
		return page, err
	}
	if end := until.AddDate(0, 0, 1); !until.IsZero() && (filter.Before.IsZero() || end.Before(filter.Before)) {
		filter.Before = end
	}
	after, err := timeParam(params, "after")
	if err != nil {
		return page, err
	}
	size := max(1, filter.Limit)
	filter.Limit = size + 1 // The extra run shows whether there is another page.

	if !after.IsZero() {
		newer, err := read.dashboard.Runs(r.Context(), justAfter(filter, after))
		// Without more than a page of newer runs, the first page is the previous one.
		if err != nil || len(newer) > size {
			page.Runs, page.HasNewer, page.HasOlder = newer[:min(size, len(newer))], true, true
			slices.Reverse(page.Runs)
			return page, err
		}
	}
	runs, err := read.dashboard.Runs(r.Context(), filter)
	page.Runs, page.HasOlder = runs[:min(size, len(runs))], len(runs) > size
	return page, err
}

// justAfter returns the filter for the first runs that began after a time.
func justAfter(filter ledger.Filter, t time.Time) ledger.Filter {
	if !t.Before(filter.Since) {
		filter.Since = t.Add(time.Microsecond)
	}
	filter.OldestFirst = true
	return filter
}
