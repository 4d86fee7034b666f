package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestNoticesAboutAPullRequestSurviveKills(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	var (
		mu      sync.Mutex
		notices []gjson.Result
	)
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		notices = append(notices, gjson.ParseBytes(body))
	}))
	defer webhook.Close()
	script := modeltest.Sequence(modeltest.Shell("sed -i s/+/*/ total.sh"), modeltest.Say("Done."))
	u := newUser(t, script, "notify: {ops: {url: "+webhook.URL+", changes: [review, merged], digest: '00:00'}}\n")
	site := forgetest.GitHub(t)
	connect(t, site, u.repo, u.home)
	u.env = []string{"FORGE_TOKEN=" + site.Token}
	kill := func(point string, args ...string) {
		t.Helper()
		cmd := u.command(t.Context(), args...)
		cmd.Env = append(cmd.Env, "KILL_AT="+point+":1")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != -1 {
			t.Fatalf("pawl %s was not killed at %q: %s", args[0], point, out)
		}
	}

	kill("change notice queued", "goal", "Fix the total", "--pr")
	kill("digest queued", "serve", "--once")
	site.Merge(1)
	kill("change notice queued", "serve", "--once")
	u.pawl(t, "serve", "--once")
	u.pawl(t, "serve", "--once")

	link := u.pawl(t, "runs").Get("0.url").Str
	mu.Lock()
	defer mu.Unlock()
	var kinds []string
	for _, notice := range notices {
		if link != "" && strings.Contains(notice.Get("text").Str, link) {
			kinds = append(kinds, notice.Get("kind").Str)
		}
		t.Log(notice)
	}
	// If midnight passes during the test, there is a second digest, which comes last.
	if len(kinds) < 3 || !slices.Equal(kinds[:3], []string{"review", "digest", "merged"}) ||
		slices.ContainsFunc(kinds[3:], func(kind string) bool { return kind != "digest" }) {
		t.Errorf("the notices with the link %q are %q", link, kinds)
	}
	if merging := u.pawl(t, "stats").Get("merging"); merging.Get("share.hits").Int() != 1 ||
		merging.Get("median_seconds").Type != gjson.Number {
		t.Errorf("the statistics are %s", merging)
	}
}
