//go:build !linux

package git

import "os/exec"

// tieToThisProcess has no means to do so here. A git command is short, and ends by itself.
func tieToThisProcess(*exec.Cmd) (release func()) { return func() {} }
