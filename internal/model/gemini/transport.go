package gemini

import (
	"errors"
	"io"
	"net/http"

	"pawl/internal/model"
)

// transport sits below the SDK and captures the errors that the SDK would lose.
// The SDK drops the headers of an error response, and only logs a failed read.
type transport struct {
	next http.RoundTripper
	// keyless means that the SDK has a placeholder key, which must not be sent.
	keyless bool
}

// exchangeKey is the context key of a call's [exchange].
type exchangeKey struct{}

// exchange holds what the transport has captured of one call. It also serves as the response's body.
type exchange struct {
	resp *http.Response
	body io.ReadCloser
	err  *model.Error
}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	x := req.Context().Value(exchangeKey{}).(*exchange)
	req = req.Clone(req.Context())
	if t.keyless {
		req.Header.Del("X-Goog-Api-Key")
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	x.resp = resp
	if x.err = model.ResponseError(resp); x.err != nil {
		return nil, errors.Join(x.err, resp.Body.Close())
	}
	x.body = resp.Body
	resp.Body = x
	return resp, nil
}

// Read stores a read error, and reports it to the SDK as the end of the body.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		x.err = model.TransportError(err)
		return n, io.EOF
	}
	return n, err
}

func (x *exchange) Close() error {
	_ = x.body.Close() // Any error is in the meter's receipt.
	return nil
}
