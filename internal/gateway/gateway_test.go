package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/anthropic"
	"pawl/internal/model/gemini"
	"pawl/internal/model/modeltest"
	"pawl/internal/model/openai"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

// password has characters that JSON must escape, and characters that only some encoders escape.
const password = `p"a\ss<wörd>/42`

var redact = secret.Known{}.With(password, "model-name-1").Redact

// clients stand in for an agent of each dialect.
var clients = map[string]func(model.Endpoint) model.Client{
	"messages":  func(e model.Endpoint) model.Client { return anthropic.New(e) },
	"chat":      func(e model.Endpoint) model.Client { return openai.New(e) },
	"responses": func(e model.Endpoint) model.Client { return openai.NewResponses(e) },
	"gemini":    func(e model.Endpoint) model.Client { return gemini.New(e) },
}

// fakeRun has one route, and ends after a number of failed calls.
type fakeRun struct {
	route           Route
	failures, limit int
}

func (f *fakeRun) Route(*meter.Dialect, string) (Route, error) { return f.route, nil }
func (f *fakeRun) Backoff(context.Context) error               { return nil }
func (f *fakeRun) BeginCall() (int64, error)                   { return 0, nil }
func (f *fakeRun) RequestRefused(error)                        {}
func (f *fakeRun) BetasDropped([]string)                       {}
func (f *fakeRun) KeepAlive()                                  {}
func (f *fakeRun) Redact(s string) string                      { return redact(s) }

func (f *fakeRun) EndCall(call Call) error {
	if call.Err != nil {
		f.failures++
	}
	if f.failures == f.limit {
		return errors.New("the run is over")
	}
	return nil
}

// fixture is an agent that calls a provider through a gateway.
type fixture struct {
	agent    model.Client
	gateway  *Gateway
	run      *fakeRun
	provider *modeltest.Server
}

// waitingClient returns from a call only when the gateway has finished serving it. A client otherwise returns at an
// error in the stream, while the gateway is still reporting the call to the run.
type waitingClient struct {
	model.Client
	serving *sync.Mutex
}

func (c waitingClient) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	reply, err := c.Client.Send(ctx, req)
	c.serving.Lock()
	defer c.serving.Unlock()
	return reply, err
}

func eachDialect(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	for name, connect := range clients {
		t.Run(name, func(t *testing.T) {
			const id = "model-name-1"
			r := fixture{provider: modeltest.Start(modeltest.Sequence(modeltest.Say("hi")))}
			defer r.provider.Close()
			traits := model.Traits{Known: true, Efforts: []string{"low", "medium", "high"}}
			to := model.Endpoint{Model: id, BaseURL: r.provider.URL, Transport: http.DefaultTransport, Traits: traits}
			r.run = &fakeRun{route: Route{Endpoint: to, Connect: connect}, limit: 100}
			r.gateway = &Gateway{Token: "token", Run: r.run, Model: id}
			var serving sync.Mutex
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				serving.Lock()
				defer serving.Unlock()
				r.gateway.serve(req.Context(), w, req)
			}))
			defer front.Close()
			client := connect(model.Endpoint{Model: id, BaseURL: front.URL, Key: "token", Transport: http.DefaultTransport})
			r.agent = waitingClient{client, &serving}
			test(t, r)
		})
	}
}

func request(turns ...model.Turn) model.Request {
	tools := []model.Tool{{Name: "read", Schema: []byte("{}")}}
	return model.Request{System: "system", MaxOutput: 100, Turns: turns, Tools: tools}
}

func TestSecretsAreRedactedAndHistoryOnlyGrows(t *testing.T) {
	eachDialect(t, func(t *testing.T, r fixture) {
		// The model thinks of a secret by chance. The strict server rejects thinking that has been changed.
		call := modeltest.Use("read", "path", ".env")
		call.Thinking = "model-name-1"
		r.provider.Play(modeltest.Sequence(call))
		wrapped, _ := json.Marshal(map[string]string{"output": "PASSWORD=" + password})
		req := request(model.Turn{Text: "Use " + password})
		req.System = password
		long := strings.Repeat("x", minCachedBytes) + password
		for _, output := range []string{long, `a lone " and ` + string(wrapped), ""} {
			reply, err := r.agent.Send(t.Context(), req)
			testenv.Must(t, err)
			req.Turns[len(req.Turns)-1].Reply = &reply
			req.Turns = append(req.Turns, model.Turn{Results: []run.ToolResult{{CallID: reply.Calls[0].ID, Output: output}}})
		}
		requests := r.provider.Requests()
		last := requests[2]
		if strings.Contains(last.Body, "/42") || strings.Count(last.Body, secret.Mark) < 4 || last.Model() != "model-name-1" {
			t.Errorf("the provider got %s", last.Body)
		}
		for i, message := range requests[1].Messages() {
			if later := last.Messages()[i]; later.Raw != message.Raw {
				t.Errorf("message %d changed from %s to %s", i, message.Raw, later.Raw)
			}
		}
	})
}

