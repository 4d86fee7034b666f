//go:build linux && !amd64

package inside

// Of the machines that have a filter, only amd64 still has the calls that take no folder.

func olderFileCalls() map[uint32]fileCall { return nil }
func olderOpenCalls() map[uint32]uint32   { return nil }
