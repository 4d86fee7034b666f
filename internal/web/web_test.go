package web

import (
	"log/slog"
	"strings"
	"testing"

	"pawl/internal/home"
	"pawl/internal/service"
	"pawl/internal/testenv"
)

// newService serves a repository with one scheduled loop, which has no work and so calls no model.
func newService(t *testing.T) *service.Service {
	t.Helper()
	const loop = "---\npattern: todos\nlevel: L1\nschedule: 0 3 * * *\nbudget: {run: 1}\n---\nSort them.\n"
	dir := testenv.Repo(t, map[string]string{".pawl/loops/a.md": loop})
	// No run of these tests gets as far as calling the model.
	pawlHome := testenv.Dir(t, map[string]string{"config.yaml": `
model: mock/m
providers: {mock: {api: anthropic, base_url: "http://127.0.0.1:1"}}
models: {mock/m: {price: {input: 1, output: 1}}}`})
	session, err := home.NewSession(dir, append(testenv.Env(), "HOME="+pawlHome, "PAWL_HOME="+pawlHome), nil)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, session.Close()) })
	options := service.Options{Dirs: []string{"."}, Parallel: 1, Log: slog.New(slog.DiscardHandler)}
	svc, err := service.New(t.Context(), session, options)
	testenv.Must(t, err)
	t.Cleanup(svc.Close)
	return svc
}

func TestRoutes(t *testing.T) {
	svc := newService(t)
	runs := svc.Once()
	if len(runs) != 1 {
		t.Fatalf("got the runs %+v, want one", runs)
	}
	repo := svc.Repos.All()[0].Name
	placeholders := strings.NewReplacer("RUN", string(runs[0].ID), "REPO", repo)
	handler := routes(svc, testRenderer(t))
	for _, c := range []struct {
		request, body string
		status        int
		want          string
	}{
		{"GET /healthz", "", 200, "ok"},
		{"GET /metrics", "", 200, "pawl_needs 0"},
		{"GET /static/pawl.js", "", 200, "EventSource"},
		{"GET /", "", 200, "Nothing needs you"},
		{"GET /runs", "", 200, "/runs/RUN"},
		{"GET /runs/RUN", "", 200, "no-work"},
		{"GET /runs/RUN/diff", "", 200, "has not changed any files"},
		{"GET /loops/REPO/a", "", 200, "Sort them."},
		{"GET /readiness", "", 303, "/readiness/REPO"},
		{"GET /readiness/REPO", "", 200, "has not been measured"},
		{"GET /api/overview", "", 200, `"needs":[]`},
		{"GET /api/runs?repo=REPO&outcome=skipped", "", 200, `"id":"RUN"`},
		{"GET /api/runs/RUN", "", 200, `"events":[{`},
		{"GET /api/runs/RUN/diff", "", 200, `{"diff":""}`},
		{"GET /api/loops", "", 200, `"name":"a"`},
		{"GET /api/loops?offset=1", "", 200, "[]"},
		{"GET /api/readiness/REPO", "", 200, `"audit":null`},

		{"POST /api/loops/REPO/a/pause", "", 200, "{}"},
		{"GET /api/loops/REPO/a", "", 200, `"paused":`},
		{"POST /loops/REPO/a/unpause", "", 303, ""},
		{"GET /loops/REPO/a", "", 200, ">Pause<"},

		{"GET /pause", "", 404, "no such page"},
		{"GET /runs/0/live", "", 404, "Not Found"},
		{"GET /api/runs/0", "", 404, `{"error":`},
		{"GET /?offset=-1", "", 400, "`offset` must be"},
		{"GET /api/runs?limit=1001", "", 400, "from 0 to 1000"},
		{"GET /api/runs?outcome=good", "", 400, "`outcome` must be"},
		{"GET /api/runs?before=today", "", 400, "`before` must be"},
		{"POST /api/runs/RUN/stop", "", 400, "nothing to stop"},
		{"POST /api/runs/RUN/answer", `{"txt": "a"}`, 400, "any of text"},
		{"POST /api/runs/RUN/approve", `{"text": "a"}`, 400, "accepts no `text`"},
		{"POST /api/runs/RUN/rewind", `{}`, 400, "`step`"},
		{"POST /api/runs/RUN/resume", `{"budget_usd": -1}`, 400, "not an amount of money"},
		{"POST /runs/0/answer", "text=my+answer", 404, "my answer"},
	} {
		form := headers{"Content-Type": "application/x-www-form-urlencoded"} // The API ignores this header.
		response := send(handler, placeholders.Replace(c.request), c.body, form)
		want := placeholders.Replace(c.want)
		if response.Code != c.status || !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s: got %d, want %d with %q:\n%s", c.request, response.Code, c.status, want, response.Body)
		}
	}
}
