//go:build unix

package proxy

import (
	"io"
	"io/fs"
	"os"
	"syscall"
)

// Polled returns a reader of in that waits in the runtime's poller, if in is a pipe
// or a socket, and a function that undoes this. One thread then serves both
// directions, which saves waking another for each message.
func Polled(in io.Reader) (polled io.Reader, restore func()) {
	file, ok := in.(*os.File)
	if !ok {
		return in, func() {}
	}
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return in, func() {}
	}
	// One socket may be both ends, and stdout expects writes that wait.
	if out, err := os.Stdout.Stat(); err != nil || os.SameFile(info, out) {
		return in, func() {}
	}
	copied, err := syscall.Dup(int(file.Fd()))
	if err != nil {
		return in, func() {}
	}
	syscall.CloseOnExec(copied)
	_ = syscall.SetNonblock(copied, true) // if this fails, reads just wait as before
	nonblocking := os.NewFile(uintptr(copied), file.Name())
	return nonblocking, func() {
		nonblocking.Close()
		_ = syscall.SetNonblock(int(file.Fd()), false) // the process is ending
	}
}
