// Package meter makes a cap an upper bound. Every model call goes through one
// http.RoundTripper, which reserves the call's worst case in the ledger,
// forwards it, and settles from the usage in the reply.
package meter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

const keptExchanges = 4

// Meter meters the calls of one agent to one model.
type Meter struct {
	RunWriter *ledger.RunWriter
	Caps      []run.Cap

	Dialect *Dialect
	// Model is the name in requests, Price its price and Window its context in tokens.
	Model  string
	Price  Price
	Window int64
	// MaxOutput, where set, is the most that a call may write, and the limit of one that names none.
	MaxOutput int64
	// Vendor says that the server is the API's own maker.
	Vendor bool

	// Timeout bounds a whole call, and IdleTimeout a silence within it.
	Timeout, IdleTimeout time.Duration
	// OnWait, if set, is called again and again while a call waits for other calls to settle.
	OnWait func(context.Context) error
	Next   http.RoundTripper

	// answered holds the last few requests, as an agent may have several conversations.
	mu       sync.Mutex
	answered []exchange
	// share is the part of the remaining money that the next call may reserve.
	share share
}

// Receipt is what the meter has to say about one call.
type Receipt struct {
	Bill run.Bill
	// Lowered means that the output limit was cut to fit the budget.
	Lowered bool
	// Err means that the run must not go on, whatever became of the call: the
	// meter refused it, it was billed above its reservation, or the ledger failed.
	Err error

	history History
}

// History is what the caller knows about the conversation in a request.
type History struct {
	// Output is the size in tokens of the earlier replies that the request holds. Their bytes do not bound the reasoning in them.
	Output int64
	// Counted, if set, is the provider's count in tokens of the last request and its reply, and Added bounds
	// in bytes what was appended since. They serve a process that has resumed a run, and has not seen that request.
	Counted, Added int64
}

type receiptKey struct{}

// WithReceipt returns a context for one call, and a receipt that is complete
// once the call has failed or its response body is closed.
func WithReceipt(ctx context.Context, history History) (context.Context, *Receipt) {
	receipt := &Receipt{history: history}
	return context.WithValue(ctx, receiptKey{}, receipt), receipt
}

// call is one request between its reservation and its settlement.
type call struct {
	request
	meter       *Meter
	receipt     *Receipt
	reservation ledger.Reservation
	bound       run.Tokens
	share       share
}

// RoundTrip reserves, forwards and settles.
func (m *Meter) RoundTrip(req *http.Request) (*http.Response, error) {
	receipt, ok := req.Context().Value(receiptKey{}).(*Receipt)
	if !ok {
		receipt = &Receipt{history: History{Output: m.Window}}
	}
	c := &call{meter: m, receipt: receipt}
	body, err := c.open(req)
	if err != nil {
		receipt.Err = err
		return nil, err
	}
	return c.forward(req, body)
}

// UnboundedError says why a request was not sent.
type UnboundedError struct{ Cause error }

func (e UnboundedError) Error() string {
	return "a request was not sent, since its cost has no bound: " + e.Cause.Error()
}

// OverbilledError says that a provider billed more for a call than its worst case.
type OverbilledError struct{ Cost, Reserved run.Money }

func (e OverbilledError) Error() string {
	return fmt.Sprintf("the provider billed %s for a call whose worst case was %s, so no cap can hold: "+
		"check that it honors output limits and counts tokens as usual", e.Cost, e.Reserved)
}

// open reserves the call, and returns the body that the reservation covers.
func (c *call) open(req *http.Request) (body []byte, err error) {
	m := c.meter
	if req.Body != nil {
		body, err = io.ReadAll(req.Body)
		if err := errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
	}
	if err := c.measure(req.URL.Path, body); err != nil {
		return nil, run.ErrorProvider.Errorf("%w", UnboundedError{err})
	}
	if c.reservation, c.bound.Output, err = c.reserve(req.Context()); err != nil {
		return nil, err
	}
	c.receipt.Lowered = c.bound.Output < c.limit
	if body, err = m.bind(body, c.request, c.bound.Output); err != nil {
		return nil, errors.Join(run.ErrorProvider.Errorf("%w", UnboundedError{err}), m.RunWriter.Settle(req.Context(), c.reservation, run.Bill{}))
	}
	return body, nil
}

