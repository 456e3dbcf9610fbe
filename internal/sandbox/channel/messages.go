package channel

import (
	"io/fs"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/record"
)

// Version changes with these messages. A container may be given an observer
// from another build than the host's.
const Version = 3

// ObserverFlag is the only argument of a program that is to be the observer. A server can read it.
const ObserverFlag = "--guest-init"

// Request opens a stream. One of its pointers is set.
type Request struct {
	// Setup is followed by a tar archive of the trees that are copied, and gets
	// an [Answer].
	Setup *Setup `json:",omitempty"`
	// Spawn starts a process. The stream then carries [Order] messages to the
	// observer and [Notice] messages back.
	Spawn *Spawn `json:",omitempty"`
	// Pipe attaches the stream to a spawned process.
	Pipe *Pipe `json:",omitempty"`
	// Plant writes a file and gets an [Answer].
	Plant *File `json:",omitempty"`
	// List names a folder. Its entries come back as one message, before the [Answer].
	List *string `json:",omitempty"`
	// Inventory asks for the server's packages, as one message.
	Inventory bool `json:",omitempty"`

	// Listeners asks for the TCP addresses that servers listen at, as one message.
	Listeners bool `json:",omitempty"`
	// Connect names one of those. The observer sends true if it connects, and then relays.
	Connect *netip.AddrPort `json:",omitempty"`

	// Dial comes from the observer. The host sends true to take the connection.
	// The observer sends true when it has been made, and then relays it.
	Dial *Dial `json:",omitempty"`
	// Query comes from the observer. The host sends the DNS reply's bytes as one
	// message.
	Query *Query `json:",omitempty"`
	// Hooks comes from the observer, and names a process. The stream leads to a script in it.
	Hooks *int `json:",omitempty"`
}

// Enclosure says how much of the sandbox the launcher has built.
type Enclosure string

// The enclosures.
const (
	// Namespaces are empty, and the observer has the capabilities to fill them.
	Namespaces Enclosure = "namespaces"
	// Bubblewrap has made the mounts and system files and left no capabilities.
	// The observer asks the host's deputy for what needs one.
	Bubblewrap Enclosure = "bubblewrap"
	// Container has made the mounts. The observer is root, and the server is not.
	Container Enclosure = "container"
)

// DeputyFD is the socket on which an observer under [Bubblewrap] reaches the
// host's deputy.
const DeputyFD = 3

// Fixed places in every sandbox.
const (
	// Resolver is the name server.
	Resolver = "127.0.0.53"
	// Hostname is the sandbox's own name.
	Hostname = "workstation"
)

// Setup describes the sandbox.
type Setup struct {
	Version   int
	Enclosure Enclosure
	// UID is the user and group that servers run as.
	UID  int
	Home string
	// Mounts are sorted, so that a folder comes before what lies in it.
	Mounts []Mount
	// System holds the files and links that lie on the read-only root.
	System []File
	// Files holds those that lie in a writable mount.
	Files  []File
	Limits Limits
	// Confines is set for a server that does real work, of which only refusals are reported.
	Confines bool `json:",omitempty"`
	// Digest asks for [Notice].Code. Code, if set, is the only digest that may be started.
	Digest bool   `json:",omitempty"`
	Code   string `json:",omitempty"`
}

// Limits bound all the processes of one sandbox together.
type Limits struct {
	// Processes counts threads too.
	Processes   int
	MemoryBytes int64
	DiskBytes   int64
	// CacheBytes is the room for packages that a launcher installs.
	CacheBytes int64
}

// MountKind says what backs a mount.
type MountKind string

// The kinds of mount.
const (
	// Bind is a file or folder of the host's, read-only.
	Bind MountKind = "bind"
	// Overlay is a folder of the host's whose changes stay in memory.
	Overlay MountKind = "overlay"
	// Copy is a copy, in memory, of a folder of the host's.
	Copy MountKind = "copy"
	// Scratch is an empty folder from which no program can be run.
	Scratch MountKind = "scratch"
	// Cache is an empty folder from which programs can be run.
	Cache MountKind = "cache"
	// Share is a file or folder of the host's whose changes last.
	Share MountKind = "share"
	// Sealed is a read-only folder that holds only the way to other mounts.
	Sealed MountKind = "sealed"
)

