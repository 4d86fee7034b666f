// Package gateway is an external agent's only way to reach a model. It is a reverse proxy that checks the agent's
// token, redacts the run's secrets, adds the real key, and sends each call through the meter.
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

// maxRequestBytes is the size of the largest request that is forwarded.
const maxRequestBytes = 32 << 20

// Route is a model that the agent may call. The endpoint's transport is the model's meter.
type Route struct {
	model.Endpoint
	// Connect returns a client of the model's dialect. The gateway uses the client to parse replies.
	Connect func(model.Endpoint) model.Client
}

// Call is the result of one try of a model call.
type Call struct {
	// Model is empty if the request was not sent.
	Model string
	// NewText is the text that the request added to the conversation, such as tool results.
	NewText string
	Reply   run.Reply
	// Err is set if there is no reply.
	Err     error
	Receipt meter.Receipt
}

// Run is what the gateway needs from the run. Except for Redact, its methods are called for one request at a time.
// An error from BeginCall or EndCall is reported to the agent as a limit, and no further call is forwarded.
type Run interface {
	// Route finds a model, or returns an error that says why the agent may not call it.
	Route(dialect *meter.Dialect, model string) (Route, error)
	// Backoff waits for as long as the last failure requires. It returns an error only if the context ends first.
	Backoff(context.Context) error
	// BeginCall checks the limits, and returns the size of the replies so far in tokens.
	BeginCall() (outputTokens int64, err error)
	// EndCall records a call. It follows every successful BeginCall.
	EndCall(Call) error
	// RequestRefused reports a request that was not forwarded because of its content.
	RequestRefused(reason error)
	// BetasDropped reports the beta features that were removed from a request.
	BetasDropped(betas []string)
	// KeepAlive reports that more of a reply has arrived.
	KeepAlive()
	// Redact removes the run's secrets from a text.
	Redact(string) string
}

// Gateway serves one agent. It forwards one call at a time, so that the calls are recorded in order.
type Gateway struct {
	// Token is what the agent must send in place of a key.
	Token string
	Run   Run
	// Model is the provider's name for the run's model.
	Model string
	// Effort applies to the run's model. It is empty unless the user chose an effort.
	Effort run.Effort

	mu sync.Mutex
	// closed is the reason why the gateway forwards no more calls, or nil.
	closed   error
	redactor *redactor
}

// Serve serves until the listener is closed. Unless ctx ends, a call that the agent abandons is still read to its end,
// because the call would otherwise be billed at its worst case.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { g.serve(ctx, w, r) }),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	_ = server.Serve(listener) // Serve always returns an error when the listener is closed.
	_ = server.Close()
}

// Close waits for the call in flight, and refuses all later calls.
func (g *Gateway) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = errors.New("the round is over")
}

// exchange is an agent's request, ready to be forwarded.
type exchange struct {
	w     http.ResponseWriter
	r     *http.Request
	api   *api
	route Route
	body  []byte
}

func (g *Gateway) serve(ctx context.Context, w http.ResponseWriter, r *http.Request) {
	api := apiOf(r)
	if api == nil {
		http.Error(w, "Pawl's gateway forwards only calls to a model", http.StatusNotFound)
		return
	}
	if !g.authorized(r) {
		g.refuse(w, api, http.StatusUnauthorized, errors.New("this is not the token of the run"))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil || !json.Valid(body) {
		reason := fmt.Errorf("a request must be uncompressed JSON of at most %d MiB", maxRequestBytes>>20)
		g.refuse(w, api, http.StatusBadRequest, reason)
		return
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed != nil {
		g.refuse(w, api, http.StatusPaymentRequired, g.closed)
		return
	}
	name, _ := api.dialect.Model(r.URL.Path, body)
	route, err := g.Run.Route(api.dialect, name)
	if err != nil {
		g.Run.RequestRefused(err)
		g.refuse(w, api, http.StatusBadRequest, err)
		return
	}
	if _, dropped := splitBetas(r.Header); dropped != nil {
		g.Run.BetasDropped(dropped)
	}
	if g.redactor == nil {
		g.redactor = newRedactor(g.Run.Redact)
	}
	body = g.redactor.request(api.dialect, body)
	if route.Model == g.Model {
		body = api.withEffort(body, route.Endpoint, g.Effort)
	}
	// An agent gives up after a few quick retries, so the gateway retries on its behalf.
	for g.Run.Backoff(r.Context()) == nil {
		if g.try(ctx, exchange{w: w, r: r, api: api, route: route, body: body}) {
			return
		}
	}
	g.refuse(w, api, http.StatusBadGateway, errors.New("the provider could not be reached"))
}

// authorized reports whether a request carries the token in any of the places where the APIs accept a key.
func (g *Gateway) authorized(r *http.Request) bool {
	for _, given := range []string{
		r.Header.Get("X-Api-Key"),
		r.Header.Get("X-Goog-Api-Key"),
		strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "),
		r.URL.Query().Get("key"),
	} {
		if subtle.ConstantTimeCompare([]byte(given), []byte(g.Token)) == 1 {
			return true
		}
	}
	return false
}

// refuse responds with an error in the provider's format. A limit has status 402, because clients would retry a 429.
func (g *Gateway) refuse(w http.ResponseWriter, api *api, status int, reason error) {
	message, _ := json.Marshal("Pawl: " + g.Run.Redact(reason.Error())) // A string always marshals.
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, api.errorFormat, status, api.errorTypes[status], message)
}

// try sends a call through the meter once, and has the run record it. It reports whether the agent got a response.
// If not, the call failed with a transient error before the agent saw any of it, and can be retried.
func (g *Gateway) try(ctx context.Context, x exchange) (responded bool) {
	outputTokens, err := g.Run.BeginCall()
	if err != nil {
		g.closed = err
		g.refuse(x.w, x.api, http.StatusPaymentRequired, g.closed)
		return true
	}
	ctx, receipt := meter.WithReceipt(ctx, meter.History{Output: outputTokens})
	call := Call{Model: x.route.Model, NewText: newText(x.api.dialect.Messages(x.body))}
	resp, err := x.route.Transport.RoundTrip(x.api.providerRequest(ctx, x.r, x.route.Endpoint, x.body))
	if unbounded, ok := errors.AsType[meter.UnboundedError](err); ok {
		g.Run.RequestRefused(unbounded)
		g.closed = g.Run.EndCall(Call{})
		g.refuse(x.w, x.api, http.StatusBadRequest, unbounded)
		return true
	}
	out := &relay{w: x.w, resp: resp}
	switch {
	case err == nil:
		out.read(g.Run.KeepAlive)
		_ = resp.Body.Close() // Any error is in the receipt.
		call.Reply, call.Err = x.api.parseReply(ctx, x.route, resp, out.body)
	case receipt.NotSent():
		call.Model = ""
	default:
		call.Err = model.TransportError(err)
	}
	call.Receipt = *receipt
	g.closed = g.Run.EndCall(call)

	retryable := err != nil || model.IsTransient(call.Err)
	switch {
	case out.started():
		// The agent has already received the response as it arrived.
	case retryable && g.closed == nil:
		return false
	case retryable:
		g.refuse(x.w, x.api, http.StatusPaymentRequired, g.closed)
	case call.Err != nil || resp.StatusCode != http.StatusOK:
		out.sendFailure(g.Run.Redact)
	default:
		out.send()
	}
	return true
}
