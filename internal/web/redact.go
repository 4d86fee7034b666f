package web

import (
	"html/template"
	"net/http"
	"strings"

	"pawl/internal/secret"
)

// redacting removes secrets from all that a handler answers. Pages and JSON also show what never went through the
// ledger, such as declarations, diffs and errors.
func redacting(secrets secret.Known, next http.Handler) http.Handler {
	for _, value := range secrets {
		// Templates escape a plus sign too.
		secrets = secrets.With(strings.ReplaceAll(template.HTMLEscapeString(value), "+", "&#43;"))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(redactingWriter{w, secrets}, r)
	})
}

// redactingWriter relies on each page, JSON value and event being written in one piece.
type redactingWriter struct {
	http.ResponseWriter
	secrets secret.Known
}

func (w redactingWriter) Write(p []byte) (int, error) {
	out := p
	switch kind, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";"); kind {
	case "application/json", "text/event-stream":
		out = w.secrets.RedactJSON(p)
	case "text/html":
		out = []byte(w.secrets.Redact(string(p)))
	}
	_, err := w.ResponseWriter.Write(out)
	return len(p), err
}

// Unwrap lets [http.ResponseController] flush.
func (w redactingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
