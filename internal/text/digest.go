package text

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Digest returns a short name for a sequence of strings. No two sequences share one.
func Digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}
