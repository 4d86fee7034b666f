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

// webhooks returns a server's address, and what takes all that has been posted to a path of it.
func webhooks(t *testing.T) (address string, take func(path string) []string) {
	t.Helper()
	var mu sync.Mutex
	posts := map[string][]string{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		posts[r.URL.Path] = append(posts[r.URL.Path], r.Header.Get("Title")+r.Header.Get("Authorization")+string(body))
	}))
	t.Cleanup(server.Close)
	return server.URL, func(path string) []string {
		mu.Lock()
		defer mu.Unlock()
		defer delete(posts, path)
		return posts[path]
	}
}

func TestEachKindOfWebhookGetsItsFormAsText(t *testing.T) {
	t.Parallel()
	address, take := webhooks(t)
	u := newUser(t, modeltest.Sequence(modeltest.Shell("env"), modeltest.Use("ask_human", "question", "<!channel> Which\x1b[2J?")), fmt.Sprintf(`notify:
  slack: {kind: slack, url_env: HOOK}
  ntfy: {kind: ntfy, url: "%s/ntfy", token_env: BOT}
  telegram: {kind: telegram, url: %[1]q, chat: "7", token_env: BOT}
  json: {url: "%[1]s/json"}
  other: {url: "%[1]s/other"}
`, address))
	u.env = []string{"HOOK=" + address + "/slack", "BOT=bot-0123456789"}
	u.commitLoops(t, map[string]string{"a": "notify: [slack, ntfy, telegram, json]"})
	u.pawl(t, "run", "a")
	u.pawl(t, "serve", "--once")
	for path, want := range map[string]string{
		"/slack": `\u0026lt;!channel\u0026gt; Which`, "/ntfy": "a is waiting (question)Bearer bot-0123456789the agent",
		"/botbot-0123456789/sendMessage": `{"chat_id":"7","text":"`, "/json": `"kind":"waiting"`,
	} {
		if got := take(path); len(got) != 1 || !strings.Contains(got[0], want) || strings.Contains(got[0], "\x1b") || strings.Contains(got[0], `\u001b`) {
			t.Errorf("%s got %q", path, got)
		}
	}
	if got, told := take("/other"), u.server.Requests()[1].News(); got != nil || strings.Contains(told, "bot-0123") || strings.Contains(told, "/slack") {
		t.Errorf("another webhook got %q, and the agent %q", got, told)
	}
}

func TestPeopleAreToldOnceOfEachThing(t *testing.T) {
	t.Parallel()
	address, take := webhooks(t)
	u := newUser(t, modeltest.Sequence(modeltest.Say("Done.")), fmt.Sprintf("notify: {all: {url: %q}}\n", address))
	told := func(want string, args ...string) {
		t.Helper()
		result := u.pawl(t, args...)
		if got := gjson.Get("["+strings.Join(take("/"), ",")+"]", "#.kind").Raw; got != want {
			t.Errorf("%s: told of %s, want %s: %s", args, got, want, result)
		}
	}
	change := func(script string) { testenv.Sh(t, u.repo, script+"; git add -A; git commit -qm change") }
	u.commitLoops(t, map[string]string{"a": "precheck: date +%N"})
	told(`[]`, "run", "a")

	for range 2 {
		change("sed -i s/precheck/prechek/ .pawl/loops/a.md")
		told(`["broken"]`, "serve", "--once")
		told(`[]`, "serve", "--once")
		change("sed -i s/prechek/precheck/ .pawl/loops/a.md")
		told(`[]`, "run", "a")
	}

	change("sed -i s/L1/L2/ .pawl/loops/a.md")
	told(`["base-red"]`, "run", "a")
	told(`[]`, "run", "a")

	change(`sed -i s/+/*/ total.sh; echo 'Run sh test.sh.' > AGENTS.md`)
	u.server.Play(modeltest.Sequence(modeltest.Shell("echo : > total.sh"), modeltest.Say("Done.")))
	told(`["failure","level"]`, "run", "a")
	u.server.Play(modeltest.Sequence(modeltest.Shell("echo >> .pawl/config.yaml"), modeltest.Say("Done.")))
	told(`["violation"]`, "run", "a")

	u.commitLoops(t, map[string]string{"b": "schedule: every 1s"})
	change(`sed -i 's/run: $1/run: $1, month: $0.032/' .pawl/loops/b.md`)
	u.server.Play(modeltest.Sequence(modeltest.Reply{Text: "Done.", Usage: &run.Tokens{Input: 4000, Output: 1000}}))
	told(`["budget"]`, "serve", "--once")
	time.Sleep(2 * time.Second)
	told(`["missed","failure"]`, "serve", "--once")
	told(`[]`, "run", "b")
}
