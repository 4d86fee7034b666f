package notify

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

var owner = ledger.RepoLoop{Repo: "example.com/shop", Loop: "deps"}

type request struct {
	path, body string
	header     http.Header
}

// receiver is a webhook server that records its requests.
type receiver struct {
	*httptest.Server
	mu       sync.Mutex
	status   int
	requests []request
}

func newReceiver(t *testing.T) *receiver {
	t.Helper()
	r := &receiver{status: http.StatusOK}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.requests = append(r.requests, request{req.URL.Path, string(body), req.Header})
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(r.status)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) respondWith(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// take returns the requests since the last call.
func (r *receiver) take() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

// newNotifier returns a notifier with one JSON webhook, named "ops".
func newNotifier(t *testing.T, now func() time.Time) (Notifier, *receiver) {
	t.Helper()
	r := newReceiver(t)
	webhooks := map[string]config.Webhook{"ops": {Kind: config.PlainJSON, URL: r.URL}}
	return Notifier{Ledger: testenv.Ledger(t, now), Webhooks: webhooks}, r
}

func TestEachKindOfWebhookGetsItsFormat(t *testing.T) {
	r := newReceiver(t)
	notice := run.Notice{Key: "k", Kind: run.NoticeFailure, Repo: "r", Title: "Tü", Text: "<b> @all"}
	for _, c := range []struct {
		kind                    config.WebhookKind
		path, body, auth, title string
	}{
		{config.Slack, "/", `{"text":"Tü\n\u0026lt;b\u0026gt; @` + "\u200b" + `all","mrkdwn":false,`, "Bearer token", ""},
		{config.Telegram, "/bottoken/sendMessage", `{"chat_id":"7","text":"Tü\n\u003cb\u003e @` + "\u200b", "", ""},
		{config.Ntfy, "/", "<b> @all", "Bearer token", "=?UTF-8?b?VMO8?="},
		{config.PlainJSON, "/", `{"id":"k","kind":"failure","repo":"r","title":"Tü",`, "Bearer token", ""},
	} {
		webhook := config.Webhook{Kind: c.kind, URLEnv: "URL", TokenEnv: "TOKEN", Chat: "7"}
		testenv.Must(t, send(t.Context(), webhook, map[string]string{"URL": r.URL, "TOKEN": "token\n"}, notice))
		got := r.take()[0]
		if got.path != c.path || !strings.HasPrefix(got.body, c.body) ||
			got.header.Get("Authorization") != c.auth || got.header.Get("Title") != c.title {
			t.Errorf("%s: got %+v", c.kind, got)
		}
	}
}

func TestErrorsDoNotRevealTheURL(t *testing.T) {
	redirecting := newReceiver(t)
	redirecting.respondWith(http.StatusTemporaryRedirect)
	hangingUp := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		panic(http.ErrAbortHandler)
	}))
	defer hangingUp.Close()
	for url, want := range map[string]string{
		"":                          "set URL",
		"://secret":                 "not valid",
		hangingUp.URL + "/secret":   "EOF",
		redirecting.URL + "/secret": "307",
	} {
		webhook := config.Webhook{Kind: config.PlainJSON, URLEnv: "URL"}
		err := send(t.Context(), webhook, map[string]string{"URL": url}, run.Notice{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", url, err, want)
		}
	}
	if got := redirecting.take(); len(got) != 1 {
		t.Errorf("a redirect was followed: %+v", got)
	}
}

func TestOnlyTheSelectedWebhooksAreNotified(t *testing.T) {
	n, r := newNotifier(t, time.Now)
	for i, c := range []struct {
		names []string
		want  int
	}{{nil, 1}, {[]string{}, 0}, {[]string{"other"}, 0}, {[]string{"ops"}, 1}} {
		testenv.Must(t, n.Enqueue(t.Context(), c.names, BrokenLoop(owner, strings.Repeat("cause", i), "")))
		testenv.Must(t, n.Flush(t.Context()))
		if got := len(r.take()); got != c.want {
			t.Errorf("%#v: got %d requests, want %d", c.names, got, c.want)
		}
	}
}

func TestAFailedNoticeIsRetriedAndFinallyDropped(t *testing.T) {
	now := time.Now()
	n, r := newNotifier(t, func() time.Time { return now })
	flushAfter := func(wait time.Duration) (requests int, err error) {
		now = now.Add(wait)
		err = n.Flush(t.Context())
		return len(r.take()), err
	}
	r.respondWith(http.StatusBadGateway)
	testenv.Must(t, n.Enqueue(t.Context(), nil, BrokenLoop(owner, "a", ""), BrokenLoop(owner, "b", "")))
	if requests, err := flushAfter(0); requests != 1 || err == nil {
		t.Fatalf("a webhook that is down got %d requests: %v", requests, err)
	}
	r.respondWith(http.StatusOK)
	if requests, err := flushAfter(time.Second); requests != 0 || err != nil {
		t.Fatalf("got %d requests before the retry was due: %v", requests, err)
	}
	if requests, err := flushAfter(time.Minute); requests != 2 || err != nil {
		t.Fatalf("got %d requests once the retry was due: %v", requests, err)
	}

	r.respondWith(http.StatusBadGateway)
	testenv.Must(t, n.Enqueue(t.Context(), nil, BrokenLoop(owner, "c", "")))
	total := 0
	for range maxTries + 2 {
		requests, _ := flushAfter(2 * time.Hour)
		total += requests
	}
	if total != maxTries {
		t.Errorf("got %d tries, want %d", total, maxTries)
	}
}

