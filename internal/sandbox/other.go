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
