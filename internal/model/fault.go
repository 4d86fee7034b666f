package model

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

// FaultKind says what can be done about a fault.
type FaultKind int

// The kinds of fault.
const (
	// Passing faults may not happen again: an overload, a broken stream.
	Passing FaultKind = iota
	// Rejected means that the server refuses this conversation, and may take a new one.
	Rejected
	// Unauthorized means that the key is wrong.
	Unauthorized
	// OutOfQuota means that the account can spend no more.
	OutOfQuota
	// Lasting faults are not mended by asking again.
	Lasting
)

// Fault is a call that brought no reply.
type Fault struct {
	Kind FaultKind
	// RetryAfter is how long the server asked to be left alone, if it did.
	RetryAfter time.Duration
	Cause      error
}

func (f *Fault) Error() string { return f.Cause.Error() }

func (f *Fault) Unwrap() error { return f.Cause }

// Broken returns the fault for a connection or a stream that failed.
func Broken(cause error) *Fault { return &Fault{Kind: Passing, Cause: cause} }

// Unfinished returns the fault for a stream that ended without a stop reason.
func Unfinished() *Fault {
	return Broken(errors.New("the reply ended with no stop reason (is it a stream of the API that the provider is configured with?)"))
}

// Rejection returns the fault for a response that is not a stream at all, or nil. It reads
// the body itself, as compatible servers shape their errors in ways that the SDKs do not expect.
func Rejection(resp *http.Response) *Fault {
	if resp == nil || resp.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, _ := io.ReadAll(resp.Body) // The status says enough without it.
	return Refused(resp, string(body))
}

// Refused returns the fault for an error answer. body is the error object,
// with or without its "error" wrapper. It is judged by status and codes alone.
func Refused(resp *http.Response, body string) *Fault {
	detail := gjson.Get(body, "error")
	if !detail.Exists() {
		detail = gjson.Parse(body)
	}
	message := text.Line(cmp.Or(detail.Get("message").Str, detail.Str, body), 400)
	if resp.StatusCode == http.StatusNotFound && resp.Request != nil {
		message += " (for " + resp.Request.URL.Path + ": check the provider's base_url, and the model's name)"
	}
	f := &Fault{
		Kind:       Lasting,
		RetryAfter: retryAfter(resp.Header.Get("Retry-After")),
		Cause:      fmt.Errorf("the provider answered %s: %s", resp.Status, message),
	}
	status := resp.StatusCode
	if code := int(detail.Get("code").Int()); status == http.StatusOK && code >= http.StatusBadRequest {
		status = code // A server that has begun its stream gives the status here.
	}
	switch {
	case status == http.StatusPaymentRequired, outOfQuota(detail):
		f.Kind = OutOfQuota
	case status == http.StatusUnauthorized, status == http.StatusForbidden, detail.Get(`details.#(reason=="API_KEY_INVALID")`).Exists():
		f.Kind = Unauthorized
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge:
		f.Kind = Rejected
	case status == http.StatusOK:
		f.Kind, f.Cause = Passing, fmt.Errorf("the provider broke off its reply: %s", message)
	case status == http.StatusRequestTimeout, status == http.StatusConflict,
		status == http.StatusTooManyRequests, status >= http.StatusInternalServerError:
		f.Kind = Passing
	}
	return f
}

func outOfQuota(detail gjson.Result) bool {
	for _, field := range []string{"type", "code", "details.error_code"} {
		switch detail.Get(field).Str {
		case "insufficient_quota", "billing_error", "enforced_spend_limit_reached", "contract_spend_limit_reached":
			return true
		}
	}
	return false
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if at, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}
