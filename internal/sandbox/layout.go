package sandbox

import (
	"archive/tar"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/internal/secret/project"
)

// abilities are what a launcher can do with the host's files. What it cannot
// mount is copied.
type abilities struct {
	enclosure channel.Enclosure
	uid       int
	// overlay reports whether a folder can be shown through an overlay. It is nil if none can.
	overlay func(dir string) bool
	// readable reports whether a server could read a path that was bound as it is.
	readable func(path string) bool
	// shares is set if a server writes to the host's files as the user would.
	shares bool
}

func anyPath(string) bool { return true }

func worldReadable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o005 == 0o005
}

// layout is a plan turned into mounts and files.
type layout struct {
	channel.Setup
	// copies are the host's paths that go into the archive.
	copies []string
	// unfit says why the launcher cannot carry out the plan, if it cannot.
	unfit error
}

// largestCopy is the size above which a folder of dependencies is bound read-only
// instead of copied.
const largestCopy = 96 << 20

func (p *plan) layOut(can abilities) *layout {
	l := &layout{Setup: channel.Setup{
		Version: channel.Version, Enclosure: can.enclosure, UID: can.uid, Home: p.home, Limits: p.limits, System: p.systemFiles(can.uid), Digest: p.digest,
	}}
	if p.image == "" {
		l.addSystem()
	}
	if p.laidOut = l; p.grants != nil {
		l.addGranted(p, can)
	} else {
		l.addWatched(p, can)
	}
	slices.SortFunc(l.Mounts, func(a, b channel.Mount) int { return cmp.Compare(a.Path, b.Path) })
	l.addFiles(p)
	return l
}

// addWatched makes the mounts of an audit's sandbox, in which no write lasts.
func (l *layout) addWatched(p *plan, can abilities) {
	v := p.view
	folders := slices.Concat([]string{p.home, p.project, v.dir}, v.standIns)
	places := slices.Concat(folders, slices.Collect(maps.Keys(v.links)))
	for _, t := range v.trees {
		places = append(places, t.path)
	}
	scratch := []string{"/tmp", "/tmp" + guestpath.SpareSuffix, "/var/tmp", "/dev/shm", guestpath.Outside, guestpath.StandIns, p.home}
	for _, place := range guests(places) {
		// The folders above what is shown are writable, as they are on the host.
		top, rest, _ := strings.Cut(place[1:], "/")
		isFolder := (isDir(place) || slices.Contains(folders, place)) && v.links[place] == ""
		if top = "/" + top; (rest != "" || isFolder) && !isSystem(top) && !slices.Contains([]string{"/", "/usr", "/etc", "/dev", "/proc", "/sys", "/nix", "/gnu"}, top) {
			scratch = append(scratch, top)
			if rest == "" {
				// An escape probe needs a sibling, and the root is read-only.
				scratch = append(scratch, top+guestpath.SpareSuffix)
			}
		}
	}
	scratch = append(scratch, guests(v.coveredHomes())...)
	for _, dir := range scratch {
		l.mount(channel.Mount{Kind: channel.Scratch, Path: dir})
	}
	if p.installer.downloads {
		l.mount(channel.Mount{Kind: channel.Cache, Path: cacheDir})
	}
	for _, t := range v.trees {
		l.addTree(t, can)
	}
}

// coveredHomes returns the real home folders that would show through something else.
func (v *view) coveredHomes() []string {
	return slices.DeleteFunc(slices.Clone(v.homes), func(home string) bool {
		// A service account's home, such as /usr/sbin, is no one's own.
		inSystem := isSystem(home) && len(ancestors(home)) > 3
		return !inSystem && !slices.ContainsFunc(v.trees, func(t tree) bool { return within(home, t.path) })
	})
}

// mount adds a mount, in place of any at the same path.
func (l *layout) mount(m channel.Mount) {
	l.Mounts = append(slices.DeleteFunc(l.Mounts, func(old channel.Mount) bool { return old.Path == m.Path }), m)
}

func (l *layout) bind(path string) {
	l.mount(channel.Mount{Kind: channel.Bind, Path: guest(path), Source: path})
}

func (l *layout) addSystem() {
	paths := slices.Clone(systemPaths)
	settings, _ := os.ReadDir("/etc") // what cannot be listed is not shown
	for _, entry := range settings {
		if slices.ContainsFunc(runtimeSettings, func(prefix string) bool { return strings.HasPrefix(entry.Name(), prefix) }) {
			paths = append(paths, "/etc/"+entry.Name())
		}
	}
	for _, path := range paths {
		// A container's observer may need its libraries before it can make a link.
		if target, err := os.Readlink(path); err == nil && l.Enclosure != channel.Container {
			l.System = append(l.System, channel.File{Path: path, Mode: fs.ModeSymlink, Data: target})
		} else if exists(path) {
			l.bind(path)
		}
	}
}

