//go:build linux && !amd64

package inside

// Of the architectures that have a seccomp filter, only amd64 has the legacy system calls without a directory argument.

func legacyFileCalls() map[uint32]fileCall { return nil }
func legacyOpenCalls() map[uint32]uint32   { return nil }
