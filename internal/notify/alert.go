package notify

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// alertsMemo contains a loop's [announcements]. The queue cannot serve for this, because it forgets old notices.
const alertsMemo = "told of vulnerabilities"

// maxListedAlerts is the most alerts that one notice describes.
const maxListedAlerts = 5

// announcements records which vulnerabilities the user has been told about.
type announcements struct {
	Keys []string `json:"keys"`
	// Pending holds the notices that may not be in the queue yet.
	Pending []run.Notice `json:"pending,omitempty"`
}

// announceAlerts queues one notice for the run's alerts that no earlier notice has announced. The notice is stored
// together with its keys before it is queued, so that a crash neither loses nor repeats it.
func (n Notifier) announceAlerts(ctx context.Context, owner ledger.RepoLoop, r run.Run, webhooks []string) error {
	if r.Loop == "" {
		return nil
	}
	if r.SameAs != "" {
		// The process of the run that found them may have died before it came here.
		if earlier, err := n.Ledger.Find(ctx, r.SameAs); err == nil {
			r = earlier
		}
	}
	var told announcements
	memo, err := n.Ledger.Memo(ctx, owner, alertsMemo)
	if err == nil && memo != "" {
		err = json.Unmarshal([]byte(memo), &told)
	}
	if err != nil {
		return err
	}
	save := func() error {
		data, err := json.Marshal(told)
		if err != nil {
			return err
		}
		return n.Ledger.SetMemo(ctx, owner, alertsMemo, string(data))
	}

	alerts := slices.DeleteFunc(slices.Clone(r.Alerts), func(a run.Alert) bool { return a.IsAmong(told.Keys) })
	if len(alerts) > 0 {
		for _, a := range alerts {
			told.Keys = append(told.Keys, a.Key())
		}
		told.Pending = append(told.Pending, alertNotice(owner, r, alerts))
		if err := save(); err != nil {
			return err
		}
		crash.Point("alerts stored")
	}
	if told.Pending == nil {
		return nil
	}
	if err := n.Enqueue(ctx, webhooks, told.Pending...); err != nil {
		return err
	}
	crash.Point("alerts queued")
	told.Pending = nil
	return save()
}

func alertNotice(owner ledger.RepoLoop, r run.Run, alerts []run.Alert) run.Notice {
	title := "found a new vulnerability in " + alerts[0].Package
	if len(alerts) > 1 {
		title = fmt.Sprintf("found %d new vulnerabilities", len(alerts))
	}
	var lines []string
	for _, a := range alerts[:min(len(alerts), maxListedAlerts)] {
		lines = append(lines, a.IDs[0]+" in "+a.Text)
	}
	if more := len(alerts) - maxListedAlerts; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if r.URL != "" {
		lines = append(lines, r.URL)
	}
	lines = append(lines, text.Program+" show "+string(r.ID))
	notice := newNotice(owner, run.NoticeVulnerability, alerts[0].Key(), title, strings.Join(lines, "\n"))
	notice.Run = r.ID
	return notice
}
