package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"strconv"
	"time"

	"pawl/internal/run"
	"pawl/internal/runlog"
)

const (
	// livePollInterval is how often the ledger is read for a run's own changes.
	livePollInterval = 250 * time.Millisecond
	// liveRefreshInterval is how often an update is sent anyway, for what happens around the run and for the times.
	liveRefreshInterval = 3 * time.Second
)

// liveRegions names the parts of a run's page that each update has. Each is a template, and the ID of an element.
var liveRegions = []string{"heading", "stop", "summary", "decision", "evidence"}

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
	// Regions has the new HTML of parts of the page, by their IDs.
	Regions map[string]string `json:"regions"`
}

// liveState is what a client has been sent.
type liveState struct {
	events   int
	wait     run.Wait
	stopping bool
	at       time.Time
}

func (l liveRun) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	record, err := l.read.record(r)
	if err != nil {
		l.render.writeError(w, r, statusOf(err), err)
		return
	}
	var sent liveState
	// If the client gives no valid position, the stream starts at the first event.
	sent.events, _ = strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	w.Header().Set("Content-Type", "text/event-stream")
	for {
		// The summary is read before the events, so the state can change one poll after the last event.
		now := liveState{events: len(record.Events), wait: record.Wait(), stopping: record.Stopping, at: sent.at}
		if now != sent || time.Since(sent.at) > liveRefreshInterval {
			update, err := l.update(ctx, record, sent)
			if err != nil {
				return
			}
			fmt.Fprintf(w, "id: %d\ndata: %s\n\n", now.events, update)
			_ = http.NewResponseController(w).Flush() // If the client has disconnected, the context ends too.
			sent, sent.at = now, time.Now()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(livePollInterval):
		}
		if err := l.read.dashboard.CatchUp(ctx, &record); err != nil {
			return // The browser reconnects by itself.
		}
	}
}

// update returns the JSON of the update for a client.
func (l liveRun) update(ctx context.Context, record runlog.Record, sent liveState) ([]byte, error) {
	if record.ProposalStatus == run.ProposalOpen && record.URL == "" {
		l.read.proposals.Refresh()
	}
	around, err := l.read.dashboard.Surroundings(ctx, record)
	if err != nil {
		return nil, err
	}
	page, templates := newRunPage(record, around, sent.events), l.render.pages["run"]
	update := liveUpdate{Regions: map[string]string{}}
	if update.Entries, err = execute(templates, "entries", page); err != nil {
		return nil, err
	}
	for _, name := range liveRegions {
		if update.Regions[name], err = execute(templates, name, page); err != nil {
			return nil, err
		}
	}
	// The diff takes longer than the rest of the page, so it is sent here, and once for each state.
	if record.Wait() != sent.wait {
		if update.Regions["change"], err = l.change(ctx, templates, page); err != nil {
			return nil, err
		}
	}
	return json.Marshal(update)
}

func (l liveRun) change(ctx context.Context, templates *template.Template, page runPage) (string, error) {
	if !page.HasChange() || page.Outcome == run.Running {
		return "", nil
	}
	diff, err := l.read.readDiff(ctx, page.Record, inlineLimits)
	if err != nil {
		return execute(templates, "unreadable change", err.Error())
	}
	return execute(templates, "inline change", change{Run: page.Run, Diff: diff})
}
