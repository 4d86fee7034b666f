package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"pawl/internal/runlog"
)

const livePollInterval = 250 * time.Millisecond

// liveRun streams the updates to a run's page as server-sent events. It polls the ledger, because the run may be in
// another process.
type liveRun struct {
	read   reader
	render *renderer
}

// liveUpdate is the data of one server-sent event.
type liveUpdate struct {
	// Entries is HTML to append to the list of entries.
	Entries string `json:"entries"`
	// Summary is HTML that replaces the run's summary.
	Summary string `json:"summary"`
}

func (l liveRun) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	record, err := l.read.record(r)
	if err != nil {
		l.render.writeError(w, r, statusOf(err), err)
		return
	}
	// If the client gives no valid position, the stream starts at the first event.
	sent, _ := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	sentEnding := record.Ending
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		// The summary is read before the events, so the ending can change one poll after the last event.
		if len(record.Events) > sent || record.Ending != sentEnding {
			record.Children = l.read.dashboard.CurrentChildren(r.Context(), record.Run)
			if err := l.writeUpdate(w, record, sent); err != nil {
				return
			}
			sent = len(record.Events)
			sentEnding = record.Ending
		}
		_ = http.NewResponseController(w).Flush() // If the client has disconnected, the context ends too.
		select {
		case <-r.Context().Done():
			return
		case <-time.After(livePollInterval):
		}
		if err := l.read.dashboard.CatchUp(r.Context(), &record); err != nil {
			return // The browser reconnects by itself.
		}
	}
}

// writeUpdate writes the update for a client that already has the first sent events of a record.
func (l liveRun) writeUpdate(w io.Writer, record runlog.Record, sent int) error {
	page := newRunPage(record, sent)
	summary, err := execute(l.render.pages["run"], "summary", page)
	if err != nil {
		return err
	}
	entries, err := execute(l.render.pages["run"], "entries", page)
	if err != nil {
		return err
	}
	update, err := json.Marshal(liveUpdate{Entries: entries, Summary: summary})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "id: %d\ndata: %s\n\n", len(record.Events), update)
	return err
}
