//go:build unix

package sandbox

import (
	"os"
	"syscall"
)

// detached keeps a launcher from the terminal, and so from Ctrl-C: the sandbox is
// to be closed in good order.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// killDetached ends a launcher with its children. Bubblewrap's child would
// otherwise wait for it for good, and hold our pipes open.
func killDetached(launcher *os.Process) {
	if launcher.Signal(syscall.Signal(0)) == nil { // or else its number may be another's by now
		_ = syscall.Kill(-launcher.Pid, syscall.SIGKILL) // it may just have ended
	}
}
