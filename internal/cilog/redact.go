package cilog

import (
	"context"
	"regexp"

	"pawl/internal/secret"
)

// assignedSecret matches a value that a log gives to a name such as DB_PASSWORD, and the password in a URL.
// A log is only read, so it costs little to hide more than the rules for code would.
var assignedSecret = regexp.MustCompile(`(?i)((?:secret|token|passw(?:or)?d|(?:api|private|access)_?key)\w*` +
	`["']? ?[=:] ?["']?|authorization: \w+ |://[^\s:/@]+:)[\w+/=.~!%^&*$#-]{8,}`)

// Redact hides whatever looks like a credential in the text of a check or a log.
func Redact(ctx context.Context, log string) (string, error) {
	found, err := secret.Find(ctx, "job.log", log)
	if err != nil {
		return "", err
	}
	var known secret.Known
	for _, finding := range found {
		known = known.With(finding.Value)
	}
	return assignedSecret.ReplaceAllString(known.Redact(log), "${1}"+secret.Mark), nil
}
