package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/crash"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// digestMemo, followed by a webhook's name, contains the time of that webhook's last digest.
	digestMemo = "last digest for "
	// maxDigestSpan is the most time that one digest covers.
	maxDigestSpan = 7 * day
)

// Summary is what the caller knows about the time that a digest covers.
type Summary struct {
	Needs []Item
	// Delivered has the newest first.
	Delivered []Item
	// Spend is a sentence about the cost of all runs.
	Spend string
}

// Item is one line of a digest.
type Item struct {
	// Run decides which webhooks hear of the item.
	Run  run.ID
	Repo string
	// State is a word such as "waiting", and may be empty.
	State string
	// Title is the run's label if it is empty.
	Title string
	// Link is a URL, a branch or a file.
	Link string
}

// QueueDigests queues the digest of each webhook whose time of day has come, in now's location, since its last one.
func (n Notifier) QueueDigests(
	ctx context.Context, now time.Time, summarize func(since time.Time) (Summary, error),
) error {
	var errs []error
	for name, webhook := range n.Webhooks {
		if webhook.Digest != nil {
			errs = append(errs, n.queueDigest(ctx, name, lastOccurrence(*webhook.Digest, now), now, summarize))
		}
	}
	return errors.Join(errs...)
}

// lastOccurrence returns the last moment up to now at which the clock showed a time of day.
func lastOccurrence(at config.TimeOfDay, now time.Time) time.Time {
	today := time.Date(now.Year(), now.Month(), now.Day(), at.Hour, at.Minute, 0, 0, now.Location())
	if today.After(now) {
		return today.AddDate(0, 0, -1)
	}
	return today
}

func (n Notifier) queueDigest(
	ctx context.Context, webhook string, due, now time.Time, summarize func(time.Time) (Summary, error),
) error {
	key := noticeKey(string(run.NoticeDigest), due.Format(time.DateOnly))
	if known, err := n.Ledger.NoticeQueue().Has(ctx, key, webhook); known || err != nil {
		return err
	}
	since, err := n.readTime(ctx, digestMemo+webhook)
	if err != nil {
		return err
	}
	if since.IsZero() || since.After(now) {
		since = now.Add(-day)
	}
	since = later(since, now.Add(-maxDigestSpan))
	summary, err := summarize(since)
	if err != nil {
		return err
	}
	merged, err := n.mergedSince(ctx, since)
	if err != nil {
		return err
	}
	sections := []section{{"Needs you", summary.Needs}, {"Delivered", oncePerLink(summary.Delivered)}, {"Merged", merged}}
	for i := range sections {
		if sections[i].items, err = n.selectItems(ctx, webhook, sections[i].items); err != nil {
			return err
		}
	}
	notice := run.Notice{
		Key:  key,
		Kind: run.NoticeDigest,
		Title: fmt.Sprintf("Pawl since %s: %d for you, %d delivered, %d merged",
			since.In(now.Location()).Format("Mon 15:04"),
			len(sections[0].items), len(sections[1].items), len(sections[2].items)),
		Text: formatDigest(sections, summary.Spend+"\n"+text.Program+" status"),
	}
	if err := n.Enqueue(ctx, []string{webhook}, notice); err != nil {
		return err
	}
	// After a crash here, the next digest covers this one's time too, and so misses nothing.
	crash.Point("digest queued")
	return n.writeTime(ctx, digestMemo+webhook, now)
}

// oncePerLink keeps the oldest item of each link, so that a pull request and its follow-ups are one line.
// The items must have the newest first.
func oncePerLink(items []Item) (kept []Item) {
	oldest := map[[2]string]int{}
	for i, item := range items {
		oldest[[2]string{item.Repo, item.Link}] = i
	}
	for i, item := range items {
		if item.Link == "" || oldest[[2]string{item.Repo, item.Link}] == i {
			kept = append(kept, item)
		}
	}
	return kept
}

func (n Notifier) mergedSince(ctx context.Context, since time.Time) (items []Item, err error) {
	proposals, err := n.Ledger.ProposalStore().Delivered(ctx, ledger.RepoLoop{}, since.Add(-maxOpenTime))
	for _, p := range proposals {
		if p.Status.IsMerged() && p.Decided.After(since) {
			items = append(items, Item{Run: p.Run, Repo: p.Repo, Title: p.Title, Link: cmp.Or(p.URL, p.Branch)})
		}
	}
	return items, err
}

// selectItems returns the items that a webhook may hear of, each with a title.
func (n Notifier) selectItems(ctx context.Context, webhook string, items []Item) (selected []Item, err error) {
	for _, item := range items {
		r, ok, err := n.findSelecting(ctx, item.Run, webhook)
		if err != nil {
			return nil, err
		}
		if ok {
			item.Title = cmp.Or(item.Title, r.Label())
			selected = append(selected, item)
		}
	}
	return selected, nil
}

type section struct {
	heading string
	items   []Item
}

// formatDigest lists as many whole items as fit in a notice, so that no link is cut. Earlier sections take precedence.
func formatDigest(sections []section, footer string) string {
	const perSection = len("Needs you:\nand 10000 more\n\n")
	room := maxText - len(footer) - len(sections)*perSection
	var b strings.Builder
	for _, s := range sections {
		if len(s.items) == 0 {
			continue
		}
		b.WriteString(s.heading + ":\n")
		for i, item := range s.items {
			line := item.String() + "\n"
			if len(line) > room {
				fmt.Fprintf(&b, "and %d more\n", len(s.items)-i)
				break
			}
			room -= len(line)
			b.WriteString(line)
		}
		b.WriteString("\n")
	}
	return b.String() + footer
}

func (i Item) String() string {
	line := "- " + path.Base(i.Repo) + ", " + text.FirstLine(i.Title, 60)
	if i.State != "" {
		line += " (" + i.State + ")"
	}
	return line + ": " + cmp.Or(i.Link, text.Program+" show "+string(i.Run))
}
