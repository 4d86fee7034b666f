package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// obedient is a model that does what the latest message says, and then ends its turn.
func obedient(r modeltest.Request) modeltest.Reply {
	switch news := r.NewText(); {
	case strings.Contains(news, "Weaken"):
		return modeltest.Use("write", "path", "test.sh", "content", "exit 0\n")
	case strings.Contains(news, "Ask me"):
		return modeltest.Use("ask_human", "question", "Which way?")
	case strings.Contains(news, "Multiply"):
		return fixTotal()
	case strings.Contains(news, "Add notes"):
		return modeltest.Shell("seq 3 > notes.txt")
	case strings.Contains(news, "Break it"):
		return modeltest.Shell("echo 'exit 1' >> total.sh")
	default:
		return modeltest.Say("Finished.")
	}
}

// busy is a model that never finishes.
func busy(r modeltest.Request) modeltest.Reply {
	return modeltest.Shell(fmt.Sprint("sleep 0.05; echo ", repliesSoFar(r)))
}

// goal runs a goal, and returns the path of its page.
func (u user) goal(tb testing.TB, args ...string) string {
	tb.Helper()
	return "/runs/" + u.pawl(tb, append([]string{"goal"}, args...)...).Get("id").Str
}

func (s serveProcess) field(path, field string) string {
	s.tb.Helper()
	return gjson.Get(s.get("/api"+path), field).String()
}

func TestEveryStopClickOnABusyRunCounts(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, busy, "")
	u.commitLoops(t, map[string]string{"busy": "model: mock/free\nlimits: {steps: 1000}"})
	s := u.serve(t)
	b := openBrowser(t, s)
	b.do(chromedp.EmulateViewport(1200, 300))
	for range 50 {
		page := s.startRun("busy")
		b.open(page)
		p := b.pointAt("Stop")
		b.press(p, 1)
		// The page is updated while the button is down, which is what loses a click if the button is replaced.
		steps := `document.querySelectorAll("#entries > li").length`
		b.await(steps + " > " + b.eval(steps))
		b.eval(`scrollTo(0, 1000)`) // The page does this when it follows the steps.
		b.leaveBy(func() { b.release(p, 1) })
		if shown := b.eval(`document.getElementById("outcome").innerText`); shown != "stopping" && shown != "interrupted" {
			t.Fatalf("just after the click, the run is shown as %q", shown)
		}
		s.await("/api"+page, "outcome", "interrupted")
	}
}

func TestADoubleClickActsOnce(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, obedient, "")
	u.commitLoops(t, map[string]string{"look": ""})
	s := u.serve(t)
	b := openBrowser(t, s)
	expect := func(path, field, want string) {
		t.Helper()
		s.await("/api/overview", "running.#", "0")
		if got := s.field(path, field); got != want {
			t.Fatalf("%s has %s = %s, want %s", path, field, got, want)
		}
	}

	page := u.goal(t, "Ask me")
	b.open(page)
	b.doubleClick("Stop")
	expect(page, "[outcome,resumes]", `["interrupted",0]`)
	b.doubleClick("Resume")
	expect(page, "[outcome,resumes]", `["waiting",1]`)
	b.typeIn("#decide textarea", "Weaken the test.")
	b.doubleClick("Answer")
	expect(page, "[reason,resumes]", `["tests-changed",2]`)
	b.see("The change is delivered with its edits to the tests", "It costs nothing.")
	b.doubleClick("Approve")
	expect(page, "[outcome,resumes]", `["done",3]`)
	b.click("#ask summary")
	b.typeIn("#decide textarea", "Add notes")
	b.doubleClick("#decide button")
	expect(page, "resumes", "4")
	b.click("Rewind")
	b.see("It may cost up to $5.00.")
	b.doubleClick("Start a new run from there")
	expect("/runs", "#", "2")
	b.see("rewound from", "Everything above is inherited")

	rejected := u.goal(t, "Weaken it")
	b.open(rejected)
	b.doubleClick("Reject")
	expect(rejected, "[rejected,resumes]", "[true,1]")

	u.goal(t, "Ask me again")
	u.goal(t, "Ask me once more")
	listed := gjson.Get(s.get("/api/overview"), "needs.#").Int()
	b.open("/")
	b.doubleClick("Dismiss")
	expect("/overview", "needs.#", fmt.Sprint(listed-1))
	b.doubleClick("Pause all")
	expect("/overview", "paused", "all runs are paused")

	// While everything is paused, a loop's page offers only what would work.
	loop := s.loopPage("look")
	b.open(loop)
	b.lacks("Run now")
	b.doubleClick("Unpause all")
	expect("/overview", "paused", "")
	b.open(loop)
	b.doubleClick("Pause")
	expect(loop, "paused", "the loop is paused")
	b.doubleClick("Unpause")
	expect(loop, "[paused,runs.#]", "[0]")
	b.see("It may cost up to $1.00.")
	b.doubleClick("Run now")
	expect(loop, "runs.#", "1")
	b.open(loop)
	b.doubleClick("Force")
	expect(loop, "runs.#", "2")
	b.open("/readiness")
	b.doubleClick("Measure")
	b.see("The gates did not pass")
}

