//go:build !linux

package sandbox

import (
	"context"
	"errors"
)

func bubblewrap(context.Context, string) (*Sandbox, error) {
	return nil, errors.New("bubblewrap needs Linux")
}

func landlocked(context.Context) (*Sandbox, error) {
	return nil, errors.New("the Landlock sandbox needs Linux")
}
