package text

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
)

// Digest returns a short hash of a sequence of strings. Moving text from one string to the next changes the hash.
// Digests are stored, so the algorithm must not change.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

var timing = regexp.MustCompile(`\d+(\.\d+)? ?m?s\b|duration_ms:? [\d.]+`)

// WithoutTimings removes the durations that test runners print, so that the output of two runs can be compared.
func WithoutTimings(output string) string { return timing.ReplaceAllString(output, "") }
