package inside

import (
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// openConfined is open for a server that does real work. The mounts decide, so only what they
// will refuse is reported.
func (c *call) openConfined(path string, flags int, writes bool) {
	var stat unix.Stat_t
	plain := !strings.Contains(path, "/proc/") && !strings.HasPrefix(path, "/dev/")
	if path == "" || plain && !writes && unix.Stat(path, &stat) == nil && stat.Dev != c.procDev && stat.Mode&unix.S_IFMT != unix.S_IFCHR {
		return
	}
	t := c.resolve(path, flags&unix.O_NOFOLLOW == 0)
	switch m := c.setup.MountOf(t.path); {
	case c.guardProc(t.path, writes), transient(t.path):
	case writes && (t.exists || flags&unix.O_CREAT != 0):
		if !t.placed || !c.writable(t.path) || c.isOwnDownload(t.path) {
			c.reportChange(record.Write, &t, "")
		}
	// A device stands in the place of a file that is hidden.
	case t.is(unix.S_IFCHR), !t.exists && (m == nil || m.Kind == channel.Sealed || m.Kind == channel.Scratch):
		event := c.event(record.Read)
		event.Path, event.Failed = t.path, true
		c.report(channel.Notice{Event: &event})
	}
}

// isOwnDownload reports whether a confined server is about to change the packages that it runs from.
// No mount can refuse that, since its launcher must write there.
func (c *call) isOwnDownload(path string) bool {
	return c.setup.Confines && guestpath.IsDownloaded(path) && c.tasks.lookup(int(c.tid)).actor == record.ByServer
}

// seal makes the sealed mounts read-only, now that they hold their folders and links.
func seal(setup *channel.Setup) error {
	for _, m := range setup.Mounts {
		if m.Kind != channel.Sealed {
			continue
		}
		if err := unix.MountSetattr(unix.AT_FDCWD, m.Path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
			return fmt.Errorf("making %s read-only: %w", m.Path, err)
		}
	}
	return nil
}

// checkCode takes the digest of the code to which a launcher hands over, before any of it has
// run, and refuses to start it if another was asked for.
func (c *call) checkCode() {
	i := &c.inventory
	i.mu.Lock()
	defer i.mu.Unlock()
	if !i.digested {
		if i.digested = true; i.closure != nil {
			i.code = i.closure.Code()
		}
		c.tell(channel.Notice{Digested: true, Code: i.code})
	}
	if c.setup.Code != "" && (i.code == nil || i.code.Digest != c.setup.Code) {
		c.refuse(unix.EACCES)
	}
}
