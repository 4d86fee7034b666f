package forge

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/crash"
	"pawl/internal/text"
)

const (
	timeout  = time.Minute
	maxTries = 3
)

// NewClient returns the HTTP client for a forge. It turns every refusal into a [StatusError], tries
// again only what reads, and follows no redirect to another host, which would take the token there.
func NewClient() *http.Client {
	return &http.Client{Timeout: timeout, Transport: transport{}, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		first := via[0]
		if next.URL.Host != first.URL.Host || next.URL.Scheme != first.URL.Scheme || next.Method != first.Method || len(via) > 5 {
			return fmt.Errorf("%s redirects to %s://%s: if the repository has moved, change `origin`", first.URL.Host, next.URL.Scheme, next.URL.Host)
		}
		return nil
	}}
}

// StatusError is a forge's refusal.
type StatusError struct {
	Status  int
	Message string
	// Until is set if a rate limit is the cause.
	Until time.Time
}

func (e *StatusError) Error() string {
	said := fmt.Sprintf("%d %s", e.Status, cmp.Or(e.Message, http.StatusText(e.Status)))
	switch {
	case !e.Until.IsZero():
		return said + ": the rate limit ends at " + e.Until.UTC().Format(time.RFC3339)
	case e.Status == http.StatusUnauthorized, e.Status == http.StatusForbidden, e.Status == http.StatusNotFound:
		return said + ": check that the token is valid, may read users, and may write this repository's code, issues and pull requests"
	default:
		return said
	}
}

// Refused reports whether an error is a refusal with a status. A rate limit is not one, whatever its status.
func Refused(err error, status int) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	return ok && refusal.Status == status && refusal.Until.IsZero()
}

// Missing reports whether an error says that there is no such thing.
func Missing(err error) bool {
	return Refused(err, http.StatusNotFound) || Refused(err, http.StatusGone)
}

// Explain words an error for people, without the query of its address.
func Explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if address, parseErr := url.Parse(failed.URL); parseErr == nil {
			return fmt.Errorf("%s %s%s: %w", failed.Op, address.Host, address.Path, failed.Err)
		}
	}
	return err
}

type transport struct{}

func (transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		crash.Point("forge write")
		defer crash.Point("forge wrote")
	}
	for try := 1; ; try++ {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err == nil && response.StatusCode < http.StatusBadRequest {
			return response, nil
		}
		brief := err != nil || response.StatusCode >= http.StatusInternalServerError
		if err == nil {
			err = refusal(response)
		}
		if r.Method != http.MethodGet || !brief || try == maxTries {
			return nil, err
		}
		select {
		case <-time.After(time.Duration(try) * 200 * time.Millisecond):
		case <-r.Context().Done():
			return nil, err
		}
	}
}

func refusal(response *http.Response) *StatusError {
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // The status says enough without it.
	said := gjson.GetManyBytes(body, "message", "error", "errors.0.message")
	e := &StatusError{Status: response.StatusCode, Message: text.Line(said[0].String()+" "+said[1].String()+" "+said[2].String(), 300)}
	header := response.Header
	wait, waitErr := strconv.Atoi(header.Get("Retry-After"))
	reset, resetErr := strconv.ParseInt(cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset")), 10, 64)
	switch limited := e.Status == http.StatusTooManyRequests; {
	case waitErr == nil && (limited || e.Status == http.StatusForbidden):
		e.Until = time.Now().Add(time.Duration(wait) * time.Second)
	case resetErr == nil && (limited || header.Get("X-RateLimit-Remaining") == "0"):
		e.Until = time.Unix(reset, 0)
	case limited:
		e.Until = time.Now().Add(time.Minute)
	}
	return e
}
