package app

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"testing"
	"time"

	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

// flakyServer serves a model at an address that can stop accepting connections and later accept them again.
type flakyServer struct {
	t       *testing.T
	handler http.Handler
	address string
	// server is nil during an outage.
	server *http.Server
}

func (f *flakyServer) start() {
	listener, err := net.Listen("tcp", f.address)
	testenv.Must(f.t, err)
	server := &http.Server{Handler: f.handler}
	server.SetKeepAlivesEnabled(false)
	f.address = listener.Addr().String()
	f.server = server
	go func() { _ = server.Serve(listener) }() // Serve returns when the server is closed.
}

func (f *flakyServer) stop() {
	if f.server != nil {
		testenv.Must(f.t, f.server.Close())
	}
	f.server = nil
}

func TestAThreeMinuteOutageCostsNothing(t *testing.T) {
	if _, err := sandbox.Choose(t.Context(), sandbox.Auto, os.Getenv("PATH")); err != nil {
		testenv.Missing(t, err)
	}
	basePaths := map[string]string{"anthropic": "", "openai-chat": "/v1", "openai-responses": "/v1", "gemini": ""}
	for api, basePath := range basePaths {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			testOutage(t, api, basePath)
		})
	}
}

func testOutage(t *testing.T, api, basePath string) {
	const outage = 3 * time.Minute
	backend := modeltest.Start(modeltest.Sequence(modeltest.Shell("touch fixed"), modeltest.Say("Done.")))
	defer backend.Close()
	target, err := url.Parse(backend.URL)
	testenv.Must(t, err)
	front := &flakyServer{t: t, handler: httputil.NewSingleHostReverseProxy(target), address: "127.0.0.1:0"}
	front.start()
	defer front.stop()

	pawlHome := testenv.Dir(t, map[string]string{"config.yaml": fmt.Sprintf(
		"model: mock/m\nproviders: {mock: {api: %s, base_url: 'http://%s%s'}}\n"+
			"models: {mock/m: {price: {input: 3, output: 15}}}\n", api, front.address, basePath)})
	repo := testenv.Repo(t, map[string]string{".pawl/config.yaml": "gates: [test -e fixed]\n"})
	session, err := home.NewSession(repo, append(testenv.Env(), "HOME="+testenv.Dir(t, nil), "PAWL_HOME="+pawlHome), nil)
	testenv.Must(t, err)
	defer session.Close()
	r, err := session.Home.Runner(t.Context())
	testenv.Must(t, err)
	clock := &modeltest.Clock{OnWake: func(slept time.Duration) {
		if slept >= outage && front.server == nil {
			front.start()
		}
	}}
	r.Clock = clock

	// The agent's time limit is shorter than the outage, which must not count against that limit.
	req := job.Request{Kind: run.KindGoal, Text: "Fix it"}
	req.Limits.Time = time.Minute
	var replies, retries run.Money
	a := &App{Session: session}
	result, err := a.Run(t.Context(), req, func(state run.Run, event run.Event) {
		switch data := event.Data.(type) {
		case run.Replied:
			replies += data.Bill.Cost
			if state.Steps == 1 {
				front.stop()
			}
		case run.CallFailed:
			retries += data.Bill.Cost
		}
	})
	testenv.Must(t, err)
	if result.Outcome != run.Done || result.Branch == "" || clock.Slept() < outage {
		t.Errorf("the run is %s after pauses of %s: %s", result.Ending, clock.Slept(), result.Detail)
	}
	if retries != 0 || result.Cost != replies || result.Estimated {
		t.Errorf("the run cost %s, its replies %s and its retries %s", result.Spend(), replies, retries)
	}
}
