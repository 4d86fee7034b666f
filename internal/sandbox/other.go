//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

func newBubblewrap(context.Context, string) (*Sandbox, error) {
	return nil, errors.New("bubblewrap needs Linux")
}

func newLandlock(context.Context) (*Sandbox, error) {
	return nil, errors.New("the Landlock sandbox needs Linux")
}

// ReadablePaths returns the given paths, and those of the system in which packages may be installed.
func ReadablePaths(paths []string) []string {
	return append([]string{"/usr/lib", "/usr/share", "/usr/local", "/opt/homebrew", "/Library/Developer"}, paths...)
}
