package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"pawl/internal/testenv"
)

// tab is a tab of a Chromium that can reach only loopback. It acts only through pointer and key events.
type tab struct {
	tb  testing.TB
	ctx context.Context //nolint:containedctx // chromedp identifies a tab by its context.
	s   serveProcess
}

// openBrowser starts a Chromium, and signs in to a dashboard.
func openBrowser(tb testing.TB, s serveProcess) tab {
	tb.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Missing(tb, err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.NoSandbox,
		chromedp.DisableGPU,
		chromedp.WindowSize(1200, 800),
		chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tb.Context()), 10*time.Minute)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	tb.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	tb.Cleanup(cancel)
	b := tab{tb: tb, ctx: ctx, s: s}
	b.do(chromedp.Navigate(s.loginURL))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.tb.Helper()
	testenv.Must(b.tb, chromedp.Do(b.ctx, steps...))
}

func (b tab) open(path string) {
	b.tb.Helper()
	b.do(chromedp.Navigate(b.s.baseURL + path))
}

func (b tab) tryEval(script string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string]("(async () => String("+script+"))()", chromedp.EvalAwaitPromise))
}

// eval returns the value of a JavaScript expression as a string.
func (b tab) eval(script string) string {
	b.tb.Helper()
	value, err := b.tryEval(script)
	testenv.Must(b.tb, err)
	return value
}

// await waits until a JavaScript expression is true, on this page or on one that the browser goes to.
func (b tab) await(script string) {
	b.tb.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if value, _ := b.tryEval(`document.readyState === "complete" && Boolean(` + script + ")"); value == "true" {
			return
		}
		if time.Now().After(deadline) {
			b.tb.Fatalf("%s never became true on this page:\n%.3000s", script, b.eval("document.body.innerText"))
		}
	}
}

// see waits until the page shows each text.
func (b tab) see(texts ...string) {
	b.tb.Helper()
	for _, text := range texts {
		b.await(fmt.Sprintf(`document.body.innerText.replace(/\s+/g, " ").includes(%q)`, text))
	}
}

// lacks checks that the page does not show a text.
func (b tab) lacks(text string) {
	b.tb.Helper()
	if page := b.eval("document.body.innerText"); strings.Contains(page, text) {
		b.tb.Errorf("the page shows %q:\n%.3000s", text, page)
	}
}

// control returns the JavaScript for the first visible control whose text or CSS selector is name.
func control(name string) string {
	if strings.ContainsAny(name[:1], "#[") {
		return fmt.Sprintf("document.querySelector(%q)", name)
	}
	return fmt.Sprintf(`[...document.querySelectorAll("a, button, summary")]
		.find((c) => c.checkVisibility() && c.innerText.trim() === %q)`, name)
}

// point is a position in the window.
type point struct{ X, Y float64 }

func (b tab) positionOf(name string) point {
	b.tb.Helper()
	var p point
	_, err := fmt.Sscan(b.eval(`((r) => (r.x + r.width / 2) + " " + (r.y + r.height / 2))(`+
		control(name)+`.getClientRects()[0])`), &p.X, &p.Y)
	testenv.Must(b.tb, err)
	return p
}

// pointAt moves the pointer to a control.
func (b tab) pointAt(name string) point {
	b.tb.Helper()
	for {
		b.await(control(name))
		b.eval(control(name) + `.scrollIntoView({block: "nearest"})`)
		p := b.positionOf(name)
		b.do(chromedp.MouseEvent(chromedp.MouseMoved, p.X, p.Y))
		if b.positionOf(name) == p { // The page may have changed while the pointer was on its way.
			return p
		}
	}
}

func (b tab) press(p point, count int) {
	b.tb.Helper()
	b.do(chromedp.MouseEvent(chromedp.MousePressed, p.X, p.Y, chromedp.ButtonLeft, chromedp.ClickCount(count)))
}

func (b tab) release(p point, count int) {
	b.tb.Helper()
	b.do(chromedp.MouseEvent(chromedp.MouseReleased, p.X, p.Y, chromedp.ButtonLeft, chromedp.ClickCount(count)))
}

func (b tab) click(name string) {
	b.tb.Helper()
	p := b.pointAt(name)
	b.press(p, 1)
	b.release(p, 1)
}

// leaveBy runs act, and waits until the browser has gone to another page.
func (b tab) leaveBy(act func()) {
	b.tb.Helper()
	b.eval("window.isOldPage = true")
	act()
	b.await("!window.isOldPage")
}

// doubleClick clicks a button twice in a row, and once more on the page that follows, as a slow hand would.
func (b tab) doubleClick(name string) {
	b.tb.Helper()
	p := b.pointAt(name)
	b.leaveBy(func() {
		for count := 1; count <= 2; count++ {
			b.press(p, count)
			b.release(p, count)
		}
	})
	b.press(p, 2)
	b.release(p, 2)
	b.lacks("Sent. Waiting")
	if b.eval(`document.querySelector("[data-region], #runs") !== null`) != "true" {
		b.tb.Fatalf("a double click on %s led to this page:\n%s", name, b.eval("document.body.innerText"))
	}
}

// typeIn clicks a field, and types a text.
func (b tab) typeIn(selector, text string) {
	b.tb.Helper()
	b.click(selector)
	b.do(chromedp.KeyEvent(text))
}

// pointAway moves the pointer to the margin of the page.
func (b tab) pointAway() {
	b.tb.Helper()
	b.do(chromedp.MouseEvent(chromedp.MouseMoved, 2, 300))
}
