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

// startBrowser starts a Chromium that can reach only loopback, and returns the context of its tab.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(t, err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.NoSandbox,
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func TestARunIsWatchedAndAnsweredInABrowser(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	const hostile = `<script>document.title = "owned"</script><img src=x onerror="document.title = 'owned'">`
	tab := startBrowser(t)
	do := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		testenv.Must(t, chromedp.Do(tab, steps...))
	}
	evaluate := func(script string) string {
		t.Helper()
		value, err := chromedp.Run(tab, chromedp.Evaluate[string]("String("+script+")"))
		testenv.Must(t, err)
		return value
	}
	visible := chromedp.WaitVisible[string]

	replies := make(chan modeltest.Reply, 1)
	u := newUser(t, func(modeltest.Request) modeltest.Reply { return <-replies }, "")
	defer close(replies)
	u.commitLoops(t, map[string]string{"look": ""})
	s := u.serve(t)

	do(chromedp.Navigate(s.loginURL),
		visible(`//h1[.="Nothing needs you"]`),
		chromedp.Click(`//a[.="look"]`),
		chromedp.Click(`//button[.="Run now"]`),
		visible(`//*[@id="outcome"][contains(., "running")]`))
	evaluate(`window.notReloaded = true`)

	// The model gives each reply only after the page shows the previous one.
	replies <- modeltest.Shell("expr 6000 + 1")
	do(visible(`//summary[.="6001"]`))
	replies <- modeltest.Shell("expr 6000 + 2")
	do(visible(`//summary[.="6002"]`))
	replies <- modeltest.Use("ask_human", "question", "Which colour?")
	do(visible(`//*[@id="summary"]//p[.="Which colour?"]`), visible(`//span[.="end"]`))
	if steps := evaluate(`window.notReloaded && document.querySelectorAll(".step").length`); steps != "3" {
		t.Errorf("%s steps appeared without a reload, want 3", steps)
	}

	replies <- modeltest.Say(hostile + "\n\nIt is **green**, [see](javascript:alert(1)).")
	do(chromedp.SendKeys(`//textarea[@aria-label="Your answer"]`, "Grün & <blue>"),
		chromedp.Click(`//button[.="Answer"]`),
		visible(`//*[@id="outcome"][.="done"]`))
	if news := u.server.Requests()[3].NewText(); !strings.Contains(news, "Grün & <blue>") {
		t.Errorf("the model got %q, want the answer", news)
	}

	report := evaluate(`document.getElementById("report").innerText`)
	if !strings.Contains(report, hostile) || !strings.Contains(report, "It is green") {
		t.Errorf("the report is %q", report)
	}
	if n := evaluate(`document.querySelectorAll('main script, main img, main a[href^="javascript"]').length`); n != "0" {
		t.Errorf("the report added %s active elements to the page", n)
	}
	if title := evaluate(`document.title`); title != "look · Pawl" {
		t.Errorf("the title is %q", title)
	}
}
