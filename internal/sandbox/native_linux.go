package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/inside"
)

const (
	// serverUID is the user that a server sees itself as.
	serverUID = 1000
	// nobody is the host's user behind it when we are root. Mapped to root, a
	// server could write to /proc/sys and would have no process limit.
	nobody = 65534
)

// isRoot is false for the root of a user namespace that holds no other user.
var isRoot = sync.OnceValue(func() bool {
	users, _ := os.ReadFile("/proc/self/uid_map")
	fields := strings.Fields(string(users))
	return os.Geteuid() == 0 && (len(fields) != 3 || fields[2] != "1")
})

// launchNative makes the namespaces itself. Where overlays cannot be had, it
// copies.
func (c *cell) launchNative(ctx context.Context, p *plan) error {
	can := abilities{enclosure: channel.Namespaces, uid: serverUID, overlay: anyPath, readable: anyPath, shares: true}
	if !isRoot() {
		// Through an overlay, no file of another user's can be changed and nothing
		// can be planted in their folders.
		can.overlay = func(dir string) bool {
			others := slices.ContainsFunc(append([]string{dir}, p.given...), func(path string) bool { return within(path, dir) && isAnothers(path) })
			return !others || largerThan(dir, p.limits.DiskBytes/2)
		}
	}
	if c.startNative(ctx, p.layOut(can)) == nil {
		return nil
	}
	if can.overlay = nil; isRoot() {
		can.readable, can.shares = worldReadable, false
	}
	return c.startNative(ctx, p.layOut(can))
}

func isAnothers(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && (int(stat.Uid) != os.Geteuid() || int(stat.Gid) != os.Getegid())
}

func (c *cell) startNative(ctx context.Context, l *layout) error {
	self, err := openSelf()
	if err != nil {
		return err
	}
	command := exec.Command("/proc/self/fd/3", channel.ObserverFlag)
	command.Args[0], command.Env, command.Dir, command.ExtraFiles = "init", []string{}, "/", []*os.File{self}
	attributes := detached()
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	attributes.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_PTRACE,
		// An overlay does its work with the rights of whoever mounted it.
		unix.CAP_DAC_OVERRIDE, unix.CAP_CHOWN, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_MKNOD,
	}
	uid, gid := os.Geteuid(), os.Getegid()
	if isRoot() {
		uid, gid = nobody, nobody
		attributes.Credential, attributes.GidMappingsEnableSetgroups = &syscall.Credential{Uid: serverUID, Gid: serverUID}, true
		if err := lendTrees(l, command); err != nil {
			closeFiles(command.ExtraFiles)
			return err
		}
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: serverUID, HostID: uid, Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: serverUID, HostID: gid, Size: 1}}
	command.SysProcAttr = attributes
	err = c.start(ctx, command, l)
	if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Op == "fork/exec" {
		return fmt.Errorf("making a user namespace: %w", failed.Err)
	}
	return err
}

// lendTrees clones, as root, the trees that nobody could not reach, and makes
// their owner's files appear to be nobody's.
func lendTrees(l *layout, command *exec.Cmd) error {
	for i := range l.Mounts {
		m := &l.Mounts[i]
		if m.Source == "" || (isSystem(m.Source) || m.Source == os.DevNull) && m.Kind == channel.Bind {
			continue
		}
		tree, err := inside.CloneTree(m.Source)
		if err != nil {
			return err
		}
		m.FD = 3 + len(command.ExtraFiles)
		command.ExtraFiles = append(command.ExtraFiles, os.NewFile(uintptr(tree), m.Source))
		// Not every file system can do this.
		if err := mapOwner(tree); err != nil && (m.Kind != channel.Bind || !worldReadable(m.Source)) {
			return fmt.Errorf("mapping the owner of %s: %w", m.Source, err)
		}
	}
	return nil
}

func mapOwner(tree int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(tree, &stat); err != nil || stat.Uid == nobody {
		return err
	}
	namespace, err := ownerMaps.get(owner{stat.Uid, stat.Gid})
	if err != nil {
		return err
	}
	return unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(namespace.Fd())})
}

type owner struct{ uid, gid uint32 }

// ownerMaps keeps, for each owner, a user namespace that maps it to nobody.
var ownerMaps namespaces

type namespaces struct {
	mu      sync.Mutex
	byOwner map[owner]*os.File
}

func (n *namespaces) get(o owner) (*os.File, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if namespace := n.byOwner[o]; namespace != nil {
		return namespace, nil
	}
	// Only a new process can make a namespace. This one has nothing to do in it.
	helper := exec.Command("/proc/self/exe", channel.ObserverFlag)
	helper.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: int(o.uid), HostID: nobody, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: int(o.gid), HostID: nobody, Size: 1}},
	}
	if err := helper.Start(); err != nil {
		return nil, err
	}
	namespace, err := os.Open("/proc/" + strconv.Itoa(helper.Process.Pid) + "/ns/user")
	_, _ = helper.Process.Kill(), helper.Wait() // how it ends is of no interest
	if err != nil {
		return nil, err
	}
	if n.byOwner == nil {
		n.byOwner = map[owner]*os.File{}
	}
	n.byOwner[o] = namespace
	return namespace, nil
}

// openSelf returns the running program in a form that the observer's user can run,
// wherever it lies.
func openSelf() (*os.File, error) {
	self, err := os.Open("/proc/self/exe")
	if err != nil || !isRoot() || worldReadable(self.Name()) {
		return self, err
	}
	defer self.Close()
	fd, err := unix.MemfdCreate("init", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	duplicate := os.NewFile(uintptr(fd), "mcpwitness")
	if _, err := io.Copy(duplicate, self); err != nil {
		duplicate.Close()
		return nil, err
	}
	return duplicate, nil
}

// linuxBuild returns the program to run as a container's observer.
func linuxBuild() (string, error) { return os.Executable() }

// namespaceRemedy says what keeps this user from making namespaces, if the system
// tells.
func namespaceRemedy(launcher string) string {
	setting := func(name string) string { return strings.TrimSpace(readSysctl(name)) }
	switch {
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1" && launcher == Native:
		return "AppArmor restricts user namespaces: give mcpwitness a profile that grants userns (see docs/sandbox.md), or install bubblewrap"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces: load the bwrap-userns-restrict profile from the apparmor-profiles package"
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "allow user namespaces with: sudo sysctl kernel.unprivileged_userns_clone=1"
	case setting("user/max_user_namespaces") == "0":
		return "allow user namespaces with: sudo sysctl user.max_user_namespaces=15000"
	case slices.ContainsFunc([]string{"/.dockerenv", "/run/.containerenv"}, func(mark string) bool { return exists(mark) }):
		return "a container with default settings allows no namespaces: run mcpwitness outside it, or take the container for the sandbox and pass --no-sandbox"
	}
	return ""
}

func readSysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name) // not every kernel has every setting
	return string(value)
}
