package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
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

	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

const token = "open-sesame"

// served is a running `pawl serve`.
type served struct {
	*exec.Cmd
	tb         testing.TB
	link, root string
}

// commitLoops declares loops that report. Each is given by its name and its further settings.
func (u user) commitLoops(tb testing.TB, loops map[string]string) {
	tb.Helper()
	files := map[string]string{}
	for name, settings := range loops {
		files[".pawl/loops/"+name+".md"] = "---\nlevel: L1\nbudget: {run: $1}\n" + settings + "\n---\nLook at " + name + ".\n"
	}
	testenv.Must(tb, disk.WriteFiles(u.repo, files))
	testenv.Sh(tb, u.repo, "git add -A && git commit -qm loops")
}

func (u user) serve(tb testing.TB, args ...string) served {
	tb.Helper()
	u.env = append(u.env, "PAWL_TOKEN="+token)
	s := served{tb: tb, Cmd: u.command(context.WithoutCancel(tb.Context()), append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)}
	out, err := s.StdoutPipe()
	s.Stderr = tb.Output()
	testenv.Must(tb, cmp.Or(err, s.Start()))
	tb.Cleanup(func() { _ = s.stop(syscall.SIGTERM) }) // A test may have stopped it.
	var printed struct{ URL string }
	testenv.Must(tb, json.NewDecoder(out).Decode(&printed))
	s.link, s.root = printed.URL, strings.Split(printed.URL, "/?")[0]
	return s
}

func (s served) stop(signal syscall.Signal) error { return cmp.Or(s.Process.Signal(signal), s.Wait()) }

// send makes a request with the token, unless pairs of headers say otherwise. The caller closes the body.
func (s served) send(method, path, body string, headers ...string) *http.Response {
	s.tb.Helper()
	req, err := http.NewRequestWithContext(s.tb.Context(), method, s.root+path, strings.NewReader(body))
	testenv.Must(s.tb, err)
	req.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultTransport.RoundTrip(req)
	testenv.Must(s.tb, err)
	return resp
}

// ask wants a status of a request such as "GET /", and returns the body.
func (s served) ask(status int, request, body string, headers ...string) string {
	s.tb.Helper()
	method, path, _ := strings.Cut(request, " ")
	resp := s.send(method, path, body, headers...)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status || !strings.HasPrefix(resp.Header.Get("Content-Security-Policy"), "default-src 'none'") {
		s.tb.Errorf("%s with %q: %s, want %d: %v\n%.400s", request, headers, resp.Status, status, err, data)
	}
	return string(data)
}

// await polls the API until a field has a value.
func (s served) await(path, field, want string) gjson.Result {
	s.tb.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if got := gjson.Parse(s.ask(http.StatusOK, "GET "+path, "")); got.Get(field).String() == want {
			return got
		} else if time.Now().After(deadline) {
			s.tb.Fatalf("%s has no %s of %s in %.2000s", path, field, want, got.Raw)
		}
	}
}

// loop is the path of a loop's page.
func (s served) loop(name string) string {
	s.tb.Helper()
	return "/loops/" + gjson.Get(s.ask(http.StatusOK, "GET /api/overview", ""), "repos.0.name").Str + "/" + name
}

// start runs a loop now, and returns the path of the run's page.
func (s served) start(loop string) string {
	s.tb.Helper()
	return "/runs/" + gjson.Get(s.ask(http.StatusOK, "POST /api"+s.loop(loop)+"/run", ""), "run").Str
}

