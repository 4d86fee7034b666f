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

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testenv"
)

// front serves a model at an address that can stop accepting connections and later accept them again.
type front struct {
	t       *testing.T
	model   http.Handler
	address string
	server  *http.Server
}

func (f *front) up() {
	listener, err := net.Listen("tcp", f.address)
	testenv.Must(f.t, err)
	server := &http.Server{Handler: f.model}
	server.SetKeepAlivesEnabled(false)
	f.address, f.server = listener.Addr().String(), server
	go func() { _ = server.Serve(listener) }() // It ends when the server is closed.
}

func (f *front) down() {
	if f.server != nil {
		testenv.Must(f.t, f.server.Close())
	}
	f.server = nil
}

func TestAThreeMinuteOutageCostsNothing(t *testing.T) {
	const outage = 3 * time.Minute
	for api, path := range map[string]string{"anthropic": "", "openai-chat": "/v1", "openai-responses": "/v1", "gemini": ""} {
		t.Run(api, func(t *testing.T) {
			if _, err := sandbox.Choose(t.Context(), sandbox.Auto, os.Getenv("PATH")); err != nil {
				testenv.Missing(t, err)
			}
			model := modeltest.Start(modeltest.Sequence(modeltest.Shell("touch fixed"), modeltest.Say("Done.")))
			defer model.Close()
			target, err := url.Parse(model.URL)
			testenv.Must(t, err)
			f := &front{t: t, model: httputil.NewSingleHostReverseProxy(target), address: "127.0.0.1:0"}
			f.up()
			defer f.down()

			home := testenv.Dir(t, map[string]string{"config.yaml": fmt.Sprintf(
				"model: mock/m\nproviders: {mock: {api: %s, base_url: 'http://%s%s'}}\nmodels: {mock/m: {price: {input: 3, output: 15}}}\n", api, f.address, path)})
			a, err := New(testenv.Repo(t, map[string]string{".pawl/config.yaml": "gates: [test -e fixed]\n"}), append(testenv.Env(), "HOME="+testenv.Dir(t, nil), "PAWL_HOME="+home))
			testenv.Must(t, err)
			defer a.Close()
			runner, err := a.open(t.Context())
			testenv.Must(t, err)
			clock := &modeltest.Clock{Woke: func(slept time.Duration) {
				if slept >= outage && f.server == nil {
					f.up()
				}
			}}
			runner.Clock = clock

			var replies, retries run.Money
			// The agent's own time is shorter than the outage, which must not count against it.
			request := Request{Kind: run.KindGoal, Text: "Fix it", Overrides: Overrides{Limits: run.Limits{Time: time.Minute}}}
			result, err := a.Run(t.Context(), request, func(r run.Run, event run.Event) {
				switch fact := event.Data.(type) {
				case run.Replied:
					if replies += fact.Bill.Cost; r.Steps == 1 {
						f.down()
					}
				case run.CallFailed:
					retries += fact.Bill.Cost
				}
			})
			testenv.Must(t, err)
			if result.Outcome != run.Done || result.Branch == "" || clock.Slept() < outage {
				t.Errorf("the run is %s after pauses of %s: %s", result.Ending, clock.Slept(), result.Detail)
			}
			if retries != 0 || result.Cost != replies || result.Estimated {
				t.Errorf("the run cost %s, its replies %s and its retries %s", result.Spend(), replies, retries)
			}
		})
	}
}
