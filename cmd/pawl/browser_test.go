package main

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// browse starts Chromium, which can reach only loopback, and returns its tab.
func browse(t *testing.T) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, err)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(time.Minute), chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func TestARunIsWatchedAndAnsweredInABrowser(t *testing.T) {
	t.Parallel()
	const hostile = `<script>document.title = "owned"</script><img src=x onerror="document.title = 'owned'">`
	tab, replies := browse(t), make(chan modeltest.Reply, 1)
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		testenv.Must(t, chromedp.Do(tab, steps...))
	}
	read := func(script string) string {
		t.Helper()
		value, err := chromedp.Run(tab, chromedp.Evaluate[string]("String("+script+")"))
		testenv.Must(t, err)
		return value
	}
	shown := chromedp.WaitVisible[string]
	u := newUser(t, func(modeltest.Request) modeltest.Reply { return <-replies }, "")
	defer close(replies)
	u.commitLoops(t, map[string]string{"look": ""})
	s := u.serve(t)

	do(chromedp.Navigate(s.link), shown(`//h1[.="Nothing needs you"]`), chromedp.Click(`//a[.="look"]`), chromedp.Click(`//button[.="Run now"]`),
		shown(`//*[@id="outcome"][contains(., "running")]`))
	read(`window.unreloaded = true`)
	// The model gives each reply only once the page has the last.
	replies <- modeltest.Shell("expr 6000 + 1")
	do(shown(`//summary[.="6001"]`))
	replies <- modeltest.Shell("expr 6000 + 2")
	do(shown(`//summary[.="6002"]`))
	replies <- modeltest.Use("ask_human", "question", "Which colour?")
	do(shown(`//*[@id="summary"]//p[.="Which colour?"]`), shown(`//span[.="end"]`))
	if steps := read(`window.unreloaded && document.querySelectorAll(".step").length`); steps != "3" {
		t.Errorf("%s steps have appeared", steps)
	}

	replies <- modeltest.Say(hostile + "\n\nIt is **green**, [see](javascript:alert(1)).")
	do(chromedp.SendKeys(`//textarea[@aria-label="Your answer"]`, "Grün & <blue>"), chromedp.Click(`//button[.="Answer"]`), shown(`//*[@id="outcome"][.="done"]`))
	if news := u.server.Requests()[3].News(); !strings.Contains(news, "Grün & <blue>") {
		t.Errorf("the model was told %q", news)
	}
	report, live := read(`document.getElementById("report").innerText`), read(`document.querySelectorAll('main script, main img, main a[href^="javascript"]').length`)
	if title := read(`document.title`); !strings.Contains(report, hostile) || !strings.Contains(report, "It is green") || title != "look · Pawl" || live != "0" {
		t.Errorf("%q has %s live elements, and the report %q", title, live, report)
	}
}
