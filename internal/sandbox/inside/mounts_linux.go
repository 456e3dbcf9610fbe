package inside

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
)

// The new tree is put together on a tmpfs that hides the host's /dev, a folder
// that always exists and that nothing else is taken from by then.
const (
	stage   = "/dev"
	newRoot = stage + "/root"
)

const (
	noDevices = unix.MS_NOSUID | unix.MS_NODEV
	readOnly  = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
)

var devices = []string{"null", "zero", "full", "random", "urandom"}

// CloneTree returns a detached copy of the mounts at path. Nothing mounted on
// the copy spreads back to the original.
func CloneTree(path string) (int, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return 0, &fs.PathError{Op: "open_tree", Path: path, Err: err}
	}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Propagation: unix.MS_PRIVATE}); err != nil {
		unix.Close(fd)
		return 0, &fs.PathError{Op: "mount_setattr", Path: path, Err: err}
	}
	return fd, nil
}

// buildRoot replaces the host's file tree with the sandbox's.
func buildRoot(setup *channel.Setup) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	nodes, err := cloneSources(setup)
	if err != nil {
		return err
	}
	// One tmpfs backs all that is writable, so that one size bounds it.
	if err := mountTmpfs(stage, setup.Limits.DiskBytes); err != nil {
		return err
	}
	if err := mountTmpfs(newRoot, 16<<20); err != nil {
		return err
	}
	for _, file := range setup.System {
		if err := create(newRoot+file.Path, file, keepOwner); err != nil {
			return err
		}
	}
	if err := buildDev(nodes); err != nil {
		return err
	}
	for i := range setup.Mounts {
		if err := place(setup, &setup.Mounts[i], stage+"/"+strconv.Itoa(i)); err != nil {
			return err
		}
	}
	// A new /proc is allowed only while the host's is still in sight.
	if err := mountNew("proc", newRoot+"/proc", noDevices|unix.MS_NOEXEC, ""); err != nil {
		return err
	}
	return enterRoot()
}

// cloneSources takes all that is needed from the host's tree. It returns the
// device nodes.
func cloneSources(setup *channel.Setup) (nodes []int, err error) {
	for i := range setup.Mounts {
		if m := &setup.Mounts[i]; m.FD == 0 && m.Source != "" {
			if m.FD, err = CloneTree(m.Source); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range devices {
		node, err := CloneTree("/dev/" + name)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

func buildDev(nodes []int) error {
	for i, name := range devices {
		if err := attach(nodes[i], newRoot+"/dev/"+name, unix.MOUNT_ATTR_RDONLY); err != nil {
			return err
		}
	}
	links := map[string]string{"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2", "ptmx": "pts/ptmx"}
	for name, target := range links {
		if err := os.Symlink(target, newRoot+"/dev/"+name); err != nil {
			return err
		}
	}
	return mountNew("devpts", newRoot+"/dev/pts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,max=64")
}

// place makes one mount. What is written to it is kept in store.
func place(setup *channel.Setup, m *channel.Mount, store string) error {
	target := newRoot + m.Path
	switch m.Kind {
	case channel.Bind:
		return attach(m.FD, target, readOnly)
	case channel.Share:
		return attach(m.FD, target, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	case channel.Overlay:
		return placeOverlay(setup, m, store)
	case channel.Cache:
		return mountTmpfs(target, setup.Limits.CacheBytes)
	}
	if err := os.Mkdir(store, 0o755); err != nil {
		return err
	}
	tree, err := CloneTree(store)
	if err != nil {
		return err
	}
	if m.Kind == channel.Scratch {
		return attach(tree, target, unix.MOUNT_ATTR_NOEXEC)
	}
	return attach(tree, target, 0)
}

// placeOverlay writes the mount's files to the upper layer before mounting it.
// That hides the real ones whoever owns them.
func placeOverlay(setup *channel.Setup, m *channel.Mount, store string) error {
	lower, upper, work := store+"/lower", store+"/upper", store+"/work"
	if err := attach(m.FD, lower, readOnly); err != nil {
		return err
	}
	for _, dir := range []string{upper, work} {
		if err := os.Mkdir(dir, 0o755); err != nil {
			return err
		}
	}
	for _, file := range setup.Files {
		if setup.MountOf(file.Path) == m {
			if err := create(upper+file.Path[len(m.Path):], file, keepOwner); err != nil {
				return err
			}
		}
	}
	return mountNew("overlay", newRoot+m.Path, noDevices, "userxattr,lowerdir="+lower+",upperdir="+upper+",workdir="+work)
}

func enterRoot() error {
	if err := unix.Sethostname([]byte(channel.Hostname)); err != nil {
		return fmt.Errorf("sethostname: %w", err)
	}
	if err := os.Chdir(newRoot); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("detaching the host's files: %w", err)
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("making the root read-only: %w", err)
	}
	return os.Chdir("/")
}

// attach mounts a detached tree at target, and closes it.
func attach(tree int, target string, attributes uint64) error {
	defer unix.Close(tree)
	var source unix.Stat_t
	if err := unix.Fstat(tree, &source); err != nil {
		return err
	}
	if _, err := os.Lstat(target); err != nil {
		point := channel.File{Mode: 0o444}
		if source.Mode&unix.S_IFMT == unix.S_IFDIR {
			point.Mode = fs.ModeDir | 0o755
		}
		if err := create(target, point, keepOwner); err != nil {
			return err
		}
	}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return &fs.PathError{Op: "mount_setattr", Path: target, Err: err}
	}
	if err := unix.MoveMount(tree, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return &fs.PathError{Op: "move_mount", Path: target, Err: err}
	}
	return nil
}

// mountTmpfs bounds the number of files too, as each takes kernel memory.
func mountTmpfs(target string, size int64) error {
	return mountNew("tmpfs", target, noDevices, fmt.Sprintf("mode=755,size=%d,nr_inodes=%d", size, max(size/4096, 4096)))
}

func mountNew(kind, target string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(kind, target, kind, flags, options); err != nil {
		return fmt.Errorf("mounting %s on %s: %w", kind, filepath.Base(target), err)
	}
	return nil
}