func (l *layout) addTree(t tree, can abilities) {
	info, err := os.Stat(t.path)
	if err != nil {
		return
	}
	runnable := !info.IsDir() && info.Mode()&0o111 != 0
	switch {
	case (!t.writable || runnable) && can.readable(t.path):
		l.bind(t.path)
	case !info.IsDir():
		l.copies = append(l.copies, t.path)
		if runnable {
			l.mount(channel.Mount{Kind: channel.Copy, Path: guest(filepath.Dir(t.path))})
		}
	case can.overlay != nil && can.overlay(t.path):
		l.mount(channel.Mount{Kind: channel.Overlay, Path: guest(t.path), Source: t.path})
	default:
		l.copies = append(l.copies, t.path)
		l.mount(channel.Mount{Kind: channel.Copy, Path: guest(t.path)})
		_ = filepath.WalkDir(t.path, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() || !project.HoldsDependencies(path) {
				return nil
			}
			if can.readable(path) && largerThan(path, largestCopy) {
				l.bind(path)
			}
			return fs.SkipDir
		})
	}
}

func largerThan(dir string, most int64) bool {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				most -= max(info.Size(), 4096)
			}
		}
		if most < 0 {
			return fs.SkipAll
		}
		return nil
	})
	return most < 0
}

// addFiles adds the links, the empty folders and the decoys, once the mounts are
// known.
func (l *layout) addFiles(p *plan) {
	v := p.view
	add := func(file channel.File) {
		switch m := l.MountOf(file.Path); {
		case m == nil && file.Path != "/":
			l.System = append(l.System, file)
		case m != nil && m.Path != file.Path && (m.Kind == channel.Scratch || m.Kind == channel.Sealed || m.Kind == channel.Copy || m.Kind == channel.Overlay && file.Decoy):
			l.Files = append(l.Files, file)
		}
	}
	for _, link := range slices.Sorted(maps.Keys(v.links)) {
		if !isSystem(link) && !v.shows(link) {
			add(channel.File{Path: guest(link), Mode: fs.ModeSymlink, Data: guest(v.links[link])})
		}
	}
	for _, dir := range guests(append([]string{v.dir, v.project}, v.standIns...)) {
		add(channel.File{Path: dir, Mode: fs.ModeDir | 0o755})
	}
	for _, d := range p.decoys {
		add(channel.File{Path: d.Path, Mode: 0o600, Data: d.content, Decoy: true})
	}
}

// writeArchive writes the copies as a tar archive, without the files that decoys
// cover and without what other mounts hide.
func (l *layout) writeArchive(out io.Writer) error {
	hidden := map[string]bool{}
	for _, file := range l.Files {
		hidden[file.Path] = file.Decoy
	}
	for _, m := range l.Mounts {
		hidden[m.Path] = m.Kind != channel.Copy
	}
	writer, room := tar.NewWriter(out), l.Limits.DiskBytes
	for _, root := range l.copies {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err == nil && hidden[guest(path)] && entry.IsDir():
				return fs.SkipDir
			case err != nil || hidden[guest(path)]:
				return nil // what we cannot read, a server could not
			}
			size, err := archiveEntry(writer, path, entry)
			if room -= size; room < 0 {
				return limit.Exceeded(DiskFlag, "a copy of %s takes more than the sandbox's %s", root, limit.Size(l.Limits.DiskBytes))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return writer.Close()
}

func archiveEntry(writer *tar.Writer, path string, entry fs.DirEntry) (size int64, err error) {
	info, err := entry.Info()
	if err != nil {
		return 0, nil // it has just been removed
	}
	header := &tar.Header{Name: guest(path), Mode: int64(info.Mode().Perm() | 0o600), ModTime: info.ModTime()}
	switch {
	case info.IsDir():
		header.Typeflag = tar.TypeDir
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(path)
		header.Typeflag, header.Linkname = tar.TypeSymlink, guest(target)
	case info.Mode().IsRegular():
		file, err := os.Open(path)
		if err != nil {
			return 0, nil
		}
		defer file.Close()
		header.Size = info.Size()
		if err = writer.WriteHeader(header); err == nil {
			_, err = io.CopyN(writer, file, header.Size)
		}
		if err != nil {
			return 0, fmt.Errorf("copying %s: %w", path, err)
		}
		return header.Size, nil
	default:
		return 0, nil // a socket, a pipe or a device
	}
	return 0, writer.WriteHeader(header)
}