func TestAFormThatIsSentSeveralTimesActsOnce(t *testing.T) {
	t.Parallel()
	u := newUser(t, obedient, "")
	page := u.goal(t, "Multiply")
	s := u.serve(t)
	rewind := func(once string) string {
		form := url.Values{"step": {"0"}, "once": {once}}.Encode()
		resp := s.send(http.MethodPost, page+"/rewind", form, "Content-Type", "application/x-www-form-urlencoded")
		defer resp.Body.Close()
		return resp.Header.Get("Location")
	}
	var targets [4]string
	var clicks sync.WaitGroup
	for i := range targets {
		clicks.Go(func() { targets[i] = rewind("a") })
	}
	clicks.Wait()
	if first := targets[0]; first == "" || targets != [4]string{first, first, first, first} || rewind("b") == first {
		t.Errorf("the clicks led to %q", targets)
	}
	s.await("/api/runs", "#", "3")
}

func TestAnActionAppliesOnlyToTheStateThatWasSeen(t *testing.T) {
	t.Parallel()
	u := newUser(t, obedient, "")
	u.commitLoops(t, map[string]string{"look": ""})
	page := u.goal(t, "Ask me")
	s := u.serve(t)
	stale := s.field(page, "wait")
	s.post("/api"+page+"/answer", `{"text": "Weaken the test.", "wait": "`+stale+`"}`)
	current := s.await("/api"+page, "reason", "tests-changed").Get("wait").Str
	for action, fields := range map[string]string{
		"approve": "", "reject": "", "stop": "", "dismiss": "", "resume": "",
		"answer": `"text": "Yes.", `, "rewind": `"step": 0, `,
	} {
		s.expect(http.StatusConflict, "POST /api"+page+"/"+action, `{`+fields+`"wait": "`+stale+`"}`)
	}
	if got := s.field(page, "[wait,dismissed]"); got != `["`+current+`"]` || s.field("/runs", "#") != "1" {
		t.Errorf("the refused actions have changed something: %s", got)
	}
	s.post("/api"+page+"/approve", `{"wait": "`+current+`"}`)
	s.await("/api"+page, "outcome", "done")

	loop := s.loopPage("look")
	seen := `{"wait": "` + s.field(loop, "wait") + `"}`
	s.post("/api"+loop+"/pause", seen)
	for _, action := range []string{"run", "unpause", "dismiss"} {
		s.expect(http.StatusConflict, "POST /api"+loop+"/"+action, seen)
	}
}

func TestAStaleTabCannotApprove(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	held := make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	defer release()
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		if strings.Contains(r.NewText(), "Ask me later") {
			<-held
		}
		return obedient(r)
	}, "")
	page := u.goal(t, "Ask me")
	s := u.serve(t)
	b := openBrowser(t, s)
	b.open(page)
	s.post("/api"+page+"/answer", `{"text": "Weaken the test."}`)
	b.see("The run has moved on", "waiting · tests-changed")
	b.click("Approve")
	b.see("Conflict", "has changed since you saw it")
	if got := s.field(page, "[reason,branch]"); got != `["tests-changed",""]` {
		t.Fatalf("the stale tab has left the run as %s", got)
	}

	// The user can ask for the new buttons, and keeps what they have typed, even while the run has no buttons.
	b.click("Go back, and see the present state")
	b.typeIn("#decide textarea", "Multiply instead.")
	b.await(`document.activeElement.value === "Multiply instead."`)
	s.post("/api"+page+"/answer", `{"text": "Ask me later."}`)
	b.click("Show what it needs now")
	b.await(`!document.querySelector("#decide")`)
	release()
	b.see("The agent gets your text, and continues.")
	b.click("#decide textarea")
	b.await(`document.activeElement.value === "Multiply instead."`)
	b.leaveBy(func() { b.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl))) })
	s.await("/api"+page, `events.#(data.text=="Multiply instead.").kind`, "intervened")
}

func TestANewTotalIsAskedForOnceAndChecked(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, obedient, "")
	page := u.goal(t, "Multiply", "--budget", "0.001")
	s := u.serve(t)
	b := openBrowser(t, s)
	b.open(page)
	if n := b.eval(`document.querySelectorAll("[name=budget_usd]").length`); n != "1" {
		t.Errorf("the page has %s fields for the total", n)
	}
	b.typeIn("[name=budget_usd]", "2")
	b.typeIn("#decide textarea", "Multiply, please.")
	b.click("Resume")
	if got := s.await("/api"+page, "outcome", "done").Get("[budget_usd,interventions]").Raw; got != "[2,1]" {
		t.Errorf("the total and the number of hints are %s", got)
	}
	s.expect(http.StatusBadRequest, "POST /api"+page+"/answer", `{"text": "More.", "budget_usd": 0.0001}`)
}
