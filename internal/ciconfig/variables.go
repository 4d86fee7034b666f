package ciconfig

import (
	"maps"
	"os"
	"strings"
)

// variables maps names to values. A value may contain [unknown] and [workspace].
type variables map[string]string

func (v variables) has(name string) bool {
	_, ok := v[name]
	return ok
}

// with returns a copy with further variables.
func (v variables) with(more variables) variables {
	result := variables{}
	maps.Copy(result, v)
	maps.Copy(result, more)
	return result
}

// expand replaces $NAME, ${NAME} and ${NAME:-DEFAULT}, as GitLab and Compose do.
func (v variables) expand(s string) string {
	return bounded(os.Expand(s, func(reference string) string {
		if reference == "$" {
			return "$"
		}
		name, operation := reference, ""
		if i := strings.IndexAny(reference, ":-?"); i >= 0 {
			name, operation = reference[:i], strings.TrimPrefix(reference[i:], ":")
		}
		if v.has(name) {
			return v[name]
		}
		if fallback, ok := strings.CutPrefix(operation, "-"); ok {
			return fallback
		}
		return unknown
	}))
}

// resolved returns the variables with their references to each other, and to the predefined ones, expanded.
func (v variables) resolved(predefined variables) variables {
	result := variables{}
	for range maxDepth {
		known := predefined.with(result)
		for name, value := range v {
			result[name] = known.expand(value)
		}
	}
	return result
}

var (
	variableName = lazyRegexp(`^[A-Za-z_]\w*$`)
	// serverVariable matches the variables that a CI server sets.
	serverVariable = lazyRegexp(`^((GITHUB|GITEA|FORGEJO|RUNNER|CI|CIRCLE|GITLAB)_|BASH_ENV$)`)
	// machineVariable matches the variables that concern CI's machine or the look of its logs, and not the checks.
	machineVariable = lazyRegexp(`(?i)^(CI|PATH|HOME|TERM|GOPATH|GOBIN|GOTOOLCHAIN|GO111MODULE|RUST_BACKTRACE|` +
		`RUSTC_WRAPPER|PYTHONUNBUFFERED|DEBIAN_FRONTEND|TOX_?ENV|(GIT|DOCKER|FF|UV|PIP|POETRY|NPM_CONFIG|CARGO|RUSTUP|` +
		`SCCACHE|CODECOV|COVERALLS|ACTIONS|HOMEBREW|CIBW|BUNDLE)_.*)$|^NOX|IMAGE|REGISTRY|` +
		`COLOR|CACHE_?(DIR|FOLDER|PATH)|^GO\w*CACHE$|PROXY|_HOME$|TOKEN$|VERSION$`)
)

// isPortable reports whether a variable of CI means the same in the sandbox.
func isPortable(name, value string) bool {
	return variableName().MatchString(name) && value != "" && isLiteral(value) &&
		!serverVariable().MatchString(name) && !machineVariable().MatchString(name)
}

// isLiteral reports whether a value is known, and can be shown as it is.
func isLiteral(value string) bool { return !isUnknown(value) && !hasHiddenText(value) }
