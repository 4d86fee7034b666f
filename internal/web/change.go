package web

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"pawl/internal/diffview"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// These say how many lines of a change are shown on the run's page, on the page of the diff, and on that of one file.
var (
	inlineLimits   = diffview.Options{Lines: 1000, LinesPerFile: 300}
	diffPageLimits = diffview.Options{Lines: 5000, LinesPerFile: 1000}
	oneFileLimits  = diffview.Options{Lines: 25_000, LinesPerFile: 25_000}
)

// change is the data of change.html and diff.html.
type change struct {
	Run run.Run
	diffview.Diff
	// OfDelivered is true if the diff is of the delivered commit, and not of the run's latest work.
	OfDelivered bool
	// Attempt, if set, is the attempt whose change is shown.
	Attempt int
	// Only is the path of the only file that is shown, if there is one.
	Only string
}

// hasUndeliveredWork reports whether a run has delivered a change, and has since done work that is not part of it.
func hasUndeliveredWork(r run.Run) bool {
	return r.Commit != "" && r.Outcome != run.Done && cmp.Or(r.PendingChanges, r.Checkpoint) != r.Commit
}

// URL returns the URL of the diff's page, for one file if path is not empty.
func (c change) URL(path string) string {
	params := c.params()
	if path != "" {
		params.Set("file", path)
	}
	return (&url.URL{Path: "/runs/" + string(c.Run.ID) + "/diff", RawQuery: params.Encode()}).String()
}

// PatchURL returns the URL of the whole patch.
func (c change) PatchURL() string {
	return (&url.URL{Path: "/runs/" + string(c.Run.ID) + "/diff.patch", RawQuery: c.params().Encode()}).String()
}

func (c change) params() url.Values {
	switch {
	case c.Attempt > 0:
		return url.Values{"attempt": {strconv.Itoa(c.Attempt)}}
	case c.OfDelivered:
		return url.Values{"of": {"delivered"}}
	default:
		return url.Values{}
	}
}

// wantedAttempt returns the attempt whose change a request asks for, or 0 if the run has no such attempt.
func wantedAttempt(r *http.Request, record runlog.Record) int {
	number, _ := strconv.Atoi(r.URL.Query().Get("attempt"))
	if number < 1 || number > len(record.Attempts) {
		return 0
	}
	return number
}

// wantedChange returns a record whose latest work is the change that a request asks for.
func wantedChange(r *http.Request, record runlog.Record) runlog.Record {
	if attempt, err := record.AsAttempt(wantedAttempt(r, record)); err == nil {
		record.Run = attempt
	} else if wantsDelivered(r, record) {
		record = asDelivered(record)
	}
	return record
}

// Shows reports whether the page has a section for a file.
func (c change) Shows(file diffview.File) bool {
	return c.Only == file.Path || c.Only == "" && (len(file.Lines) > 0 || file.Omitted == 0)
}

// asDelivered returns a record whose latest work is the commit that was delivered.
func asDelivered(record runlog.Record) runlog.Record {
	if hasUndeliveredWork(record.Run) {
		record.Proof = nil // It is about the later work.
	}
	record.Checkpoint, record.PendingChanges = record.Commit, ""
	return record
}

func (read reader) diffPage(r *http.Request) (change, error) {
	record, err := read.record(r)
	if err != nil {
		return change{}, err
	}
	page := change{Run: record.Run, OfDelivered: wantsDelivered(r, record), Only: r.URL.Query().Get("file")}
	page.Attempt, record = wantedAttempt(r, record), wantedChange(r, record)
	options := diffPageLimits
	if page.Only != "" {
		options = oneFileLimits
		options.Only = page.Only
	}
	page.Diff, err = read.readDiff(r.Context(), record, options)
	return page, err
}

func wantsDelivered(r *http.Request, record runlog.Record) bool {
	return r.URL.Query().Get("of") == "delivered" && record.Commit != ""
}

func (read reader) readDiff(
	ctx context.Context, record runlog.Record, options diffview.Options,
) (diffview.Diff, error) {
	options.Redact = read.secrets.Redact // The page cannot be redacted as a whole, because markup splits the lines.
	if record.Proof != nil {
		options.Survivors = record.Proof.Faults.Survivors
	}
	patch, w := io.Pipe()
	go func() { w.CloseWithError(read.dashboard.WriteDiff(ctx, w, record)) }()
	return diffview.Read(patch, options)
}

func (read reader) writePatch(r *http.Request, w io.Writer) error {
	record, err := read.record(r)
	if err != nil {
		return err
	}
	return read.dashboard.WriteDiff(r.Context(), w, wantedChange(r, record))
}
