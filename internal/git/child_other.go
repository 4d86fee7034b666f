//go:build !linux

package git

import "os/exec"

// killWithParent does nothing, because only Linux can end a process when its parent dies.
// A git command is short, and ends by itself.
func killWithParent(*exec.Cmd) (release func()) { return func() {} }
