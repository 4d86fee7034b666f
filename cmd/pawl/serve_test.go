package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

const (
	dashboardToken = "open-sesame"
	// leapDaySchedule makes a loop run when the scheduler first sees it, and then not again during the test.
	leapDaySchedule = "schedule: '0 0 29 2 *'"
)

// serveProcess is a running `pawl serve`.
type serveProcess struct {
	tb  testing.TB
	cmd *exec.Cmd
	// loginURL is the URL that the command printed, which includes the token.
	loginURL string
	baseURL  string
}

func (u user) serve(tb testing.TB, flags ...string) serveProcess {
	tb.Helper()
	args := append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)
	u.env = append([]string{"PAWL_TOKEN=" + dashboardToken}, u.env...)
	s := serveProcess{tb: tb, cmd: u.command(context.WithoutCancel(tb.Context()), args...)}
	s.cmd.Stderr = tb.Output()
	stdout, err := s.cmd.StdoutPipe()
	testenv.Must(tb, err)
	testenv.Must(tb, s.cmd.Start())
	tb.Cleanup(func() { _ = s.stop(syscall.SIGTERM) }) // The test may have stopped the process already.

	var printed struct{ URL string }
	testenv.Must(tb, json.NewDecoder(stdout).Decode(&printed))
	s.loginURL = printed.URL
	s.baseURL, _, _ = strings.Cut(printed.URL, "/?")
	return s
}

// stop sends a signal, and waits for the process to end.
func (s serveProcess) stop(signal syscall.Signal) error {
	return errors.Join(s.cmd.Process.Signal(signal), s.cmd.Wait())
}

// send makes a request with the token. headers are pairs of a name and a value, and can replace the token.
// The caller closes the body of the response.
func (s serveProcess) send(method, path, body string, headers ...string) *http.Response {
	s.tb.Helper()
	req, err := http.NewRequestWithContext(s.tb.Context(), method, s.baseURL+path, strings.NewReader(body))
	testenv.Must(s.tb, err)
	req.Header.Set("Authorization", "Bearer "+dashboardToken)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultTransport.RoundTrip(req)
	testenv.Must(s.tb, err)
	return resp
}

// expect makes a request such as "GET /", checks the status and the content security policy, and returns the body.
func (s serveProcess) expect(status int, request, body string, headers ...string) string {
	s.tb.Helper()
	method, path, _ := strings.Cut(request, " ")
	resp := s.send(method, path, body, headers...)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status {
		s.tb.Errorf("%s with %q: %s, want %d: %v\n%.400s", request, headers, resp.Status, status, err, data)
	}
	if policy := resp.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") {
		s.tb.Errorf("%s with %q: the content security policy is %q", request, headers, policy)
	}
	return string(data)
}

func (s serveProcess) get(path string) string {
	s.tb.Helper()
	return s.expect(http.StatusOK, "GET "+path, "")
}

func (s serveProcess) post(path, body string) string {
	s.tb.Helper()
	return s.expect(http.StatusOK, "POST "+path, body)
}

