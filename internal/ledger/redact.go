package ledger

import (
	"encoding/json"

	"pawl/internal/secret"
)

// Redacting returns a view of the ledger that also removes some secrets from all the text that it stores.
// The view shares its database with l, so only one of them needs to be closed.
func (l *Ledger) Redacting(secrets secret.Known) *Ledger {
	view := *l
	view.secrets = l.secrets.With(secrets...)
	return &view
}

// redact returns plain text or JSON as it may be stored. Every column that is not a key or a number goes through it.
func (l *Ledger) redact(value string) string {
	if len(l.secrets) > 0 && json.Valid([]byte(value)) && (value[0] == '{' || value[0] == '[') {
		return string(l.secrets.RedactJSON([]byte(value)))
	}
	return l.secrets.Redact(value)
}
