package service

import (
	"cmp"
	"context"
	"time"

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/notify"
	"pawl/internal/query"
)

// summarize returns what `pawl status` would show, for a digest.
func summarize(ctx context.Context, h *home.Home, l *ledger.Ledger, since time.Time) (notify.Summary, error) {
	status, err := query.ReadStatus(ctx, query.Advisor{Home: h}, since)
	if err != nil {
		return notify.Summary{}, err
	}
	summary := notify.Summary{Spend: "All runs together spent " + status.Spend() + "."}
	if status.Paused != "" {
		summary.Spend += " All runs are paused."
	}
	for _, need := range status.Needs {
		item := notify.Item{Run: need.Run, Repo: need.Repo, State: string(need.Kind), Title: need.Title, Link: need.URL}
		if need.Run == "" {
			// A paused loop notifies the webhooks that its last run did.
			last, err := l.List(ctx, ledger.Filter{RepoLoop: ledger.RepoLoop{Repo: need.Repo, Loop: need.Loop}, Limit: 1})
			if err != nil {
				return summary, err
			}
			for _, r := range last {
				item.Run = r.ID
			}
		}
		summary.Needs = append(summary.Needs, item)
	}
	for _, r := range status.Delivered() {
		link := cmp.Or(r.URL, r.Branch, r.File, r.WorkURL)
		summary.Delivered = append(summary.Delivered, notify.Item{Run: r.ID, Repo: r.Repo, Link: link})
	}
	return summary, nil
}
