package git

import (
	"os/exec"
	"runtime"
	"syscall"
)

// tieToThisProcess has a command end if Pawl dies. The signal comes when the
// thread that started it ends, so the caller keeps its thread until it calls release.
func tieToThisProcess(cmd *exec.Cmd) (release func()) {
	cmd.SysProcAttr.Pdeathsig = syscall.SIGTERM
	runtime.LockOSThread()
	return runtime.UnlockOSThread
}
