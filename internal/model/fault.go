package model

import (
	"crypto/tls"
	"errors"
	"net/http"
	"time"

	"pawl/internal/run"
)

// FaultKind says what can be done about a fault.
type FaultKind int

// The kinds of fault.
const (
	// Transient faults may not happen again: an overload, a broken stream.
	Transient FaultKind = iota
	// Rejected means that the server refuses this conversation, and may take a new one.
	Rejected
	// Unauthorized means that the key is wrong.
	Unauthorized
	// OutOfQuota means that the account can spend no more.
	OutOfQuota
	// Lasting faults are not mended by asking again.
	Lasting
	// Blocked means that the provider's policy refuses the request. A [Client] returns it as a reply: see [Fault.Result].
	Blocked
)

// Fault is a call that brought no reply.
type Fault struct {
	Kind FaultKind
	// RetryAfter is how long the server asked to be left alone, if it did.
	RetryAfter time.Duration
	// Busy means that the server is up, and says that it is overloaded or that a rate limit is reached.
	Busy  bool
	Cause error

	// code is the provider's name for the error, if Pawl knows it.
	code string
}

func (f *Fault) Error() string { return f.Cause.Error() }

func (f *Fault) Unwrap() error { return f.Cause }

// IsPassing reports whether err is a fault that may not happen again.
func IsPassing(err error) bool {
	fault, ok := errors.AsType[*Fault](err)
	return ok && fault.Kind == Transient
}

// Broken returns the fault for a connection or a stream that failed.
func Broken(cause error) *Fault {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	if _, notTLS := errors.AsType[tls.RecordHeaderError](cause); untrusted || notTLS || errors.Is(cause, http.ErrSchemeMismatch) {
		return &Fault{Kind: Lasting, Cause: cause}
	}
	return &Fault{Kind: Transient, Cause: cause}
}

// Unfinished returns the fault for a stream that ended without a stop reason.
func Unfinished() *Fault {
	return Broken(errors.New("the reply ended with no stop reason (is it a stream of the API that the provider is configured with?)"))
}

// Result returns what [Client.Send] returns for the fault. Providers report a refusal on policy grounds
// either as a stop reason or as an error, and callers see both as a reply that stopped with [run.StopRefusal].
func (f *Fault) Result() (run.Reply, error) {
	if f.Kind == Blocked {
		return run.Reply{Stop: run.StopRefusal, RawStop: f.code}, nil
	}
	return run.Reply{}, f
}
