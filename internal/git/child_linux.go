package git

import (
	"os/exec"
	"runtime"
	"syscall"
)

// killWithParent makes a command end if Pawl dies. Linux sends the signal when the thread that started the command
// ends, so the calling goroutine is locked to its thread until it calls release.
func killWithParent(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
