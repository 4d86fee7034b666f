// Package glob matches paths against the glob patterns in Pawl's configuration files.
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Parse checks a pattern that the user wrote, and returns it in canonical form.
func Parse(pattern string) (string, error) {
	// A backslash is a Windows separator far more often than an escape.
	clean := strings.TrimPrefix(path.Clean(strings.ReplaceAll(pattern, `\`, "/")), "/")
	switch {
	case pattern == "", !doublestar.ValidatePattern(clean):
		return "", fmt.Errorf("%q is not a pattern: write one like src/** or **/*.sql", pattern)
	case strings.HasPrefix(clean, "!"):
		return "", fmt.Errorf("%q: patterns cannot be negated, so list what should match", pattern)
	case clean == "..", strings.HasPrefix(clean, "../"):
		return "", fmt.Errorf("%q lies outside the repository: patterns start at its root", pattern)
	case clean == "", clean == ".":
		return "**", nil
	}
	return clean, nil
}

// Match reports whether one of the patterns matches a file, or any directory that contains the file.
func Match(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		for name := file; name != "." && name != "/"; name = path.Dir(name) {
			if doublestar.MatchUnvalidated(pattern, name) {
				return true
			}
		}
		return false
	})
}

// MatchFold is like [Match] but ignores letter case, because some file systems do.
func MatchFold(patterns []string, file string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return Match([]string{strings.ToLower(pattern)}, strings.ToLower(file))
	})
}
