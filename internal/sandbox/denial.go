package sandbox

import (
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// Denial is something that a server tried, and that its [Grants] do not allow.
type Denial struct {
	// Action is [record.Read], [record.Write] or [record.Connect].
	Action record.Action
	// Object is the path or the host. Grant is the least that would allow it, or "" if nothing can.
	Object, Grant string
	// OwnCode is set for a write among the server's installed packages, which no grant should allow.
	OwnCode bool
}

// noteDenied tells of an event that only the grants made fail.
func (s *Sandbox) noteDenied(event record.Event) {
	if !event.Failed {
		return
	}
	switch event.Action {
	case record.Read:
		s.denyRead(event.Path)
	case record.Write, record.MakeDir, record.Remove, record.Chmod:
		if AmongPackages(event.Path) && !s.plan.view.shares(event.Path) && s.plan.kindAt(event.Path) != channel.Scratch {
			s.deny(Denial{Action: record.Write, Object: event.Path, OwnCode: true})
			return
		}
		dir := filepath.Dir(event.Path)
		// In scratch space it may have missed a folder that only the host has.
		if kind := s.plan.kindAt(event.Path); kind == channel.Share || within(event.Path, cacheDir) || kind == channel.Scratch && !exists(dir) {
			return
		}
		denial := Denial{Action: record.Write, Object: event.Path}
		switch v := s.plan.view; {
		case v.shares(event.Path): // a protected file
		case v.checkGrant(dir) == nil:
			denial.Grant = dir
		case v.checkGrant(event.Path) == nil && (event.Action == record.MakeDir || exists(event.Path)):
			denial.Grant = event.Path
		}
		s.deny(denial)
	case record.Connect:
		// The gateway tells of all other addresses.
		if to, err := netip.ParseAddrPort(event.Address); err == nil && event.Network == "tcp" && to.Addr().IsLoopback() {
			host := "localhost:" + strconv.Itoa(int(to.Port()))
			s.deny(Denial{Action: record.Connect, Object: host, Grant: host})
		}
	default:
	}
}

// AmongPackages reports whether a path lies among installed packages, which a lock pins.
func AmongPackages(path string) bool {
	return guestpath.IsDownloaded(path) || strings.Contains(path, "/node_modules/") || strings.Contains(path, "/site-packages/")
}

// machineFiles are those that system libraries ask for, and do without.
const machineFiles = "/proc /sys /dev /run /etc/ssl /etc/pki /etc/localtime /etc/timezone /etc/locale.alias /etc/gai.conf /etc/host.conf " +
	"/etc/machine-id /etc/debian_version /etc/lsb-release /etc/gitconfig /etc/gitattributes /etc/gnutls /etc/gss"

// denyRead tells of a file that the host has and the sandbox lacks, unless it is one that
// runtimes look for as a matter of course.
func (s *Sandbox) denyRead(path string) {
	routine := slices.Contains([]string{"package.json", "pyvenv.cfg", "node_modules", "openssl.cnf"}, filepath.Base(path)) ||
		slices.ContainsFunc(strings.Fields(machineFiles), func(place string) bool { return within(path, place) })
	v := s.plan.view
	if shown := v.shows(path) && !slices.Contains(s.plan.hidden, path); routine || shown || isSystem(path) || !exists(path) {
		return
	}
	denial := Denial{Action: record.Read, Object: path}
	if v.checkGrant(path) == nil {
		denial.Grant = path
	}
	s.deny(denial)
}

func (s *Sandbox) deny(denial Denial) {
	if denied := s.plan.grants.Denied; denied != nil {
		denied(denial)
	}
}

// denyUngranted tells of the folders and files that the command names, and that are not shown.
func (s *Sandbox) denyUngranted() {
	v := s.plan.view
	for _, path := range v.given {
		if !slices.ContainsFunc(v.trees, func(t tree) bool { return t.granted && within(t.path, path) }) {
			s.denyRead(path)
		}
	}
}

var (
	saysMissing = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`ENOENT|[Nn]o such file|does not exist|not found`) })
	quotedPath  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'(/[^']+)'|(?:^|\s)(/[^\s'":,]+)`) })
)

// Missed takes the text of a server's error, and tells of the paths in it that are missing only
// from the sandbox. Many servers ask whether a file exists and never open it, which is not watched.
func (s *Sandbox) Missed(text string) {
	const mostPaths, longest = 4, 4 << 10
	if text = text[:min(len(text), longest)]; !saysMissing().MatchString(text) {
		return
	}
	for _, match := range quotedPath().FindAllStringSubmatch(text, mostPaths) {
		s.denyRead(files.Resolve(strings.Join(match[1:], "")))
	}
}

// kindAt returns the kind of the mount that a path lies in, or "" on the root.
func (p *plan) kindAt(path string) channel.MountKind {
	if m := p.laidOut.MountOf(path); m != nil {
		return m.Kind
	}
	return ""
}
