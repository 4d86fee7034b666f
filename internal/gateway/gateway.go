// Package gateway is an outside agent's only way to a model: a reverse proxy that takes
// a token of its own, redacts the run's secrets, has the meter reserve each call, and adds the real key.
package gateway

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
)

const maxRequest = 32 << 20

// Route is a model that can be called. The transport of its endpoint is its meter.
type Route struct {
	model.Endpoint
	// Connect returns a client of its dialect, which reads the replies for the record.
	Connect func(model.Endpoint) model.Client
}

// Call is a model call that the gateway has forwarded.
type Call struct {
	Model string
	// News is what the request added to the conversation.
	News string
	// Fault is set where there is no reply.
	Reply run.Reply
	Fault error
	meter.Receipt
}

// Run is the run, as the gateway sees it. Its methods, but for Redact, are called for one request at a time.
// An error from Begin or End is answered as a limit, and no further call is forwarded.
type Run interface {
	// Route finds a model, or says why the agent may not call it.
	Route(dialect *meter.Dialect, model string) (Route, error)
	// Pause waits for as long as the last failure calls for. It returns an error only if the context ends first.
	Pause(context.Context) error
	// Begin checks the limits, and returns the output so far in tokens. End follows unless it fails, with a call that has no model if none was sent.
	Begin() (replayed int64, err error)
	End(Call) error
	// Refused is told of a request that was not forwarded, for what it asked.
	Refused(why error)
	// Dropped is told of the beta features that a request asked for, and was forwarded without.
	Dropped(betas []string)
	// Alive is told whenever a reply goes on.
	Alive()
	Redact(string) string
}

// Gateway serves one agent. It forwards one call at a time, so that the record has them in order.
type Gateway struct {
	Token string
	Run   Run
	// Model is the provider's name for the run's model. Effort is for that model, and is empty unless the user chose one.
	Model  string
	Effort run.Effort

	mu sync.Mutex
	// limit is the error that has closed the gateway.
	limit    error
	redactor *redactor
}

// Serve serves until the listener is closed. A call that the agent abandons is read
// to its end, as it would cost its worst case otherwise, unless ctx ends.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.serve(ctx, w, r) })}
	_ = server.Serve(listener) // It ends with the listener.
	_ = server.Close()
}

// Close waits for the call in flight, and lets no other through.
func (g *Gateway) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.limit = errors.New("the round is over")
}

func (g *Gateway) serve(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	api := apiOf(r)
	if api == nil {
		http.Error(w, "Pawl's gateway forwards only calls to a model", http.StatusNotFound)
		return
	} else if !g.admits(r) {
		g.refuse(w, api, http.StatusUnauthorized, errors.New("this is not the token of the run"))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil || !json.Valid(body) {
		g.refuse(w, api, http.StatusBadRequest, fmt.Errorf("a request is JSON of at most %d MiB, not compressed", maxRequest>>20))
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limit != nil {
		g.refuse(w, api, http.StatusPaymentRequired, g.limit)
		return
	}
	name, _ := api.dialect.Model(r.URL.Path, body)
	route, err := g.Run.Route(api.dialect, name)
	if err != nil {
		g.Run.Refused(err)
		g.refuse(w, api, http.StatusBadRequest, err)
		return
	}
	if _, dropped := betas(r.Header); dropped != nil {
		g.Run.Dropped(dropped)
	}
	if g.redactor == nil {
		g.redactor = newRedactor(g.Run.Redact)
	}
	if body = g.redactor.request(api.dialect, body); route.Model == g.Model {
		body = api.withEffort(body, route.Endpoint, g.Effort)
	}
	// An agent gives up after a few quick retries of its own, so the gateway retries for it.
	for x := (exchange{w, r, api, route, body}); g.Run.Pause(r.Context()) == nil; {
		if g.attempt(ctx, x) {
			return
		}
	}
	g.refuse(w, api, http.StatusBadGateway, errors.New("the provider could not be reached"))
}

// refuse answers in the provider's own shape. A limit is 402, as clients would try a 429 again.
func (g *Gateway) refuse(w http.ResponseWriter, api *api, status int, why error) {
	message, _ := json.Marshal("Pawl: " + g.Run.Redact(why.Error())) // It is a string.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, api.failure, status, api.statuses[status], message)
}

func (g *Gateway) admits(r *http.Request) bool {
	for _, given := range []string{r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.URL.Query().Get("key")} {
		if subtle.ConstantTimeCompare([]byte(given), []byte(g.Token)) == 1 {
			return true
		}
	}
	return false
}

// exchange is an agent's request, as it is forwarded.
type exchange struct {
	w     http.ResponseWriter
	r     *http.Request
	api   *api
	route Route
	body  []byte
}

// attempt takes a call through the meter once, and has it recorded. It reports whether it has answered the
// agent. If it has not, the call met a transient failure that the agent has seen nothing of, and can be retried.
func (g *Gateway) attempt(ctx context.Context, x exchange) (answered bool) {
	var replayed int64
	if replayed, g.limit = g.Run.Begin(); g.limit != nil {
		g.refuse(x.w, x.api, http.StatusPaymentRequired, g.limit)
		return true
	}
	ctx, receipt := meter.WithReceipt(ctx, meter.History{Output: replayed})
	call := Call{Model: x.route.Model, News: news(x.api.dialect.Messages(x.body))}
	resp, err := x.route.Transport.RoundTrip(x.api.forward(ctx, x.r, x.route.Endpoint, x.body))
	if unbounded, ok := errors.AsType[meter.UnboundedError](err); ok {
		g.Run.Refused(unbounded)
		g.limit = g.Run.End(Call{})
		g.refuse(x.w, x.api, http.StatusBadRequest, unbounded)
		return true
	}
	out := &relay{w: x.w, resp: resp}
	switch {
	case err == nil:
		out.read(g.Run.Alive)
		_ = resp.Body.Close() // The receipt has any error.
		call.Reply, call.Fault = x.api.read(ctx, x.route, resp, out.answer)
	case receipt.Err != nil && receipt.Bill == (run.Bill{}):
		call.Model = "" // The meter let nothing out.
	default:
		call.Fault = model.Broken(err)
	}
	call.Receipt = *receipt
	g.limit = g.Run.End(call)
	switch unanswered := err != nil || model.IsPassing(call.Fault); {
	case out.begun():
	case unanswered && g.limit == nil:
		return false
	case unanswered:
		g.refuse(x.w, x.api, http.StatusPaymentRequired, g.limit)
	case call.Fault != nil || resp.StatusCode != http.StatusOK:
		out.sendFailure(g.Run.Redact)
	default:
		out.send()
	}
	return true
}
