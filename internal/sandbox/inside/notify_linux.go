package inside

import (
	"bytes"
	"encoding/binary"
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id   uint64
	tid  uint32
	_    uint32
	nr   int32
	_    uint32
	_    uint64
	args [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// addFD is the kernel's struct seccomp_notif_addfd.
type addFD struct {
	id                          uint64
	flags, source, _, openFlags uint32
}

// call is a system call that waits for the observer.
type call struct {
	notification
	*process
	response response
}

func ioctl[T any](fd int, request uintptr, argument *T) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument)))
	return errno
}

// listen handles the system calls of a process and its descendants, and returns
// when none of them is left.
func (p *process) listen() {
	defer close(p.gone)
	defer unix.Close(p.listener)
	// Linux 6.6 and later can switch straight to us. It is only faster.
	_ = unix.IoctlSetInt(p.listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	ready := []unix.PollFd{{Fd: int32(p.listener), Events: unix.POLLIN}}
	for forked := true; ; {
		if _, err := unix.Poll(ready, -1); err != nil {
			continue // a signal
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			if ready[0].Revents&unix.POLLHUP != 0 {
				return
			}
			continue
		}
		c := call{process: p}
		if ioctl(p.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification) != 0 {
			continue // the caller was interrupted or killed
		}
		c.response = response{id: c.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		p.active.Store(time.Now().UnixNano())
		switch {
		case !forked:
			handlers()[c.nr](&c)
		case c.nr == unix.SYS_EXECVE: // until now, the caller ran our own code
			forked = false
			c.begin()
		}
		ioctl(p.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &c.response)
	}
}

func (c *call) refuse(errno unix.Errno) { c.response = response{id: c.id, errno: -int32(errno)} }

// answerWith makes an open return a copy of one of our descriptors. The usual answer then finds nobody waiting.
func (c *call) answerWith(fd int) {
	ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &addFD{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), openFlags: unix.O_CLOEXEC})
}

// waiting reports whether the caller still waits, and so whether what was read
// under its number was really its own.
func (c *call) waiting() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id) == 0
}

// proc returns the path of one of the caller's files in /proc.
func (c *call) proc(name string) string { return procPath(int(c.tid), name) }

// event starts an event of the caller's.
func (c *call) event(action record.Action) record.Event {
	t := c.tasks.lookup(int(c.tid))
	program, _ := readLink(c.proc("exe"))
	return record.Event{Action: action, Actor: t.actor, Package: t.pkg, Program: programName(program)}
}

// programName returns the file name of an executable that /proc names.
func programName(path string) string {
	if path == "" {
		return ""
	}
	return filepath.Base(strings.TrimSuffix(path, " (deleted)"))
}

// report sends an event to the host, unless it is a launcher's own work.
func (c *call) report(notice channel.Notice) {
	if e := notice.Event; (e.Actor != record.ByLauncher || e.Decoy) && c.waiting() {
		c.tell(notice)
	}
}

// read fills buffer from the caller's memory, as far as it is mapped.
func (c *call) read(address uint64, buffer []byte) []byte {
	if address == 0 || len(buffer) == 0 {
		return nil
	}
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	n, err := unix.ProcessVMReadv(int(c.tid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buffer)}}, 0)
	if errors.Is(err, unix.EPERM) {
		c.tamper("act while its memory was hidden from the observer")
	}
	return buffer[:max(n, 0)]
}

func (c *call) word(address uint64) uint64 {
	var buffer [8]byte
	c.read(address, buffer[:])
	return binary.NativeEndian.Uint64(buffer[:])
}

// text reads a C string, cut at the length of the longest path.
func (c *call) text(address uint64) string {
	var buffer [unix.PathMax]byte
	text, _, ended := bytes.Cut(c.read(address, buffer[:256]), []byte{0})
	if !ended {
		text, _, _ = bytes.Cut(c.read(address, buffer[:]), []byte{0})
	}
	return string(text)
}

// texts reads the start of an array of C strings.
func (c *call) texts(address uint64) (texts []string) {
	const most = 256
	for ; len(texts) < most; address += 8 {
		pointer := c.word(address)
		if pointer == 0 {
			break
		}
		texts = append(texts, c.text(pointer))
	}
	return texts
}

// path returns the absolute path in an argument, or "" if there is none. It is
// not cleaned, as link/.. is not the folder that holds the link.
func (c *call) path(arg int) string { return c.absolute(unix.AT_FDCWD, c.text(c.args[arg])) }

// pathAt is path for a call that takes a folder's descriptor too.
func (c *call) pathAt(dirArg, arg int) string {
	return c.absolute(int32(c.args[dirArg]), c.text(c.args[arg]))
}

func (c *call) absolute(dir int32, name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	link := "cwd"
	if dir != unix.AT_FDCWD {
		link = "fd/" + strconv.Itoa(int(dir))
	} else if name == "" {
		return ""
	}
	base, ok := readLink(c.proc(link))
	switch {
	case !ok:
		return ""
	case name == "": // the descriptor itself, which may have no name
		return c.proc(link)
	}
	return base + "/" + name
}
