package web

import (
	"html/template"
	"net/http"
	"strings"

	"pawl/internal/secret"
)

// redacting removes secrets from a handler's responses. The ledger is already redacted, but responses also contain
// text from elsewhere, such as declarations, diffs and errors.
func redacting(secrets secret.Known, next http.Handler) http.Handler {
	for _, value := range secrets {
		// A page contains the escaped form of a secret. Unlike HTMLEscapeString, templates also escape a plus sign.
		secrets = secrets.With(strings.ReplaceAll(template.HTMLEscapeString(value), "+", "&#43;"))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(redactingWriter{w, secrets}, r)
	})
}

// redactingWriter redacts each write separately, so a page, a JSON value or an event must be written in one call.
type redactingWriter struct {
	http.ResponseWriter
	secrets secret.Known
}

func (w redactingWriter) Write(p []byte) (int, error) {
	out := p
	mediaType, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";")
	switch mediaType {
	case "application/json", "text/event-stream":
		out = w.secrets.RedactJSON(p)
	case "text/html", "text/plain":
		out = []byte(w.secrets.Redact(string(p)))
	}
	_, err := w.ResponseWriter.Write(out)
	return len(p), err
}

// Unwrap lets [http.ResponseController] flush the response.
func (w redactingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
