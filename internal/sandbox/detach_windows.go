package sandbox

import (
	"os"
	"syscall"
)

// detached keeps a launcher from Ctrl-C: the sandbox is to be closed in good order.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killDetached(launcher *os.Process) {
	_ = launcher.Kill() // it may just have ended
}
