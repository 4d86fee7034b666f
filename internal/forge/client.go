package forge

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"pawl/internal/crash"
)

const (
	timeout      = time.Minute
	maxRedirects = 5
	maxRetries   = 2
	// firstRetryWait doubles with each further retry.
	firstRetryWait = 200 * time.Millisecond
)

// NewClient returns the HTTP client for a forge.
//
// The client turns every error response into a [StatusError]. It retries a GET after a network or server error, and
// never sends any other request twice. It does not wait for a rate limit to end. It follows no redirect to another
// host, because that host would receive the token.
func NewClient() *http.Client {
	retrying := &retryablehttp.Client{
		HTTPClient: &http.Client{
			// The wrapper keeps the library from closing the shared transport's connections when it gives up.
			Transport: struct{ http.RoundTripper }{http.DefaultTransport},
			// Redirects are left to the outer client, which checks them.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     maxRetries,
		CheckRetry:   isTransient,
		Backoff:      retryWait,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	return &http.Client{
		Timeout:       timeout,
		Transport:     transport{reads: &retryablehttp.RoundTripper{Client: retrying}},
		CheckRedirect: checkRedirect,
	}
}

func isTransient(ctx context.Context, response *http.Response, err error) (bool, error) {
	return ctx.Err() == nil && (err != nil || response.StatusCode >= http.StatusInternalServerError), nil
}

// retryWait replaces the library's default, which obeys a Retry-After header of any length.
func retryWait(_, _ time.Duration, retries int, _ *http.Response) time.Duration {
	return firstRetryWait << retries
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	sameOrigin := next.URL.Host == first.URL.Host && next.URL.Scheme == first.URL.Scheme
	if !sameOrigin || next.Method != first.Method || len(via) > maxRedirects {
		return fmt.Errorf("%s redirects to %s://%s: if the repository has moved, change `origin`",
			first.URL.Host, next.URL.Scheme, next.URL.Host)
	}
	return nil
}

// transport retries reads, sends writes exactly once, and turns error responses into errors.
type transport struct{ reads http.RoundTripper }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	next := t.reads
	if r.Method != http.MethodGet {
		next = http.DefaultTransport
		crash.Point("forge write")
		defer crash.Point("forge wrote")
	}
	response, err := next.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		defer response.Body.Close()
		return nil, newStatusError(response)
	}
	return response, nil
}
