package text

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
)

// Digest returns a short name for a sequence of strings. No two sequences share one.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

var timing = regexp.MustCompile(`\d+(\.\d+)? ?m?s\b|duration_ms:? [\d.]+`)

// WithoutTimings removes the durations that test runners print, which make no output new.
func WithoutTimings(output string) string { return timing.ReplaceAllString(output, "") }
