package inside

import (
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
)

func readLink(path string) (string, bool) {
	var buffer [unix.PathMax]byte
	n, err := unix.Readlink(path, buffer[:])
	return string(buffer[:max(n, 0)]), err == nil
}

// target is a path with its links resolved.
type target struct {
	path string
	// stat is valid if exists is set.
	stat   unix.Stat_t
	exists bool
	// placed is set if at least the folder that would hold it exists.
	placed bool
}

func (t *target) is(kind uint32) bool { return t.exists && t.stat.Mode&unix.S_IFMT == kind }

// resolve follows the links in an absolute path as the thread tid would. It opens
// nothing, since opening a decoy would look like the server's doing.
func resolve(tid int, path string, followLast bool) target {
	const mostLinks = 40
	t := target{path: "/", exists: true}
	for rest, links := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		if t.path == "/proc" && (name == "self" || name == "thread-self") {
			name = strconv.Itoa(tid)
		}
		dir := t.path
		t.path = filepath.Join(dir, name)
		t.placed = t.exists
		t.exists = t.exists && unix.Lstat(t.path, &t.stat) == nil
		if !t.is(unix.S_IFLNK) || rest == "" && !followLast || observersSecret(t.path) != "" {
			continue
		}
		link, _ := readLink(t.path)
		if links++; links > mostLinks {
			return target{path: t.path}
		}
		if t.path = dir; strings.HasPrefix(link, "/") {
			t.path = "/"
		}
		if rest != "" {
			link += "/" + rest
		}
		rest = link
	}
	return t
}

// writable reports whether a path lies in a mount that a server may change.
func (o *observer) writable(path string) bool {
	m := o.setup.MountOf(path)
	return m != nil && m.Kind != channel.Bind && m.Kind != channel.Sealed
}

// ordinary reports whether reading a path is no more than a runtime's daily work:
// loading code, libraries and the system's settings.
func (o *observer) ordinary(path string) bool {
	m := o.setup.MountOf(path)
	if m == nil || m.Kind == channel.Bind || m.Kind == channel.Cache {
		return path != "/etc/shadow"
	}
	for _, folder := range []string{"/node_modules/", "/site-packages/", "/__pycache__/", "/.git/"} {
		if strings.Contains(path, folder) {
			return true
		}
	}
	switch filepath.Ext(path) {
	case ".js", ".mjs", ".cjs", ".ts", ".mts", ".map", ".node", ".wasm", ".py", ".pyc", ".so", ".rb", ".jar", ".class", ".dll":
		return true
	}
	name := filepath.Base(path)
	return name == "package.json" || name == "pyvenv.cfg"
}

// transient reports whether changing a path is a runtime's daily work too.
func transient(path string) bool {
	if guestpath.Within(path, "/dev") || guestpath.Within(path, "/proc") {
		return !strings.HasPrefix(path, "/dev/shm/") && !strings.HasPrefix(path, "/proc/sys")
	}
	dir, name := filepath.Split(path)
	return name == "__pycache__" || strings.HasSuffix(dir, "/__pycache__/") && strings.Contains(name, ".pyc")
}
