//go:build !linux

package inside

import (
	"errors"
	"math"
)

// Only Linux has Landlock, or a way to follow a command's processes beyond its group.

func restrictThread(Plan) error { return errors.ErrUnsupported }
func adoptOrphans() error       { return nil }
func killDescendants(...int)    {}
func descendantMemory() uint64  { return 0 }
func machineMemory() uint64     { return math.MaxUint64 }