func TestTheDashboardAnswersOnlyItsOwner(t *testing.T) {
	t.Parallel()
	s := newUser(t, nil, "").serve(t, "--host", "pawl.test")
	resp := s.send("GET", "/?token="+token, "", "Authorization", "")
	resp.Body.Close()
	cookie := resp.Cookies()[0]
	if !cookie.HttpOnly || strings.Contains(cookie.Value+resp.Header.Get("Location"), token) {
		t.Errorf("signed in with %v", resp.Header)
	}
	browser := []string{"Authorization", "", "Cookie", cookie.Name + "=" + cookie.Value}
	for _, c := range []struct {
		status  int
		request string
		headers []string
	}{
		{200, "GET /healthz", []string{"Authorization", ""}},
		{401, "GET /", []string{"Authorization", ""}},
		{401, "GET /?token=open", []string{"Authorization", ""}},
		{401, "GET /metrics", []string{"Authorization", ""}},
		{401, "GET /api/runs", []string{"Authorization", "Bearer "}},
		{401, "GET /api/runs", []string{"Authorization", "Bearer x" + token}},
		{401, "GET /api/runs?token=" + token, []string{"Authorization", ""}},
		{401, "GET /", []string{"Authorization", "", "Cookie", cookie.Name + "=x"}},
		{401, "POST /api/pause", browser},
		{200, "GET /", browser},
		{200, "GET /", []string{"Host", "PAWL.test:80"}},
		{403, "GET /", []string{"Host", "other.test"}},
		{403, "POST /pause", append([]string{"Origin", "http://127.0.0.1:1"}, browser...)},
		{403, "POST /pause", append([]string{"Origin", "null"}, browser...)},
		{403, "POST /pause", append([]string{"Sec-Fetch-Site", "same-site"}, browser...)},
		{303, "POST /unpause", append([]string{"Origin", s.root}, browser...)},
		{404, "GET /pause", nil},
	} {
		s.ask(c.status, c.request, "", c.headers...)
	}
	s.await("/api/overview", "paused", "")
}

func TestTheAPIStepsIn(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(modeltest.Shell("true"), modeltest.Use("ask_human", "question", "Which?"), modeltest.Say("Red \x1b[31mone.")), "")
	u.commitLoops(t, map[string]string{"a": "", "broken": "shedule: hourly"})
	s := u.serve(t)
	run := s.start("a")
	s.await("/api/overview", "needs.#.kind", `["waiting","broken"]`)
	for _, c := range [][3]string{
		{"POST /api" + run + "/answer", `{"txt": "a"}`, "any of text"},
		{"POST /api" + run + "/approve", `{"text": "If it is safe."}`, "takes no `text`"},
		{"POST /api" + run + "/rewind", `{}`, "`step`"},
		{"POST /api" + s.loop("broken") + "/run", "", "shedule"},
		{"GET /api/runs?limit=1001", "", "0 to 1000"},
		{"GET /api/runs?outcome=good", "", "done failed"},
		{"GET /api/runs?before=today", "", "`started`"},
	} {
		if got := s.ask(http.StatusBadRequest, c[0], c[1]); !strings.Contains(got, c[2]) {
			t.Errorf("%s: %s", c[0], got)
		}
	}
	s.ask(http.StatusNotFound, "GET /api/runs/0", "")
	s.ask(http.StatusOK, "POST /api"+run+"/answer", `{"text": "The red."}`)
	s.await("/api"+run, "outcome", "done")
	again := "/runs/" + gjson.Get(s.ask(http.StatusOK, "POST /api"+run+"/rewind", `{"step": 1}`), "run").Str
	s.await("/api"+again, "outcome", "done")
	s.ask(http.StatusOK, "POST /api"+s.loop("a")+"/pause", "")
	s.await("/api"+s.start("a"), "reason", "paused")

	readiness := "/readiness/" + strings.Split(s.loop("a"), "/")[2]
	s.ask(http.StatusOK, "GET "+readiness, "")
	s.ask(http.StatusOK, "POST /api"+readiness+"/audit", "")
	s.await("/api"+readiness, "audit.ceiling", "L1")
	for _, page := range []string{"/", "/runs", run, again, run + "/diff", s.loop("a"), s.loop("broken"), readiness} {
		if strings.Contains(s.ask(http.StatusOK, "GET "+page, ""), "\x1b") {
			t.Errorf("%s has an escape sequence", page)
		}
	}
	if metrics := s.ask(http.StatusOK, "GET /metrics", ""); !strings.Contains(metrics, `outcome="done"`) || !strings.Contains(metrics, "pawl_needs 2") {
		t.Error(metrics)
	}
}

