package inside

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// connectHooks answers the opening of [hooks.Socket] with a socket that leads to the
// host. Only the server gets one: a launcher or a helper finds no such file.
func (c *call) connectHooks() {
	const mostSockets = 8
	output, _ := readLink(c.proc("fd/1"))
	if !c.spawn.Hooks || c.hookSockets == mostSockets || output != c.output || c.tasks.lookup(int(c.tid)).actor != record.ByServer {
		return
	}
	c.hookSockets++
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(pair[1])
	_ = unix.SetNonblock(pair[0], true) // so that closing it ends a read
	ours := os.NewFile(uintptr(pair[0]), "hooks")
	stream, err := c.host.Open(channel.Request{Hooks: &c.number})
	if err != nil {
		ours.Close()
		return
	}
	for _, ends := range [][2]io.ReadWriteCloser{{ours, stream}, {stream, ours}} {
		go func() {
			_, _ = io.Copy(ends[0], ends[1]) // either side's end is the other's end of file
			ends[0].Close()
		}()
	}
	c.answerWith(pair[1])
}
