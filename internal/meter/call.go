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
	"sync/atomic"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

const (
	// maxExchanges is how many answered requests a meter keeps.
	maxExchanges = 4
	// maxErrorBytes is how much of an error response is read.
	maxErrorBytes = 64 << 10
)

// call is one request, from its reservation to its settlement.
type call struct {
	request
	meter       *Meter
	receipt     *Receipt
	reservation ledger.Reservation
	// bound holds the most input and output tokens that the call can be billed for.
	bound run.Tokens
	share share
}

// prepare reserves the call's cost, and returns the body that the reservation covers.
func (c *call) prepare(req *http.Request) (body []byte, err error) {
	if req.Body != nil {
		body, err = io.ReadAll(req.Body)
		if err := errors.Join(err, req.Body.Close()); err != nil {
			return nil, err
		}
	}
	if err := c.measure(req.URL.Path, body); err != nil {
		return nil, run.ErrorProvider.Errorf("%w", UnboundedError{err})
	}
	c.reservation, c.bound.Output, err = c.reserve(req.Context())
	if err != nil {
		return nil, err
	}
	c.receipt.Lowered = c.bound.Output < c.limit
	body, err = c.meter.applyLimit(body, c.request, c.bound.Output)
	if err != nil {
		releaseErr := c.meter.RunWriter.Settle(req.Context(), c.reservation, run.Bill{})
		return nil, errors.Join(run.ErrorProvider.Errorf("%w", UnboundedError{err}), releaseErr)
	}
	return body, nil
}

// measure finds the upper bounds of the call's input and output. An error says why there is no bound.
func (c *call) measure(path string, body []byte) (err error) {
	m := c.meter
	name, ok := m.Dialect.Model(path, body)
	if !ok {
		return fmt.Errorf("it goes to %s", path)
	}
	if name != m.Model {
		return fmt.Errorf("it specifies the model %q, but the price is for %q", name, m.Model)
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

// forward sends the request with the given body, and wraps the response's body in a [stream].
func (c *call) forward(req *http.Request, body []byte) (*http.Response, error) {
	s := newStream(req.Context(), c)
	s.streamRequested = c.root.Get("stream").Bool() || req.URL.Query().Get("alt") == "sse"
	var connected atomic.Bool
	out := req.Clone(httptrace.WithClientTrace(s.ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	out.Body = io.NopCloser(bytes.NewReader(body))
	out.ContentLength = int64(len(body))
	out.GetBody = nil // Without GetBody, the transport cannot send the request a second time on this one reservation.

	resp, err := c.meter.Transport.RoundTrip(out)
	if err != nil {
		s.free = !connected.Load()
		return nil, errors.Join(s.explain(err), s.Close())
	}
	s.body = resp.Body
	if resp.StatusCode < http.StatusMultipleChoices {
		resp.Body = s
		return resp, nil
	}
	// An error response is read here, so that the call is settled whatever the client does with the response.
	s.free = true
	message, _ := io.ReadAll(io.LimitReader(s, maxErrorBytes))
	resp.Body = io.NopCloser(bytes.NewReader(message))
	if err := s.Close(); err != nil {
		return nil, err
	}
	return resp, nil
}

// settle replaces the reservation with the call's bill. free means that the call never reached a model.
func (c *call) settle(ctx context.Context, t *tally, free bool) error {
	m, reserved := c.meter, c.reservation.Amount
	if c.hourCache && !t.reportsCacheLifetime {
		t.hourWrite = t.CacheWrite // A write of unknown lifetime is billed at the higher price.
	}
	var bill run.Bill
	switch {
	case free:
	case t.hasFinalUsage(), t.failedEarly():
		bill = run.Bill{Cost: m.Price.cost(t.usage), Tokens: t.Tokens}
	default:
		// The usage is unknown, so the call costs its reservation, unless the part that did arrive already costs more.
		bill = run.Bill{Cost: max(reserved, m.Price.cost(t.usage)), Tokens: c.bound, Estimated: true}
	}
	if !free && !t.failedEarly() {
		c.prepareNextCall(t, bill)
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

// prepareNextCall updates the meter's share and its answered requests after a call that reached the model.
func (c *call) prepareNextCall(t *tally, bill run.Bill) {
	m := c.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case !t.stopped || t.failed:
		m.share = m.share.afterBrokenStream()
		return
	case t.cutOff && c.receipt.Lowered:
		m.share = fullShare
	default:
		m.share = usualShare
	}
	if len(m.answered) == maxExchanges {
		m.answered = m.answered[1:]
	}
	m.answered = append(m.answered, exchange{request: c.request, tokens: bill.Tokens.Total()})
}
