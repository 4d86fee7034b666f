package secret

import (
	"context"
	"log/slog"
)

// RedactError returns an error whose message holds no secret. [errors.Is] and [errors.As] still see err.
func (k Known) RedactError(err error) error {
	if err == nil {
		return nil
	}
	if message := k.Redact(err.Error()); message != err.Error() {
		return redactedError{message, err}
	}
	return err
}

type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }

func (e redactedError) Unwrap() error { return e.cause }

// Logger returns a logger that writes to another, without the secrets.
func (k Known) Logger(logger *slog.Logger) *slog.Logger {
	return slog.New(handler{logger.Handler(), k})
}

type handler struct {
	slog.Handler
	known Known
}

func (h handler) Handle(ctx context.Context, r slog.Record) error {
	redacted := slog.NewRecord(r.Time, r.Level, h.known.Redact(r.Message), r.PC)
	for attr := range r.Attrs {
		redacted.AddAttrs(h.redact(attr))
	}
	return h.Handler.Handle(ctx, redacted)
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	redacted := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		redacted[i] = h.redact(attr)
	}
	return handler{h.Handler.WithAttrs(redacted), h.known}
}

func (h handler) WithGroup(name string) slog.Handler {
	return handler{h.Handler.WithGroup(name), h.known}
}

// redact keeps the type of a value unless the value holds a secret.
func (h handler) redact(attr slog.Attr) slog.Attr {
	value := attr.Value.Resolve().String()
	if redacted := h.known.Redact(value); redacted != value {
		return slog.String(attr.Key, redacted)
	}
	return attr
}
