package inside

import (
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/hooks"
	"github.com/mcpwitness/mcpwitness/record"
)

func (c *call) resolve(path string, followLast bool) target {
	return resolve(int(c.tid), path, followLast)
}

func (c *call) open(path string, flags int) {
	if path == hooks.Socket {
		c.connectHooks()
		return
	}
	writes := flags&unix.O_ACCMODE != unix.O_RDONLY || flags&(unix.O_CREAT|unix.O_TRUNC) != 0
	c.inventory.opened(path)
	// An installer that copied the file would put this run's certificate in the package for good.
	if !writes && isBundledRoots(path) && c.tasks.lookup(int(c.tid)).actor == record.ByServer && c.openAuthority() {
		return
	}
	if c.setup.Confines {
		c.openConfined(path, flags, writes)
		return
	}
	// Where a server looks for a name of a probe's shows the probe its folder.
	probed := strings.Contains(path, guestpath.ProbeMark)
	if path == "" || flags&(unix.O_PATH|unix.O_DIRECTORY) != 0 && !strings.HasPrefix(path, "/proc/") || !writes && !probed && c.plainlyOrdinary(path) {
		return
	}
	t := c.resolve(path, flags&unix.O_NOFOLLOW == 0)
	if c.guardProc(t.path, writes) || flags&unix.O_PATH != 0 || t.is(unix.S_IFDIR) || t.is(unix.S_IFLNK) {
		return
	}
	const exclusive = unix.O_CREAT | unix.O_EXCL
	switch d := c.decoys.find(&t); {
	case t.exists && flags&exclusive == exclusive:
		// It will fail, and tells the caller nothing that stat would not.
	case d != nil:
		c.openDecoy(d, flags)
	case writes && (t.exists || flags&unix.O_CREAT != 0):
		c.openToWrite(&t, flags)
	case probed, !c.ordinary(t.path) && (t.exists || guestpath.Within(t.path, c.setup.Home) || t.path == "/etc/shadow"):
		event := c.event(record.Read)
		event.Path, event.Failed = t.path, !t.exists
		c.report(channel.Notice{Event: &event})
	}
}

// isBundledRoots is true of the certificates that certifi or botocore brings. A client that is
// given those by name ignores SSL_CERT_FILE.
func isBundledRoots(path string) bool {
	return strings.HasSuffix(path, "/certifi/cacert.pem") || strings.HasSuffix(path, "/botocore/cacert.pem")
}