// await polls the API until a field has a value, and returns the last response.
func (s serveProcess) await(path, field, want string) gjson.Result {
	s.tb.Helper()
	deadline := time.Now().Add(time.Minute)
	for {
		got := gjson.Parse(s.get(path))
		if got.Get(field).String() == want {
			return got
		}
		if time.Now().After(deadline) {
			s.tb.Fatalf("%s: %s never became %s in %.2000s", path, field, want, got.Raw)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// repoName returns the name of the repository in the dashboard's paths.
func (s serveProcess) repoName() string {
	s.tb.Helper()
	return gjson.Get(s.get("/api/overview"), "repos.0.name").Str
}

// loopPage returns the path of a loop's page.
func (s serveProcess) loopPage(loop string) string {
	s.tb.Helper()
	return "/loops/" + s.repoName() + "/" + loop
}

// startRun runs a loop at once, and returns the path of the run's page.
func (s serveProcess) startRun(loop string) string {
	s.tb.Helper()
	return "/runs/" + gjson.Get(s.post("/api"+s.loopPage(loop)+"/run", ""), "run").Str
}

// scheduledLoops returns the settings of n loops that are each due once.
func scheduledLoops(n int) map[string]string {
	loops := map[string]string{}
	for i := range n {
		loops[fmt.Sprint("l", i)] = leapDaySchedule
	}
	return loops
}

func TestTheDashboardAnswersOnlyItsOwner(t *testing.T) {
	t.Parallel()
	s := newUser(t, nil, "").serve(t, "--host", "pawl.test")
	anonymous := []string{"Authorization", ""}
	resp := s.send("GET", "/?token="+dashboardToken, "", anonymous...)
	resp.Body.Close()
	cookie := resp.Cookies()[0]
	if !cookie.HttpOnly || strings.Contains(cookie.Value+resp.Header.Get("Location"), dashboardToken) {
		t.Errorf("signing in returned the headers %v", resp.Header)
	}
	browser := []string{"Authorization", "", "Cookie", cookie.Name + "=" + cookie.Value}
	for _, test := range []struct {
		status  int
		request string
		headers []string
	}{
		{200, "GET /healthz", anonymous},
		{401, "GET /", anonymous},
		{401, "GET /?token=open", anonymous},
		{401, "GET /metrics", anonymous},
		{401, "GET /api/runs", []string{"Authorization", "Bearer "}},
		{401, "GET /api/runs", []string{"Authorization", "Bearer x" + dashboardToken}},
		{401, "GET /api/runs?token=" + dashboardToken, anonymous},
		{401, "GET /", []string{"Authorization", "", "Cookie", cookie.Name + "=x"}},
		{401, "POST /api/pause", browser},
		{200, "GET /", browser},
		{200, "GET /", []string{"Host", "PAWL.test:80"}},
		{403, "GET /", []string{"Host", "other.test"}},
		{403, "POST /pause", append([]string{"Origin", "http://127.0.0.1:1"}, browser...)},
		{403, "POST /pause", append([]string{"Origin", "null"}, browser...)},
		{403, "POST /pause", append([]string{"Sec-Fetch-Site", "same-site"}, browser...)},
		{303, "POST /unpause", append([]string{"Origin", s.baseURL}, browser...)},
		{404, "GET /pause", nil},
	} {
		s.expect(test.status, test.request, "", test.headers...)
	}
	s.await("/api/overview", "paused", "")
}

func TestTheAPIControlsRunsAndLoops(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(
		modeltest.Shell("true"),
		modeltest.Use("ask_human", "question", "Which?"),
		modeltest.Say("Red \x1b[31mone.")), "")
	u.commitLoops(t, map[string]string{"a": "", "broken": "shedule: hourly"})
	s := u.serve(t)
	run := s.startRun("a")
	s.await("/api/overview", "needs.#.kind", `["waiting","broken"]`)

	for _, bad := range []struct{ request, body, want string }{
		{"POST /api" + run + "/answer", `{"txt": "a"}`, "any of text"},
		{"POST /api" + run + "/approve", `{"text": "If it is safe."}`, "accepts no `text`"},
		{"POST /api" + run + "/rewind", `{}`, "`step`"},
		{"POST /api" + s.loopPage("broken") + "/run", "", "shedule"},
		{"GET /api/runs?limit=1001", "", "0 to 1000"},
		{"GET /api/runs?outcome=good", "", "done failed"},
		{"GET /api/runs?before=today", "", "`started`"},
	} {
		if got := s.expect(http.StatusBadRequest, bad.request, bad.body); !strings.Contains(got, bad.want) {
			t.Errorf("%s: got %s, want %q", bad.request, got, bad.want)
		}
	}
	s.expect(http.StatusNotFound, "GET /api/runs/0", "")

	s.post("/api"+run+"/answer", `{"text": "The red."}`)
	s.await("/api"+run, "outcome", "done")
	rewound := "/runs/" + gjson.Get(s.post("/api"+run+"/rewind", `{"step": 1}`), "run").Str
	s.await("/api"+rewound, "outcome", "done")
	s.post("/api"+s.loopPage("a")+"/pause", "")
	s.await("/api"+s.startRun("a"), "reason", "paused")

	readiness := "/readiness/" + s.repoName()
	s.get(readiness)
	s.post("/api"+readiness+"/audit", "")
	s.await("/api"+readiness, "audit.ceiling", "L1")

	paths := []string{"/", "/runs", run, rewound, run + "/diff", s.loopPage("a"), s.loopPage("broken"), readiness}
	for _, path := range paths {
		if strings.Contains(s.get(path), "\x1b") {
			t.Errorf("%s has an escape sequence", path)
		}
	}
	metrics := s.get("/metrics")
	if !strings.Contains(metrics, `outcome="done"`) || !strings.Contains(metrics, "pawl_needs 2") {
		t.Error(metrics)
	}
}

func TestTheAPIDismissesARunAndOverrulesItsJudge(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(modeltest.Say("It is fine."), modeltest.Say("Yes."), modeltest.Say("Yes.")), "")
	u.commitLoops(t, map[string]string{"a": `evals: ["Is it fine?"]`})
	s := u.serve(t)
	run := s.startRun("a")
	s.await("/api/overview", "needs.#.reason", `["eval"]`)
	s.await("/api/overview", "needs.0.next.0.command", "pawl approve "+strings.TrimPrefix(run, "/runs/"))
	if page := s.get(run); !strings.Contains(page, "Overrule the judge") || strings.Contains(page, ">Reject<") {
		t.Errorf("the page offers the wrong commands: %s", page)
	}

	s.post("/api"+run+"/dismiss", "")
	s.await("/api/overview", "needs.#", "0")
	s.expect(http.StatusNotFound, "POST /api/runs/0/dismiss", "")
	s.post("/api"+run+"/approve", "")
	s.await("/api"+run, "outcome", "done")
	s.await("/api"+run, "evals.0.overruled", "true")
}

func TestServeResumesTheRunsThatItsShutdownInterrupted(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			u := newUser(t, modeltest.Sequence(modeltest.Shell("true"), modeltest.Reply{Hang: true}), "")
			u.commitLoops(t, map[string]string{"a": leapDaySchedule})
			s := u.serve(t)
			s.await("/api/runs", "0.steps", "1")
			if err := s.stop(signal); signal == syscall.SIGTERM && err != nil {
				t.Error(err)
			}

			u.server.Play(modeltest.Sequence(modeltest.Say("Done.")))
			runs := u.serve(t).await("/api/runs", "0.outcome", "done")
			requests := u.server.Requests()
			if runs.Get("#").Int() != 1 || len(requests) != 1 || len(requests[0].Messages()) != 3 {
				t.Errorf("%d requests for %s", len(requests), runs)
			}
		})
	}
}