func TestRedactionUndoesEveryEscape(t *testing.T) {
	const body = ` {"messages": [{"role": "user", "content": %s}], "n":1.0 }`
	for sent, want := range map[string]string{
		`"\u0070\"a\\ss\u003cw\u00f6rd>\/42"`:       `"[redacted secret]"`,
		`"x\n{\"a\":\"p\\\"a\\\\ss<wörd>/42\"}\ny"`: `"x\n{\"a\":\"[redacted secret]\"}\ny"`,
		`"no \u0073ecret \\ \"\\q\" <"`:             `"no \u0073ecret \\ \"\\q\" <"`,
		// Only the model's own thinking is signed.
		`[{"signature": "s", "text": "model-name-1"}]`: `[{"signature": "s", "text": "[redacted secret]"}]`,
	} {
		got := newRedactor(redact).request(meter.AnthropicMessages, fmt.Appendf(nil, body, sent))
		if string(got) != fmt.Sprintf(body, want) {
			t.Errorf("%s became %s", sent, got)
		}
	}
}

func FuzzRedaction(f *testing.F) {
	f.Add(` {"model":"model-name-1",` +
		`"messages":[{"role":"assistant","content":[{"signature":"s"},"\"\\u006dodel-name-1"]}]}`)
	f.Add(`{"input":{"type":"reasoning","encrypted_content":"e"},"contents":[{"role":"model","parts":{"thought":true}}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		if !json.Valid([]byte(body)) {
			return
		}
		for _, api := range apis {
			if got := newRedactor(strings.Clone).request(api.dialect, []byte(body)); string(got) != body {
				t.Errorf("with no secret, the body became %s", got)
			}
			if got := newRedactor(redact).request(api.dialect, []byte(body)); !json.Valid(got) {
				t.Errorf("the body became %s", got)
			}
		}
	})
}

// BenchmarkRedaction compares redacting a repeated conversation with validating its JSON, which is done anyway.
func BenchmarkRedaction(b *testing.B) {
	output, _ := json.Marshal(strings.Repeat("\tfmt.Printf(\"%d items\\n\", len(items))\n\treturn nil\n", 40))
	turn := `{"role":"assistant","content":[{"type":"text","text":"Next."}]},` +
		`{"role":"user","content":` + string(output) + `},`
	body := []byte(`{"messages":[` + strings.Repeat(turn, 40) + `{}]}`)
	seen := newRedactor(redact)
	for name, work := range map[string]func(){
		"validate": func() { json.Valid(body) },
		"redact":   func() { seen.request(meter.AnthropicMessages, body) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(int64(len(body))); b.Loop(); {
				work()
			}
		})
	}
}

func TestAFailureBeforeAnyOutputIsRetriedTransparently(t *testing.T) {
	eachDialect(t, func(t *testing.T, r fixture) {
		overload := modeltest.Reply{Error: modeltest.Overloaded, ErrorAt: modeltest.BeforeOutput}
		r.provider.Play(modeltest.Sequence(modeltest.Reply{Error: modeltest.RateLimited}, overload, modeltest.Say("hi")))
		reply, err := r.agent.Send(t.Context(), request(model.Turn{Text: "go"}))
		if reply.Text != "hi" || err != nil || r.run.failures != 2 {
			t.Errorf("got %q, %v after %d failures", reply.Text, err, r.run.failures)
		}
		for _, c := range []struct {
			reply modeltest.Reply
			want  model.ErrorKind
			calls int
		}{
			{modeltest.Reply{Text: "half", Error: modeltest.Overloaded, ErrorAt: modeltest.AfterOutput}, model.Transient, 1},
			{modeltest.Reply{Error: modeltest.TooLong, ErrorAt: modeltest.BeforeOutput}, model.BadRequest, 1},
			// Once the run has ended, the agent gets an error that it does not retry.
			{overload, model.OutOfQuota, 3},
		} {
			r.provider.Play(modeltest.Sequence(c.reply))
			r.run.failures, r.run.limit = 0, 3
			_, err := r.agent.Send(t.Context(), request(model.Turn{Text: "go"}))
			modelErr, ok := errors.AsType[*model.Error](err)
			if !ok || modelErr.Kind != c.want || len(r.provider.Requests()) != c.calls {
				t.Errorf("%+v gave %v after %d calls", c.reply, err, len(r.provider.Requests()))
			}
		}
	})
}

func TestTheRunsEffortIsSent(t *testing.T) {
	eachDialect(t, func(t *testing.T, r fixture) {
		for i, c := range []struct{ agents, chosen, want run.Effort }{
			{"", "", run.EffortHigh},
			{run.EffortLow, "", run.EffortLow},
			{run.EffortLow, run.EffortMax, run.EffortHigh},
		} {
			req := request(model.Turn{Text: "go"})
			req.Effort, req.EffortChosen, r.gateway.Effort = c.agents, true, c.chosen
			_, err := r.agent.Send(t.Context(), req)
			if got := r.provider.Requests()[i].Effort(); got != string(c.want) || err != nil {
				t.Errorf("%+v: got %q, %v", c, got, err)
			}
		}
	})
}