// The steps share a ledger, because a notice depends on the runs before it.
func TestWhichRunsLeadToNotices(t *testing.T) {
	n, r := newNotifier(t, time.Now)
	tomorrow := time.Now().Add(24 * time.Hour)
	type kinds = []run.NoticeKind
	alerts := func(advisories ...string) (all []run.Alert) {
		for _, ids := range advisories {
			all = append(all, run.Alert{Package: "a", IDs: strings.Fields(ids)})
		}
		return all
	}
	for _, step := range []struct {
		name string
		run  run.Run
		want kinds
	}{
		{"success", run.Run{ID: "a", Ending: run.Success, Level: run.L1}, nil},
		{"no work", run.Run{ID: "b", Ending: run.SkipNoWork, Level: run.L3}, nil},
		{"a new level", run.Run{ID: "c", Ending: run.Success, Level: run.L2}, kinds{run.NoticeLevel}},
		{"a failure", run.Run{ID: "d", Ending: run.FailGate}, kinds{run.NoticeFailure}},
		{"the same failure", run.Run{ID: "d", Ending: run.FailGate}, nil},
		{"a failure after a resume", run.Run{ID: "d", Ending: run.FailGate, Resumes: 1}, kinds{run.NoticeFailure}},
		{"a violation", run.Run{ID: "e", Ending: run.ViolatePaths}, kinds{run.NoticeViolation}},
		{"a question", run.Run{ID: "f", Ending: run.WaitQuestion}, kinds{run.NoticeWaiting}},
		{"a spent cap", run.Run{ID: "g", Ending: run.HaltBudget, ResumeAt: tomorrow}, kinds{run.NoticeFailure}},
		{"the same spent cap", run.Run{ID: "h", Ending: run.HaltBudget, ResumeAt: tomorrow}, nil},
		{"a spent quota", run.Run{ID: "i", Ending: run.WaitQuota, ResumeAt: tomorrow}, kinds{run.NoticeWaiting}},
		{"a red base", run.Run{ID: "j", Ending: run.SkipBaseRed}, kinds{run.NoticeBaseRed}},
		{"the same red base", run.Run{ID: "k", Ending: run.SkipBaseRed}, nil},
		{"a green base", run.Run{ID: "l", Ending: run.Success, Level: run.L2}, nil},
		{"a new red base", run.Run{ID: "m", Ending: run.SkipBaseRed}, kinds{run.NoticeBaseRed}},
		{"a handoff", run.Run{ID: "n", Ending: run.SkipParked, Handoff: &run.Handoff{Run: "f"}}, nil},
		{"an interruption", run.Run{ID: "o", Ending: run.Interruption}, nil},
		{"a vulnerability", run.Run{ID: "p", Alerts: alerts("A-1")}, kinds{run.NoticeVulnerability}},
		{"the same one with an alias", run.Run{ID: "q", Alerts: alerts("B-1 A-1")}, nil},
		{"two more", run.Run{ID: "r", Alerts: alerts("A-1", "A-2", "A-3")}, kinds{run.NoticeVulnerability}},
		{"one of those", run.Run{ID: "s", Alerts: alerts("A-3")}, nil},
	} {
		step.run.Repo, step.run.Loop = owner.Repo, owner.Loop
		testenv.Must(t, n.AfterRun(t.Context(), step.run, run.Spec{}))
		testenv.Must(t, n.Flush(t.Context()))
		var got kinds
		for _, req := range r.take() {
			var notice run.Notice
			testenv.Must(t, json.Unmarshal([]byte(req.body), &notice))
			got = append(got, notice.Kind)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("%s: got %v, want %v", step.name, got, step.want)
		}
	}
}

func TestLoopsThatShareACapShareItsNotice(t *testing.T) {
	now := time.Date(2027, time.March, 1, 12, 0, 0, 0, time.UTC)
	sibling := ledger.RepoLoop{Repo: owner.Repo, Loop: "todos"}
	for scope, shared := range map[run.Scope]bool{run.ScopeUser: true, run.ScopeRepo: true, run.ScopeLoop: false} {
		c := run.Cap{Scope: scope, Period: run.PerDay, Amount: 10 * run.Dollar}
		first := capNotice(owner, c, 8*run.Dollar, now)
		if first.Title != "shop: deps is at 80% of a cap" || !strings.Contains(first.Text, "2027-03-02") {
			t.Errorf("%s: got %+v", scope, first)
		}
		if got := capNotice(sibling, c, 9*run.Dollar, now).Key == first.Key; got != shared {
			t.Errorf("%s: the notice is shared: %t", scope, got)
		}
		if capNotice(owner, c, 8*run.Dollar, now.AddDate(0, 0, 1)).Key == first.Key {
			t.Errorf("%s: the next day has no notice of its own", scope)
		}
	}
}
