package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// tabTo presses Tab until a control has the focus.
func (b tab) tabTo(name string) {
	b.tb.Helper()
	b.await(control(name))
	for range 100 {
		if b.eval(control(name)+" === document.activeElement") == "true" {
			return
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.tb.Fatalf("the Tab key does not reach %s", name)
}

func TestARunIsWatchedAndAnsweredByKeyboard(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	const hostile = `<script>document.title = "owned"</script><img src=x onerror="document.title = 'owned'">`
	replies := make(chan modeltest.Reply, 1)
	u := newUser(t, func(modeltest.Request) modeltest.Reply { return <-replies }, "")
	defer close(replies)
	u.commitLoops(t, map[string]string{"look": ""})
	b := openBrowser(t, u.serve(t))
	enter := func(name string) {
		t.Helper()
		b.tabTo(name)
		b.do(chromedp.KeyEvent(kb.Enter))
	}
	enter("look")
	b.leaveBy(func() { enter("Run now") })
	b.eval(`window.notReloaded = true`)

	// The model gives each reply only after the page shows the previous one.
	for i := range 12 {
		replies <- modeltest.Shell(fmt.Sprint("expr 6000 + ", i))
		b.await(control(fmt.Sprint(6000 + i)))
	}
	b.await(`scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 1`)

	// A user who has gone back to an earlier step stays there.
	enter("6000")
	b.eval(`scrollTo(0, 100)`)
	replies <- modeltest.Shell("expr 7000")
	b.await(control("7000"))
	got := b.eval(`[notReloaded, scrollY, document.activeElement.innerText, document.activeElement.parentElement.open]`)
	if got != "true,100,6000,true" {
		t.Errorf("the reload, the scroll position, the focus and the open section are %s", got)
	}

	replies <- modeltest.Use("ask_human", "question", "Which colour?")
	b.tabTo("#decide textarea")
	b.do(chromedp.KeyEvent("Grün & <blue>"))
	b.eval(`document.querySelector("#summary .sub").append("stale")`)
	b.await(`!document.querySelector("#summary .sub").innerText.includes("stale")`)
	replies <- modeltest.Say(hostile + "\n\nIt is **green**, in __init__.py.\n\n3. [see](javascript:alert(1))")
	enter("Answer")
	b.see("Report", hostile, "It is green, in __init__.py.")
	if requests := u.server.Requests(); !strings.Contains(requests[len(requests)-1].NewText(), "Grün & <blue>") {
		t.Errorf("the model got %q, want the answer", requests[len(requests)-1].NewText())
	}
	got = b.eval(`[document.title, document.querySelector("#report li").value,
		document.querySelectorAll('main script, main img, main a[href^="javascript"]').length]`)
	if got != "look · Pawl,3,0" {
		t.Errorf("the title, the item's number and the number of active elements are %s", got)
	}
	enter("Raw text")
	b.see("It is **green**")
}

func TestAnUpdateMovesNothingThatTheUserIsAt(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, obedient, "")
	u.commitLoops(t, map[string]string{"look": ""})
	first := u.goal(t, "Ask me first")
	s := u.serve(t)
	b := openBrowser(t, s)
	b.do(chromedp.EmulateViewport(1200, 400))

	// A new item would come before the one whose button is under the pointer.
	p := b.pointAt("Dismiss")
	u.goal(t, "Ask me second")
	b.see("2 things need you", "It waits while you point at a control")
	b.leaveBy(func() {
		b.press(p, 1)
		b.release(p, 1)
	})
	if got := s.field("/overview", "needs.#.title"); got != `["Ask me second"]` || s.field(first, "dismissed") != "true" {
		t.Fatalf("the click has left %s", got)
	}

	// A part of the page grows above the link that is under the pointer.
	b.tabTo("Dismiss")
	p = b.pointAt("look")
	scrolled := b.eval("scrollY")
	u.goal(t, "Ask me third")
	b.see("2 things need you")
	if now := b.positionOf("look"); now != p || b.eval("scrollY") != scrolled {
		t.Errorf("the link has moved from %v to %v", p, now)
	}
	b.pointAway()
	b.await(`document.getElementById("held").hidden`)
	if focus := b.eval("document.activeElement.ariaLabel"); focus != "Dismiss Ask me second" {
		t.Errorf("the focus is on %q", focus)
	}

	// The page says when it is no longer current.
	testenv.Must(t, s.stop(syscall.SIGTERM))
	b.see("Not connected")
	u.env = []string{"PAWL_TOKEN=another-token"}
	u.serve(t, "--listen", strings.TrimPrefix(s.baseURL, "http://"))
	b.see("You are signed out")
}