func TestServeResumesWhatItWasStoppedIn(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		u := newUser(t, modeltest.Sequence(modeltest.Shell("true"), modeltest.Reply{Hang: true}), "")
		u.commitLoops(t, map[string]string{"a": "schedule: '0 0 29 2 *'"})
		s := u.serve(t)
		s.await("/api/runs", "0.steps", "1")
		if err := s.stop(signal); signal == syscall.SIGTERM && err != nil {
			t.Error(err)
		}
		u.server.Play(modeltest.Sequence(modeltest.Say("Done.")))
		runs := u.serve(t).await("/api/runs", "0.outcome", "done")
		if requests := u.server.Requests(); runs.Get("#").Int() != 1 || len(requests) != 1 || len(requests[0].Messages()) != 3 {
			t.Errorf("%s: %d requests for %s", signal, len(requests), runs)
		}
	}
}

func TestARunThatWasStoppedStaysSoWhenServeDies(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(modeltest.Reply{Hang: true}), "")
	u.commitLoops(t, map[string]string{"a": "schedule: '0 0 29 2 *'"})
	s := u.serve(t)
	// A stop lets a model's call finish, and this one never does.
	for len(u.server.Requests()) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	u.pawl(t, "stop", s.await("/api/runs", "#", "1").Get("0.id").Str)
	_ = s.stop(syscall.SIGKILL) // It says that it was killed.
	u.server.Play(modeltest.Sequence(modeltest.Say("Done.")))
	if runs := u.pawl(t, "serve", "--once"); runs.Get("#").Int() != 0 {
		t.Error(runs)
	}
}

func TestSchedulersThatStartTogetherRunEachLoopOnce(t *testing.T) {
	t.Parallel()
	u, loops := newUser(t, modeltest.Sequence(modeltest.Say("Done.")), ""), map[string]string{}
	for i := range 10 {
		loops[fmt.Sprint("l", i)] = "schedule: '0 0 29 2 *'"
	}
	u.commitLoops(t, loops)
	var schedulers sync.WaitGroup
	for range 3 {
		schedulers.Go(func() { u.pawl(t, "serve", "--once", "--parallel", "10") })
	}
	schedulers.Wait()
	if runs := u.pawl(t, "runs"); runs.Get("#").Int() != 10 || len(u.server.Requests()) != 10 {
		t.Error(runs.Get("#.[loop,outcome]"))
	}
}

func TestFiftyRunsAtOnceLoseNoEvent(t *testing.T) {
	const runs, steps = 50, 3
	// No run goes on until all have begun.
	begun, release := context.WithCancel(t.Context())
	defer release()
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		if <-begun.Done(); len(r.Messages()) < 2*steps-1 {
			return modeltest.Shell(fmt.Sprint("echo ", r.N))
		}
		return modeltest.Say("Done.")
	}, "")
	loops := map[string]string{}
	for i := range runs {
		loops[fmt.Sprint("l", i)] = "schedule: '0 0 29 2 *'"
	}
	u.commitLoops(t, loops)
	s := u.serve(t, "--parallel", fmt.Sprint(runs))
	var streams sync.WaitGroup
	for _, id := range s.await("/api/runs", "#", fmt.Sprint(runs)).Get("#.id").Array() {
		resp := s.send("GET", "/runs/"+id.Str+"/live", "")
		streams.Go(func() {
			defer resp.Body.Close()
			var entries string
			for lines := bufio.NewScanner(resp.Body); !strings.Contains(entries, ">end<") && lines.Scan(); {
				entries += gjson.Get(strings.TrimPrefix(lines.Text(), "data: "), "entries").Str
			}
			record := gjson.Parse(s.ask(http.StatusOK, "GET /api/runs/"+id.Str, ""))
			if record.Get("outcome").Str != "done" || strings.Count(entries, `class="step"`) != steps || record.Get(`events.#(kind=="replied")#|#`).Int() != steps {
				t.Errorf("%s\n%s", record, entries)
			}
		})
	}
	release()
	streams.Wait()
	if calls := len(u.server.Requests()); calls != runs*steps {
		t.Errorf("%d calls", calls)
	}
}
