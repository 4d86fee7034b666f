package notify

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// newRun stores a run of the loop that has ended, and that selects some webhooks.
func newRun(t *testing.T, n Notifier, id run.ID, ending run.Ending, webhooks []string) {
	t.Helper()
	admitted := run.Admitted{Spec: run.Spec{Repo: owner.Repo, Loop: owner.Loop, Notify: webhooks}}
	w, err := n.Ledger.Begin(t.Context(), run.Run{ID: id, Repo: owner.Repo, Loop: owner.Loop})
	testenv.Must(t, err)
	for _, data := range []run.EventData{admitted, run.Ended{Ending: ending}} {
		_, err = w.Record(t.Context(), run.Key{}, data)
		testenv.Must(t, err)
	}
}

func newPull(id run.ID, number int, created time.Time) run.Proposal {
	return run.Proposal{
		Repo: owner.Repo, Loop: owner.Loop, Run: id, Branch: fmt.Sprint("pawl/", number), Status: run.ProposalOpen,
		Number: number, URL: fmt.Sprint("https://example.com/shop/pull/", number), Created: created,
	}
}

// flush sends the queued notices, and returns them as the webhook got them.
func flush(t *testing.T, n Notifier, r *receiver) (notices []run.Notice) {
	t.Helper()
	testenv.Must(t, n.Flush(t.Context()))
	for _, req := range r.take() {
		var notice run.Notice
		testenv.Must(t, json.Unmarshal([]byte(req.body), &notice))
		notices = append(notices, notice)
	}
	return notices
}

func TestEachChangeIsAnnouncedOnceToWebhooksThatAsk(t *testing.T) {
	now := time.Now()
	n, r := newNotifier(t, time.Now)
	n.Webhooks["ops"] = config.Webhook{
		Kind: config.PlainJSON, URL: r.URL, Changes: []run.NoticeKind{run.NoticeReview, run.NoticeMerged},
	}
	n.Webhooks["quiet"] = config.Webhook{Kind: config.PlainJSON, URL: r.URL}
	newRun(t, n, "done", run.Success, nil)
	newRun(t, n, "private", run.Success, []string{"quiet"})
	newRun(t, n, "failed", run.FailGate, nil)
	merge := func(p *run.Proposal) { p.Status, p.Decided = run.ProposalMerged, now }

	for _, step := range []struct {
		name   string
		run    run.ID
		number int
		change func(*run.Proposal)
		want   run.NoticeKind
	}{
		{"only pushed", "done", 1, func(p *run.Proposal) { p.Number, p.URL = 0, "" }, ""},
		{"opened", "done", 1, nil, run.NoticeReview},
		{"followed up", "done", 1, func(p *run.Proposal) { p.Commit, p.Pushed = "abc", now }, ""},
		{"merged", "done", 1, merge, run.NoticeMerged},
		{"still merged", "done", 1, merge, ""},
		{"to be merged by Pawl", "done", 2, func(p *run.Proposal) { p.AutoMerge = true }, ""},
		{"left to people after all", "done", 2, nil, run.NoticeReview},
		{"closed", "done", 3, func(p *run.Proposal) { p.Status, p.Decided = run.ProposalClosed, now }, ""},
		{"from before the webhook asked", "done", 4, func(p *run.Proposal) { p.Created = now.Add(-2 * day) }, ""},
		{"of a run that selects another webhook", "private", 5, nil, ""},
		{"of a run that failed", "failed", 6, nil, ""},
		{"of another machine", "unknown", 7, merge, ""},
	} {
		p := newPull(step.run, step.number, now)
		if step.change != nil {
			step.change(&p)
		}
		testenv.Must(t, n.Ledger.ProposalStore().Save(t.Context(), p))
		testenv.Must(t, n.QueueChanges(t.Context(), now))
		switch got := flush(t, n, r); {
		case step.want == "" && got == nil:
		case len(got) != 1 || got[0].Kind != step.want || got[0].URL != p.URL || !strings.Contains(got[0].Text, p.URL):
			t.Errorf("%s: got %+v, want %q", step.name, got, step.want)
		}
	}
}

func TestADigestIsSentOnceADayAndCoversTheTimeSinceTheLast(t *testing.T) {
	start := time.Date(2026, time.March, 2, 9, 0, 0, 0, time.FixedZone("", 5*3600))
	now := start
	n, r := newNotifier(t, func() time.Time { return now })
	n.Webhooks["ops"] = config.Webhook{Kind: config.PlainJSON, URL: r.URL, Digest: &config.TimeOfDay{Hour: 8, Minute: 30}}
	n.Webhooks["quiet"] = config.Webhook{Kind: config.PlainJSON, URL: r.URL}
	newRun(t, n, "done", run.Success, nil)
	newRun(t, n, "private", run.Success, []string{})
	merged := newPull("done", 1, start)
	merged.Status, merged.Decided, merged.Title = run.ProposalMerged, start.Add(-time.Hour), "Update a"
	testenv.Must(t, n.Ledger.ProposalStore().Save(t.Context(), merged))

	const needs = "Needs you:\n- shop, deps (waiting): pawl show done\n\nDelivered:\n- shop, Add b: url\n\n"
	for _, step := range []struct {
		after, covers time.Duration
		want          string
	}{
		{0, day, needs + "Merged:\n- shop, Update a: " + merged.URL + "\n\nSpent.\npawl status"},
		{23 * time.Hour, 0, ""},
		{30 * time.Minute, day - 30*time.Minute, needs + "Spent.\npawl status"},
		{time.Minute, 0, ""},
		{20 * day, maxDigestSpan, needs + "Spent.\npawl status"},
	} {
		now = now.Add(step.after)
		var covers time.Duration
		testenv.Must(t, n.QueueDigests(t.Context(), now, func(since time.Time) (Summary, error) {
			covers = now.Sub(since)
			return Summary{Spend: "Spent.", Needs: []Item{
				{Run: "done", Repo: owner.Repo, State: "waiting"}, {Run: "private", Repo: "example.com/secret"},
			}, Delivered: []Item{
				{Run: "done", Repo: owner.Repo, Title: "Merge main", Link: "url"},
				{Run: "done", Repo: owner.Repo, Title: "Add b", Link: "url"},
			}}, nil
		}))
		var texts []string
		for _, notice := range flush(t, n, r) {
			texts = append(texts, notice.Text)
		}
		if got := strings.Join(texts, ""); got != step.want || covers != step.covers {
			t.Errorf("at %s, the digest covers %s:\n%s", now, covers, got)
		}
	}
}

func TestALongDigestKeepsItsLinksWhole(t *testing.T) {
	const link = "https://example.com/shop/-/merge_requests/12"
	items := make([]Item, 500)
	for i := range items {
		items[i] = Item{Repo: owner.Repo, Title: "Two\nlines", Link: link}
	}
	got := formatDigest([]section{{"Needs you", items}, {"Delivered", items}, {"Merged", items}}, "Spent.")
	shown := strings.Count(got, link+"\n")
	if len(got) > maxText || shown < 10 || !strings.Contains(got, fmt.Sprintf("and %d more\n", len(items)-shown)) {
		t.Errorf("got %d bytes:\n%s", len(got), got)
	}
	_, body, err := encode(config.Webhook{Kind: config.Slack}, run.Notice{Text: got})
	if err != nil || strings.Count(string(body), link) != shown {
		t.Errorf("Slack gets %s, %v", body, err)
	}
}
