package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/inside"
)

// launchBubblewrap has the system's bwrap make the namespaces, which AppArmor may
// allow it and not us. It asks for nothing that bwrap 0.8 lacks, and for no
// capability.
func (c *cell) launchBubblewrap(ctx context.Context, p *plan) error {
	program, err := exec.LookPath("bwrap")
	if err != nil {
		return errNotInstalled
	}
	can := abilities{enclosure: channel.Bubblewrap, uid: serverUID, readable: anyPath, shares: !isRoot()}
	command := exec.Command(program, "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--uid", strconv.Itoa(serverUID), "--gid", strconv.Itoa(serverUID), "--hostname", channel.Hostname,
		"--cap-drop", "ALL", "--as-pid-1", "--proc", "/proc", "--dev", "/dev")
	command.Env, command.Dir, command.SysProcAttr = []string{}, "/", detached()
	if isRoot() {
		command.SysProcAttr.Credential, can.readable = &syscall.Credential{Uid: nobody, Gid: nobody}, worldReachable
	}
	l := p.layOut(can)
	if err := addBubblewrapArguments(command, l); err != nil {
		closeFiles(command.ExtraFiles)
		return err
	}
	return c.start(ctx, command, l)
}

func worldReachable(path string) bool {
	return worldReadable(path) && !slices.ContainsFunc(ancestors(filepath.Dir(path)), func(dir string) bool {
		info, err := os.Stat(dir)
		return err != nil || info.Mode()&0o001 == 0
	})
}

func addBubblewrapArguments(command *exec.Cmd, l *layout) error {
	add := func(args ...string) { command.Args = append(command.Args, args...) }
	pass := func(file *os.File) string {
		command.ExtraFiles = append(command.ExtraFiles, file)
		return strconv.Itoa(2 + len(command.ExtraFiles))
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	pass(os.NewFile(uintptr(pair[1]), "deputy")) // first, to be channel.DeputyFD
	go func() {
		defer unix.Close(pair[0])
		inside.Deputy(pair[0])
	}()

	for _, file := range l.System {
		switch {
		case file.Mode.IsDir():
			add("--dir", file.Path)
		case !file.Mode.IsRegular():
			add("--symlink", file.Data, file.Path)
		default:
			content, err := memoryFile(file.Data)
			if err != nil {
				return err
			}
			add("--perms", fmt.Sprintf("%04o", file.Mode.Perm()), "--file", pass(content), file.Path)
		}
	}
	for _, m := range l.Mounts {
		switch m.Kind {
		case channel.Bind:
			add("--ro-bind", m.Source, m.Path)
		case channel.Share:
			add("--bind", m.Source, m.Path)
		default:
			add("--size", strconv.FormatInt(l.sizeOf(m), 10), "--tmpfs", m.Path)
		}
	}
	// The observer could not make a mount read-only once it had filled it.
	for _, file := range l.Files {
		if sealed := l.MountOf(file.Path).Kind == channel.Sealed; sealed && file.Mode.IsDir() {
			add("--dir", file.Path)
		} else if sealed {
			add("--symlink", file.Data, file.Path)
		}
	}
	for _, m := range l.Mounts {
		if m.Kind == channel.Sealed {
			add("--remount-ro", m.Path)
		}
	}
	self, err := openSelf()
	if err != nil {
		return err
	}
	add("--remount-ro", "/dev", "--remount-ro", "/", "--", "/proc/self/fd/"+pass(self), channel.ObserverFlag)
	return nil
}

func memoryFile(content string) (*os.File, error) {
	fd, err := unix.MemfdCreate("file", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "file")
	if _, err := file.WriteAt([]byte(content), 0); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}