// Mount is one part of the sandbox's file tree.
type Mount struct {
	Kind MountKind
	Path string
	// Source is the path on the host.
	Source string `json:",omitempty"`
	// FD, if set, is a mount of Source that the host has already cloned.
	FD int `json:",omitempty"`
}

// MountOf returns the mount that a clean path lies in, or nil if it lies on the
// root.
func (s *Setup) MountOf(path string) *Mount {
	for i := range slices.Backward(s.Mounts) {
		if guestpath.Within(path, s.Mounts[i].Path) {
			return &s.Mounts[i]
		}
	}
	return nil
}

// AcrossMounts is the Detail of a rename or a hard link from one of the sandbox's
// mounts to another. The kernel refuses it, though outside the two places may well
// be on one file system.
const AcrossMounts = "across mounts"

// File is a file, a folder or a symbolic link to create.
type File struct {
	Path string
	Mode fs.FileMode
	// Data is a file's content or a link's target.
	Data string `json:",omitempty"`
	// Binary follows Data, which can hold only UTF-8.
	Binary []byte `json:",omitempty"`
	// Decoy has the file watched.
	Decoy bool `json:",omitempty"`
}

// Spawn is a process to start.
type Spawn struct {
	Process int
	// Program is a path, or a name to look for on the PATH of Env and of the image.
	Program string
	Args    []string
	Env     []string
	Dir     string
	// Hooks lets the server connect to the host; see package hooks.
	Hooks bool `json:",omitempty"`
}

// Pipe names one of a process's standard streams by its descriptor.
type Pipe struct {
	Process int
	FD      int
}

// Order is sent to a process's observer, which answers each with a [Notice]
// that has Done set, after all the events that came before it. An empty order
// does only that.
type Order struct {
	Signal syscall.Signal `json:",omitempty"`
	Kill   bool           `json:",omitempty"`
	// Await waits up to Patience for the process to be idle, and for the descendants
	// to end that no earlier Await has left running.
	Await    bool          `json:",omitempty"`
	Patience time.Duration `json:",omitempty"`
	// Measure asks for [Notice].Usage.
	Measure bool `json:",omitempty"`
}

// Notice is news of a process. The first says whether it started.
type Notice struct {
	Error string        `json:",omitempty"`
	Event *record.Event `json:",omitempty"`
	// Unique is set when Event made a file in the way that mktemp does.
	Unique bool `json:",omitempty"`
	// Listening is a port that the server itself listens on.
	Listening uint16 `json:",omitempty"`
	// Bound is a Unix socket that the server itself has made.
	Bound string `json:",omitempty"`
	// Serving is set when the launchers have handed over to the server. Package is
	// then a zip archive of the files at the top of the package they installed.
	Serving bool         `json:",omitempty"`
	Package []byte       `json:",omitempty"`
	Exit    *record.Exit `json:",omitempty"`
	Done    bool         `json:",omitempty"`
	Usage   Usage        `json:",omitzero"`
	// Digested is set once, as a launcher hands over. Code is then nil if the files were not found.
	Digested bool         `json:",omitempty"`
	Code     *record.Code `json:",omitempty"`
	// Orphans answers Kill: a process had outlived the first.
	Orphans bool `json:",omitempty"`
}

// Usage is that of a process and its living descendants.
type Usage struct {
	// Ticks is processor time.
	Ticks         int
	ResidentBytes int64
}

// Dial is a TCP connection that a process is about to make.
type Dial struct {
	Process int
	To      netip.AddrPort
}

// Query is a datagram that a process sent. Only a DNS message is answered.
type Query struct {
	Process int
	To      netip.AddrPort
	Message []byte
}

// NoFile is the mode of a [File] that is planted to remove what stands at its path.
const NoFile = fs.ModeIrregular
