// Package meter enforces the spend cap. Every model call goes through one [http.RoundTripper], which reserves the
// call's worst-case cost in the ledger, forwards the call, and then settles the reservation from the reply's usage.
package meter

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Meter meters the calls of one agent to one model.
type Meter struct {
	RunWriter *ledger.RunWriter
	Caps      []run.Cap

	Dialect *Dialect
	// Model is the name that every request must specify.
	Model string
	Price Price
	// Window is the size of the model's context in tokens.
	Window int64
	// MaxOutput, if set, is the highest output limit, and the limit of a request that specifies none.
	MaxOutput int64
	// Vendor means that the server belongs to the maker of the API.
	Vendor bool

	// Timeout limits the duration of a call.
	Timeout time.Duration
	// IdleTimeout limits how long the server may be silent during a call.
	IdleTimeout time.Duration
	// OnWait, if set, is called repeatedly while a call waits for other calls to settle.
	OnWait func(context.Context) error
	// Transport sends the requests.
	Transport http.RoundTripper

	mu sync.Mutex
	// answered holds the last few requests that got a reply, because an agent may have several conversations.
	answered []exchange
	// share is the part of the remaining money that the next call may reserve.
	share share
}

// RoundTrip reserves the cost of a request and forwards it. Closing the response's body settles the reservation.
func (m *Meter) RoundTrip(req *http.Request) (*http.Response, error) {
	receipt, ok := req.Context().Value(receiptKey{}).(*Receipt)
	if !ok {
		// Nothing is known about the conversation, so earlier replies may fill the whole window.
		receipt = &Receipt{history: History{Output: m.Window}}
	}
	c := &call{meter: m, receipt: receipt}
	body, err := c.prepare(req)
	if err != nil {
		receipt.Err = err
		return nil, err
	}
	return c.forward(req, body)
}

// Receipt is the meter's result for one call.
type Receipt struct {
	Bill run.Bill
	// Lowered means that the output limit was lowered to fit the budget.
	Lowered bool
	// Err means that the run must not continue, even if the call succeeded. For example, the meter refused the call,
	// the call was billed above its reservation, or the ledger failed.
	Err error

	history History
}

// NotSent reports whether the meter stopped the call before it could cost anything.
func (r *Receipt) NotSent() bool { return r.Err != nil && r.Bill == (run.Bill{}) }

// History is what the caller knows about the conversation in a request.
type History struct {
	// Output is the size in tokens of the earlier replies in the request.
	// Their bytes do not bound the reasoning that they contain.
	Output int64
	// Counted, if set, is the provider's token count for the last request and its reply.
	// It is needed after a resume, when the meter has not seen that request.
	Counted int64
	// Added is an upper bound on the bytes that have been appended since Counted was taken.
	Added int64
}

type receiptKey struct{}

// WithReceipt returns a context for one call, and the call's receipt.
// The receipt is complete once the call has failed or its response body is closed.
func WithReceipt(ctx context.Context, history History) (context.Context, *Receipt) {
	receipt := &Receipt{history: history}
	return context.WithValue(ctx, receiptKey{}, receipt), receipt
}

// UnboundedError means that a request was not sent, because its cost has no upper bound.
type UnboundedError struct{ Cause error }

func (e UnboundedError) Error() string {
	return "a request was not sent, since its cost has no bound: " + e.Cause.Error()
}

// OverbilledError means that a provider billed more for a call than the call's worst case.
type OverbilledError struct{ Cost, Reserved run.Money }

func (e OverbilledError) Error() string {
	return fmt.Sprintf("the provider billed %s for a call whose worst case was %s, so Pawl cannot enforce the cap: "+
		"check that the provider honors output limits and counts tokens as usual", e.Cost, e.Reserved)
}