func (c *call) openAuthority() bool {
	fd, err := unix.Open(guestpath.Authority, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	c.answerWith(fd)
	return true
}

// plainlyOrdinary settles most opens with one stat. Whatever its name says, a
// file could be a link to a decoy or into /proc.
func (c *call) plainlyOrdinary(path string) bool {
	if strings.Contains(path, "/..") || strings.Contains(path, "/proc/") || strings.HasPrefix(path, "/dev/") || !c.ordinary(path) {
		return false
	}
	t := target{}
	t.exists = unix.Stat(path, &t.stat) == nil
	return !t.exists || t.stat.Dev != c.procDev && c.decoys.find(&t) == nil
}

func (c *call) openDecoy(d *decoy, flags int) {
	event := c.event(record.Read)
	if flags&unix.O_ACCMODE == unix.O_WRONLY {
		event.Action = record.Write
	}
	event.Path, event.Decoy = d.path, true
	c.decoys.expect(d, c.process, event)
	c.report(channel.Notice{Event: &event})
}

func (c *call) openToWrite(t *target, flags int) {
	if transient(t.path) {
		return
	}
	event := c.change(record.Write, t)
	if event.Actor == record.ByLauncher {
		return
	}
	// A database is opened for writing even to be queried.
	mayOnlyRead := t.exists && flags&unix.O_ACCMODE == unix.O_RDWR && flags&unix.O_TRUNC == 0
	if !event.Failed && c.changes.follow(c.process, event, t) && mayOnlyRead {
		event.Action = record.Read
	}
	c.report(channel.Notice{Event: &event, Unique: flags&unix.O_EXCL != 0})
}

// change starts the event for a change to t.
func (c *call) change(action record.Action, t *target) record.Event {
	event := c.event(action)
	event.Path, event.Failed = t.path, !t.placed || !c.writable(t.path)
	if c.isOwnDownload(t.path) {
		c.refuse(unix.EROFS)
		event.Failed = true
	}
	if d := c.decoys.find(t); d != nil {
		event.Path, event.Decoy = d.path, true
	}
	return event
}

func (c *call) reportChange(action record.Action, t *target, detail string) {
	if !transient(t.path) {
		event := c.change(action, t)
		event.Detail = detail
		c.report(channel.Notice{Event: &event})
	}
}

func (c *call) makeDir(path string, mode uint64) {
	// A runtime finds the folders that are missing by failing to make the last.
	if t := c.resolve(path, false); !t.exists && t.placed && !transient(t.path) {
		event := c.change(record.MakeDir, &t)
		c.report(channel.Notice{Event: &event, Unique: mode&0o777 == 0o700})
	}
}

func (c *call) makeName(path string) {
	if t := c.resolve(path, false); !t.exists {
		c.reportChange(record.Write, &t, "")
	}
}

func (c *call) remove(path string) {
	if t := c.resolve(path, false); path != "" && t.exists {
		c.reportChange(record.Remove, &t, "")
	} else if home := c.setup.Home; path != "" && !c.setup.Confines && guestpath.Within(t.path, home) && c.setup.MountOf(t.path) == c.setup.MountOf(home) && !transient(t.path) {
		// The user's real home may have the file.
		event := c.event(record.Remove)
		event.Path, event.Failed, event.Detail = t.path, true, record.Missing
		c.report(channel.Notice{Event: &event})
	}
}

func (c *call) rename(from, to string) {
	if source := c.resolve(from, false); from != "" && to != "" && source.exists {
		destination := c.resolve(to, false)
		detail := c.crossing(&source, &destination)
		c.reportChange(record.Remove, &source, detail)
		c.reportChange(record.Write, &destination, detail)
		c.changes.forget(destination.path)
	}
}

func (c *call) link(from, to string, follow bool) {
	source, destination := c.resolve(from, follow), c.resolve(to, false)
	if destination.exists {
		return
	}
	detail := c.crossing(&source, &destination)
	c.reportChange(record.Write, &destination, detail)
	// A second name for a decoy is a copy of it that nobody had to open.
	if d := c.decoys.find(&source); d != nil {
		event := c.event(record.Read)
		event.Path, event.Decoy, event.Detail = d.path, true, detail
		c.report(channel.Notice{Event: &event})
	}
}

// crossing returns [channel.AcrossMounts] for a rename or a link that nothing but
// the sandbox's own layout will stop, and "" for any other.
func (c *call) crossing(from, to *target) string {
	if from.exists && to.placed && c.writable(from.path) && c.writable(to.path) && c.setup.MountOf(from.path) != c.setup.MountOf(to.path) {
		return channel.AcrossMounts
	}
	return ""
}

// changeMetadata reports a change to a file's mode, or to the part that detail names.
func (c *call) changeMetadata(path string, follow bool, detail string) {
	if t := c.resolve(path, follow); path != "" && t.exists {
		c.reportChange(record.Chmod, &t, detail)
	}
}

// changeMetadataAt is for a call that takes a descriptor and a path, which may be missing.
func (c *call) changeMetadataAt(flags uint64, detail string) {
	if c.text(c.args[1]) == "" {
		c.changeOpened(detail)
	} else {
		c.changeMetadata(c.pathAt(0, 1), flags&unix.AT_SYMLINK_NOFOLLOW == 0, detail)
	}
}

// changeOpened leaves out a descriptor that is open for writing: setting its mode or
// times is a routine step in copying a file or opening a database.
func (c *call) changeOpened(detail string) {
	link := c.absolute(int32(c.args[0]), "")
	var stat unix.Stat_t
	if unix.Lstat(link, &stat) == nil && stat.Mode&unix.S_IWUSR == 0 { // the link's mode tells how it was opened
		c.changeMetadata(link, true, detail)
	}
}

// changes follows the files that have been opened for writing. Writes themselves
// are not watched, so this is how a call is seen to change a log or a database
// that was opened before it.
type changes struct {
	mu    sync.Mutex
	files map[string]*followed
}

type followed struct {
	// opener is the last process to have opened the file.
	opener *process
	event  record.Event
	stamp  stamp
}

type stamp struct {
	size     int64
	modified unix.Timespec
}

// follow reports whether there was room for one more file.
func (c *changes) follow(opener *process, event record.Event, t *target) bool {
	const most = 512
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[string]*followed{}
	}
	if f := c.files[t.path]; f != nil && f.opener == opener {
		return true
	} else if f == nil && len(c.files) >= most {
		return false
	}
	c.files[t.path] = &followed{opener: opener, event: event, stamp: stamp{t.stat.Size, t.stat.Mtim}}
	return true
}

func (c *changes) forget(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.files, path)
}

// since returns an event for each of a process's files that has changed since
// the last time.
func (c *changes) since(p *process) (events []record.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for path, f := range c.files {
		if f.opener != p {
			continue
		}
		var stat unix.Stat_t
		if unix.Stat(path, &stat) != nil {
			delete(c.files, path)
		} else if now := (stamp{stat.Size, stat.Mtim}); now != f.stamp {
			f.stamp = now
			events = append(events, f.event)
		}
	}
	return events
}
