//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"math"
)

// Only Linux has these sandboxes, or a way to follow a command's processes beyond its group.

func bubblewrap(context.Context, string) (*Sandbox, error) {
	return nil, errors.New("bubblewrap needs Linux")
}

func landlocked(context.Context) (*Sandbox, error) {
	return nil, errors.New("the Landlock sandbox needs Linux")
}

func restrictThread(plan) error { return errors.ErrUnsupported }
func adoptOrphans() error       { return nil }
func killDescendants(...int)    {}
func descendantMemory() uint64  { return 0 }
func machineMemory() uint64     { return math.MaxUint64 }
