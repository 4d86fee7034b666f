package model

import (
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"pawl/internal/run"
)

// ErrorKind classifies the error of a model call by what can be done about it.
type ErrorKind int

const (
	// Transient means that a retry may succeed, as after an overload or a broken stream.
	Transient ErrorKind = iota
	// BadRequest means that the server rejects this conversation, but may accept a new one.
	BadRequest
	// Unauthorized means that the key is wrong.
	Unauthorized
	// OutOfQuota means that the account can spend no more.
	OutOfQuota
	// Permanent means that a retry would fail in the same way.
	Permanent
	// Blocked means that the provider's policy forbids the request. A [Client] returns it as a refusal, not as an error.
	Blocked
	// Unparsed means that the server could not read a tool call which its model wrote. The same request would give
	// the same call, so a [Client] returns it as a reply with a broken call, about which the model is told.
	Unparsed
)

// Error describes a model call that got no reply.
type Error struct {
	Kind ErrorKind
	// RetryAfter is how long the server asked the client to wait, or zero.
	RetryAfter time.Duration
	// Busy means that the server is up, and reports an overload or a rate limit.
	Busy  bool
	Cause error

	// code is the provider's name for the error, if Pawl knows that name.
	code string
}

func (e *Error) Error() string { return e.Cause.Error() }

func (e *Error) Unwrap() error { return e.Cause }

// IsTransient reports whether err is the error of a model call that may succeed if it is retried.
func IsTransient(err error) bool {
	modelErr, ok := errors.AsType[*Error](err)
	return ok && modelErr.Kind == Transient
}

// TransportError returns the error for a connection or a stream that failed.
// The error is transient unless TLS is misconfigured.
func TransportError(cause error) *Error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	_, notTLS := errors.AsType[tls.RecordHeaderError](cause)
	if untrusted || notTLS || errors.Is(cause, http.ErrSchemeMismatch) {
		return &Error{Kind: Permanent, Cause: cause}
	}
	return &Error{Kind: Transient, Cause: cause}
}

// UnfinishedError returns the error for a stream that ended without a stop reason.
func UnfinishedError() *Error {
	return TransportError(errors.New(
		"the reply ended with no stop reason (is it a stream of the API that the provider is configured with?)"))
}

// Result returns what [Client.Send] returns for the error. Providers report a refusal on policy grounds either as a
// stop reason or as an error, and callers see both as a reply that stopped with [run.StopRefusal].
func (e *Error) Result() (run.Reply, error) {
	if e.Kind == Blocked {
		return run.Reply{Stop: run.StopRefusal, RawStop: e.code}, nil
	}
	if e.Kind == Unparsed {
		return run.Reply{Stop: run.StopBrokenCall, RawStop: e.code}, nil
	}
	return run.Reply{}, e
}
