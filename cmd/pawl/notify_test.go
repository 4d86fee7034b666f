package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// webhookServer records what is posted to it.
type webhookServer struct {
	url string

	mu sync.Mutex
	// posts holds, for each path, the Title header, Authorization header and body of each request, concatenated.
	posts map[string][]string
}

func startWebhookServer(t *testing.T) *webhookServer {
	t.Helper()
	s := &webhookServer{posts: map[string][]string{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *webhookServer) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.posts[r.URL.Path] = append(s.posts[r.URL.Path], r.Header.Get("Title")+r.Header.Get("Authorization")+string(body))
}

// take removes and returns the posts to a path.
func (s *webhookServer) take(path string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	posts := s.posts[path]
	delete(s.posts, path)
	return posts
}

func TestEachKindOfWebhookGetsEscapedTextInItsFormat(t *testing.T) {
	t.Parallel()
	hooks := startWebhookServer(t)
	question := modeltest.Use("ask_human", "question", "<!channel> Which\x1b[2J?")
	u := newUser(t, modeltest.Sequence(modeltest.Shell("env"), question), fmt.Sprintf(`notify:
  slack: {kind: slack, url_env: HOOK}
  ntfy: {kind: ntfy, url: "%s/ntfy", token_env: BOT}
  telegram: {kind: telegram, url: %[1]q, chat: "7", token_env: BOT}
  json: {url: "%[1]s/json"}
  other: {url: "%[1]s/other"}
`, hooks.url))
	u.env = []string{"HOOK=" + hooks.url + "/slack", "BOT=bot-0123456789"}
	u.commitLoops(t, map[string]string{"a": "notify: [slack, ntfy, telegram, json]"})
	u.pawl(t, "run", "a")
	u.pawl(t, "serve", "--once")

	for path, want := range map[string]string{
		"/slack":                         `\u0026lt;!channel\u0026gt; Which`,
		"/ntfy":                          "a is waiting (question)Bearer bot-0123456789the agent",
		"/botbot-0123456789/sendMessage": `{"chat_id":"7","text":"`,
		"/json":                          `"kind":"waiting"`,
	} {
		got := hooks.take(path)
		if len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s got %q, want one post with %q", path, got, want)
			continue
		}
		if strings.Contains(got[0], "\x1b") || strings.Contains(got[0], `\u001b`) {
			t.Errorf("%s got an escape sequence: %q", path, got)
		}
	}
	if got := hooks.take("/other"); got != nil {
		t.Errorf("a webhook that the loop does not use got %q", got)
	}
	if env := u.server.Requests()[1].NewText(); strings.Contains(env, "bot-0123") || strings.Contains(env, "/slack") {
		t.Errorf("the agent saw a webhook's secret: %q", env)
	}
}

func TestTheUserIsNotifiedOnceOfEachEvent(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	hooks := startWebhookServer(t)
	u := newUser(t, modeltest.Sequence(modeltest.Say("Done.")), fmt.Sprintf("notify: {all: {url: %q}}\n", hooks.url))
	// expectNotices runs a command, and checks the kinds of the notices that it posts.
	expectNotices := func(want string, args ...string) {
		t.Helper()
		result := u.pawl(t, args...)
		if got := gjson.Get("["+strings.Join(hooks.take("/"), ",")+"]", "#.kind").Raw; got != want {
			t.Errorf("%s: got the notices %s, want %s: %s", args, got, want, result)
		}
	}
	commit := func(script string) { testenv.Sh(t, u.repo, script+"; git add -A; git commit -qm change") }
	u.commitLoops(t, map[string]string{"a": "precheck: date +%N"})
	expectNotices(`[]`, "run", "a")

	// A loop that is fixed and then breaks again causes a second notice.
	for range 2 {
		commit("sed -i s/precheck/prechek/ .pawl/loops/a.md")
		expectNotices(`["broken"]`, "serve", "--once")
		expectNotices(`[]`, "serve", "--once")
		commit("sed -i s/prechek/precheck/ .pawl/loops/a.md")
		expectNotices(`[]`, "run", "a")
	}

	commit("sed -i s/L1/L2/ .pawl/loops/a.md")
	expectNotices(`["base-red"]`, "run", "a")
	expectNotices(`[]`, "run", "a")

	commit(`sed -i s/+/*/ total.sh; echo 'Run sh test.sh.' > AGENTS.md`)
	u.server.Play(modeltest.Sequence(modeltest.Shell("echo : > total.sh"), modeltest.Say("Done.")))
	expectNotices(`["failure","level"]`, "run", "a")
	u.server.Play(modeltest.Sequence(modeltest.Shell("echo >> .pawl/config.yaml"), modeltest.Say("Done.")))
	expectNotices(`["violation"]`, "run", "a")

	u.commitLoops(t, map[string]string{"b": "schedule: every 1s"})
	commit(`sed -i 's/run: $1/run: $1, month: $0.032/' .pawl/loops/b.md`)
	u.server.Play(modeltest.Sequence(modeltest.Reply{Text: "Done.", Usage: &run.Tokens{Input: 4000, Output: 1000}}))
	expectNotices(`["budget"]`, "serve", "--once")
	time.Sleep(2 * time.Second) // Two slots pass, so the loop misses one.
	expectNotices(`["missed","failure"]`, "serve", "--once")
	expectNotices(`[]`, "run", "b")
}
