package main

import (
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// extendsArray reports whether the JSON array later starts with exactly the bytes of the items of earlier.
func extendsArray(later, earlier string) bool {
	return strings.HasPrefix(later, strings.TrimSuffix(earlier, "]"))
}

func TestTheFirstRequestIsSmallAndEachLaterOneExtendsIt(t *testing.T) {
	t.Parallel()
	// These gjson paths select the same parts of a request in every provider's API.
	const (
		conversation = "[messages,input,contents]|0"
		preamble     = "[system,instructions,systemInstruction,tools]"
	)
	for _, model := range []string{"mock/m", "chat/m", "responses/m", "google/m"} {
		thinking := modeltest.Shell("echo '<&>' \u00e9")
		thinking.Thinking = "Let me <think> \u2028 about it."
		read := modeltest.Use("read", "path", "total.sh")
		u := newUser(t, modeltest.Sequence(thinking, read, modeltest.Say("Done.")), "")
		u.pawl(t, "goal", "Fix the total", "--model", model)
		requests := u.server.Requests()
		if len(requests) != 4 || len(requests[0].Body) > 4249 {
			t.Fatalf("%s: %d requests, the first of %d bytes", model, len(requests), len(requests[0].Body))
		}
		for i, r := range requests[1:] {
			previous := requests[i]
			if !extendsArray(r.Get(conversation).Raw, previous.Get(conversation).Raw) ||
				r.Get(preamble).Raw != previous.Get(preamble).Raw {
				t.Errorf("%s: request %d does not extend the previous one:\n%s\n%s", model, r.N, previous.Body, r.Body)
			}
		}
	}
}

func TestARoundKeepsItsInstructionsOnAnotherDay(t *testing.T) {
	t.Parallel()
	question := modeltest.Use("ask_human", "question", "Which?")
	u := newUser(t, modeltest.Sequence(question, modeltest.Say("A."), modeltest.Say("B.")), "")
	// These time zones are 26 hours apart, so they never have the same date.
	u.env = []string{"TZ=Etc/GMT+12"}
	id := u.pawl(t, "ask", "Why?").Get("id").Str
	u.env = []string{"TZ=Etc/GMT-14"}
	u.pawl(t, "answer", id, "This one.")
	u.pawl(t, "ask", "Why?")

	requests := u.server.Requests()
	if len(requests) != 3 {
		t.Fatalf("the model got %d requests, want 3", len(requests))
	}
	first := requests[0].Get("system").Raw
	resumed := requests[1].Get("system").Raw
	fresh := requests[2].Get("system").Raw
	if resumed != first || fresh == first {
		t.Errorf("first: %s\nresumed: %s\nfresh: %s", first, resumed, fresh)
	}
}

// Pawl stops Claude Code from loading the checkout's settings. That also stops it from loading the CLAUDE.md files,
// so Pawl has to pass them on.
func TestClaudeCodeGetsEachGuideOnce(t *testing.T) {
	t.Parallel()
	path := pathWithAgents(t)
	u := newUser(t, modeltest.Sequence(modeltest.Say("It adds.")), "")
	u.env = []string{"PATH=" + path}
	testenv.Sh(t, u.repo, `mkdir api; echo 'Obey @style.md' > CLAUDE.md; echo 'Indent with tabs.' > style.md
		echo 'Version every route.' > api/CLAUDE.md; git add -A; git commit -qm guides`)
	result := u.pawl(t, "ask", "What does it do?", "--agent", "claude", "--model", "mock/m")
	if result.Get("outcome").Str != "done" {
		t.Fatal(result)
	}
	requests := u.server.Requests()
	for _, rule := range []string{"Obey style.md", "Indent with tabs.", "Version every route."} {
		if n := strings.Count(requests[len(requests)-1].Body, rule); n != 1 {
			t.Errorf("the request has %q %d times, want once", rule, n)
		}
	}
}
