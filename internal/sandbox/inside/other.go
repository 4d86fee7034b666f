//go:build !linux

package inside

import (
	"errors"
	"math"
)

// Only Linux has Landlock, and only Linux can track the processes that leave a command's process group.

func restrictThread(Config) error { return errors.ErrUnsupported }
func adoptOrphans() error         { return nil }
func killDescendants(...int)      {}
func descendantMemory() uint64    { return 0 }
func machineMemory() uint64       { return math.MaxUint64 }
