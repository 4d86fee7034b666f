package secret

import (
	"context"
	"log/slog"
)

// RedactError returns an error whose message contains no secret. [errors.Is] and [errors.As] still find err.
func (k Known) RedactError(err error) error {
	if err == nil {
		return nil
	}
	if message := k.Redact(err.Error()); message != err.Error() {
		return redactedError{message: message, cause: err}
	}
	return err
}

type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }

func (e redactedError) Unwrap() error { return e.cause }

// Logger returns a logger that removes the secrets from each record, and passes the record to the given logger.
func (k Known) Logger(logger *slog.Logger) *slog.Logger {
	return slog.New(redactingHandler{Handler: logger.Handler(), known: k})
}

type redactingHandler struct {
	slog.Handler
	known Known
}

func (h redactingHandler) Handle(ctx context.Context, r slog.Record) error {
	redacted := slog.NewRecord(r.Time, r.Level, h.known.Redact(r.Message), r.PC)
	for attr := range r.Attrs {
		redacted.AddAttrs(h.redact(attr))
	}
	return h.Handler.Handle(ctx, redacted)
}

func (h redactingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	redacted := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		redacted[i] = h.redact(attr)
	}
	return redactingHandler{Handler: h.Handler.WithAttrs(redacted), known: h.known}
}

func (h redactingHandler) WithGroup(name string) slog.Handler {
	return redactingHandler{Handler: h.Handler.WithGroup(name), known: h.known}
}

// redact removes the secrets from an attribute. A value without a secret keeps its type.
func (h redactingHandler) redact(attr slog.Attr) slog.Attr {
	value := attr.Value.Resolve().String()
	if redacted := h.known.Redact(value); redacted != value {
		return slog.String(attr.Key, redacted)
	}
	return attr
}