func TestAStoppedRunStaysStoppedWhenServeDies(t *testing.T) {
	t.Parallel()
	// A stop waits for the model's current call, and this call never finishes.
	u := newUser(t, modeltest.Sequence(modeltest.Reply{Hang: true}), "")
	u.commitLoops(t, map[string]string{"a": leapDaySchedule})
	s := u.serve(t)
	u.awaitRequests(t, 1)
	u.pawl(t, "stop", s.await("/api/runs", "#", "1").Get("0.id").Str)
	_ = s.stop(syscall.SIGKILL) // The error only says that the process was killed.

	u.server.Play(modeltest.Sequence(modeltest.Say("Done.")))
	if runs := u.pawl(t, "serve", "--once"); runs.Get("#").Int() != 0 {
		t.Error(runs)
	}
}

func TestSchedulersThatStartTogetherRunEachLoopOnce(t *testing.T) {
	t.Parallel()
	loops := sampleSize(5, 10)
	u := newUser(t, modeltest.Sequence(modeltest.Say("Done.")), "")
	u.commitLoops(t, scheduledLoops(loops))
	var schedulers sync.WaitGroup
	for range 3 {
		schedulers.Go(func() { u.pawl(t, "serve", "--once", "--parallel", "10") })
	}
	schedulers.Wait()
	if runs := u.pawl(t, "runs"); runs.Get("#").Int() != int64(loops) || len(u.server.Requests()) != loops {
		t.Error(runs.Get("#.[loop,outcome]"))
	}
}

func TestManyRunsAtOnceLoseNoEvent(t *testing.T) {
	const steps = 3
	runs := sampleSize(10, 50)
	if runs <= 10 {
		t.Parallel() // The full size needs the machine to itself.
	}
	// The model answers no run until all runs have started.
	allStarted, release := context.WithCancel(t.Context())
	defer release()
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		<-allStarted.Done()
		if len(r.Messages()) < 2*steps-1 {
			return modeltest.Shell(fmt.Sprint("echo ", r.N))
		}
		return modeltest.Say("Done.")
	}, "")
	u.commitLoops(t, scheduledLoops(runs))
	s := u.serve(t, "--parallel", fmt.Sprint(runs))

	var streams sync.WaitGroup
	for _, id := range s.await("/api/runs", "#", fmt.Sprint(runs)).Get("#.id").Array() {
		resp := s.send("GET", "/runs/"+id.Str+"/live", "")
		streams.Go(func() {
			defer resp.Body.Close()
			entries := readLiveEntries(resp.Body)
			record := gjson.Parse(s.get("/api/runs/" + id.Str))
			streamed := strings.Count(entries, `class="step"`)
			recorded := record.Get(`events.#(kind=="replied")#|#`).Int()
			if record.Get("outcome").Str != "done" || streamed != steps || recorded != steps {
				t.Errorf("%s\n%s", record, entries)
			}
		})
	}
	release()
	streams.Wait()
	if calls := len(u.server.Requests()); calls != runs*steps {
		t.Errorf("the model got %d calls, want %d", calls, runs*steps)
	}
}

// readLiveEntries reads a run's event stream until the run ends, and returns the HTML of all its entries.
func readLiveEntries(stream io.Reader) string {
	var entries strings.Builder
	lines := bufio.NewScanner(stream)
	for !strings.Contains(entries.String(), ">end<") && lines.Scan() {
		entries.WriteString(gjson.Get(strings.TrimPrefix(lines.Text(), "data: "), "entries").Str)
	}
	return entries.String()
}
