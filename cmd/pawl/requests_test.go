package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestARoundKeepsItsInstructionsOnAnotherDay(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(modeltest.Use("ask_human", "question", "Which?"), modeltest.Say("A."), modeltest.Say("B.")), "")
	// These zones are 26 hours apart, so they never have the same date.
	u.env = []string{"TZ=Etc/GMT+12"}
	id := u.pawl(t, "ask", "Why?").Get("id").Str
	u.env = []string{"TZ=Etc/GMT-14"}
	u.pawl(t, "answer", id, "This one.")
	u.pawl(t, "ask", "Why?")

	requests := u.server.Requests()
	if len(requests) != 3 {
		t.Fatalf("the model got %d requests", len(requests))
	}
	first, resumed, fresh := requests[0].Get("system").Raw, requests[1].Get("system").Raw, requests[2].Get("system").Raw
	if resumed != first || fresh == first {
		t.Errorf("first: %s\nresumed: %s\nfresh: %s", first, resumed, fresh)
	}
}

// Pawl keeps Claude Code from loading the checkout's settings, and with those its guides.
func TestClaudeCodeGetsEachGuideOnce(t *testing.T) {
	t.Parallel()
	bin := filepath.Join(testenv.Root(t), ".cache/servers/agents/node_modules/.bin")
	if _, err := os.Stat(bin); err != nil {
		testenv.Missing(t, "the agents that `make test-servers` installs")
	}
	u := newUser(t, modeltest.Sequence(modeltest.Say("It adds.")), "")
	u.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	testenv.Sh(t, u.repo, `mkdir api; echo 'Obey @style.md' > CLAUDE.md; echo 'Indent with tabs.' > style.md
		echo 'Version every route.' > api/CLAUDE.md; git add -A; git commit -qm guides`)
	if result := u.pawl(t, "ask", "What does it do?", "--agent", "claude", "--model", "mock/m"); result.Get("outcome").Str != "done" {
		t.Fatal(result)
	}
	requests := u.server.Requests()
	for _, rule := range []string{"Obey style.md", "Indent with tabs.", "Version every route."} {
		if n := strings.Count(requests[len(requests)-1].Body, rule); n != 1 {
			t.Errorf("the request has %q %d times", rule, n)
		}
	}
}