// measure finds the most that a call's input and output can be.
func (c *call) measure(path string, body []byte) (err error) {
	m := c.meter
	if name, ok := m.Dialect.Model(path, body); !ok {
		return fmt.Errorf("it goes to %s", path)
	} else if name != m.Model {
		return fmt.Errorf("it names the model %q, and the price is for %q", name, m.Model)
	}
	if c.request, err = m.Dialect.parse(body); err != nil {
		return err
	}
	if c.limit == 0 || m.MaxOutput > 0 && c.limit > m.MaxOutput {
		c.limit = m.MaxOutput
	}
	if c.limit == 0 {
		return errors.New("it has no output limit")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	c.share = cmp.Or(m.share, usualShare)
	c.bound.Input, err = m.Dialect.inputBound(&c.request, m.answered, c.receipt.history)
	return err
}

func (c *call) forward(req *http.Request, body []byte) (*http.Response, error) {
	s := newStream(req.Context(), c)
	s.wanted = c.root.Get("stream").Bool() || req.URL.Query().Get("alt") == "sse"
	var connected atomic.Bool
	out := req.Clone(httptrace.WithClientTrace(s.ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	// Without GetBody, the transport cannot send the request a second time on this one reservation.
	out.Body, out.ContentLength, out.GetBody = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil

	resp, err := c.meter.Next.RoundTrip(out)
	if err != nil {
		s.unbilled = !connected.Load()
		return nil, errors.Join(s.explain(err), s.Close())
	}
	s.body, s.unbilled = resp.Body, resp.StatusCode >= http.StatusMultipleChoices
	resp.Body = s
	if s.unbilled {
		// Read a rejection here, so that it is settled whatever the client does with it.
		text, _ := io.ReadAll(io.LimitReader(s, maxRejection))
		resp.Body = io.NopCloser(bytes.NewReader(text))
		if err := s.Close(); err != nil {
			return nil, err
		}
	}
	return resp, nil
}

// remember keeps what a call that reached the model means for the next one.
func (c *call) remember(t *tally, bill run.Bill) {
	m := c.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case !t.stopped || t.failed:
		m.share = m.share.afterBrokenStream()
		return
	case t.cutOff && c.receipt.Lowered:
		m.share = wholeShare
	default:
		m.share = usualShare
	}
	m.answered = append(m.answered[max(0, len(m.answered)+1-keptExchanges):], exchange{request: c.request, tokens: bill.Tokens.Total()})
}

// settle replaces the reservation with what the call is known to have cost.
func (c *call) settle(ctx context.Context, t *tally, unbilled bool) error {
	m, reserved := c.meter, c.reservation.Amount
	if c.hourCache && !t.splitsWrites {
		t.hourWrite = t.CacheWrite
	}
	var bill run.Bill
	switch {
	case unbilled:
	case t.billed(), t.failedEarly():
		bill = run.Bill{Cost: m.Price.cost(t.usage), Tokens: t.Tokens}
	default:
		// The part that did arrive may already be more than was reserved.
		bill = run.Bill{Cost: max(reserved, m.Price.cost(t.usage)), Tokens: c.bound, Estimated: true}
	}
	if !unbilled && !t.failedEarly() {
		c.remember(t, bill)
	}
	c.receipt.Bill = bill
	if err := m.RunWriter.Settle(ctx, c.reservation, bill); err != nil {
		c.receipt.Err = err
		return err
	}
	if bill.Cost > reserved {
		c.receipt.Err = run.HaltBudget.Errorf("%w", OverbilledError{Cost: bill.Cost, Reserved: reserved})
	}
	return nil
}
