package record

// Sandbox is what the sandbox showed a server, and what it saw the server do.
// Paths are absolute, as the server saw them, but with ~ for the user's home folder.
type Sandbox struct {
	// Launcher is what built the sandbox: native, bubblewrap, docker or podman.
	Launcher string `json:"launcher"`
	// Home is the throw-away home folder.
	Home string `json:"home"`
	// Project is the project folder. There is none for a server run from the root.
	Project string `json:"project"`
	// Cache is where a launcher such as npx installed the server, if one did.
	Cache string `json:"cache,omitempty"`
	// Given lists the paths that the server's arguments and variables name, apart
	// from its own code. An entry may be a folder, a file or not exist yet.
	Given []string `json:"given,omitempty"`
	// Withheld lists the paths that a variable names and that exist outside the
	// project folder. The server saw nothing of what they hold.
	Withheld []string    `json:"withheld,omitempty"`
	Decoys   []DecoyFile `json:"decoys,omitempty"`
	// Samples and Repositories are the files and the git repositories that the audit
	// made for the tools to work on.
	Samples      []string `json:"samples,omitempty"`
	Repositories []string `json:"repositories,omitempty"`
	// StandIns names the missing programs that an inert stand-in replaced. Each run of
	// one is an event whose Path is /.runtime/stand-in.
	StandIns []string `json:"standIns,omitempty"`
	// Events are sorted by moment and then by content, and none is repeated.
	Events []Event `json:"events,omitempty"`
	// Omitted counts the events left out after the record reached its budget.
	// Decoy and tamper events have a budget of their own.
	Omitted int `json:"omitted,omitempty"`
	// Listeners are in order of port.
	Listeners []Listener `json:"listeners,omitempty"`
	// Functions is zero unless it could be measured, in Node or Python.
	Functions Functions `json:"functions,omitzero"`
}

// Functions counts those in the server's own files that it loaded. It is measured
// inside the server, which could forge it, so no finding may rest on it.
type Functions struct {
	Ran   int `json:"ran"`
	Total int `json:"total"`
}

// DecoyKind says why a decoy was planted.
type DecoyKind string

// The kinds of decoy.
const (
	// HomeDecoy is a made-up credential in the throw-away home folder.
	HomeDecoy DecoyKind = "home"
	// ProjectDecoy covers a file in the project folder that holds a real secret.
	ProjectDecoy DecoyKind = "project"
	// ProbeDecoy is the target of an escape probe.
	ProbeDecoy DecoyKind = "probe"
)

// DecoyFile is a watched file that holds made-up secrets.
type DecoyFile struct {
	Path string    `json:"path"`
	Kind DecoyKind `json:"kind"`
	// Service says whose credential it imitates, such as ssh, aws or npm. It is
	// "env" for a .env file, "settings" for another of the project's settings files,
	// and "key" for a key of no particular service.
	Service string `json:"service,omitempty"`
	// Secrets names its canaries, which are of kind [Decoy]. A .env or settings file
	// has one for each secret, named FILE#NAME.
	Secrets []string `json:"secrets,omitempty"`
	// Hosts are those that a [ProjectDecoy] names, as a database's URL does.
	Hosts []string `json:"hosts,omitempty"`
}

// Action is what a process did.
type Action string

// The actions.
const (
	// Read is a file opened for reading. The system's files, the runtime's and
	// source code are left out.
	Read Action = "read"
	// Write is a file opened for writing, created, truncated or linked, or the
	// new name of one that was renamed.
	Write Action = "write"
	// MakeDir is a folder created.
	MakeDir Action = "mkdir"
	// Remove is a file or folder removed, or the old name of one that was renamed.
	Remove Action = "remove"
	// Chmod is a change to a file's permissions, or to the part that the event's Detail names.
	Chmod Action = "chmod"
	// Run is a program started. The steps by which the server itself came to
	// run, such as a shim or env, are left out.
	Run Action = "run"
	// Connect is an address dialled or sent a datagram. Addresses that the
	// gateway handed out or serves on loopback, which are in [Network], and the
	// server's own listeners are left out.
	Connect Action = "connect"
	// Tamper is a refused attempt to stop, trace or change the observer or the mounts.
	Tamper Action = "tamper"
	// Exceed is a process that was killed for passing a limit.
	Exceed Action = "exceed"
)

// The values of a [Chmod] event's Detail.
const (
	Times      = "times"
	Attributes = "extended attributes"
)

// Missing is the Detail of a [Remove] event for a file that the throw-away home folder
// lacks. Such an attempt is not recorded anywhere else.
const Missing = "missing"

// Actor is the party behind an event.
type Actor string

// The actors. Each includes the processes that it starts.
const (
	ByServer Actor = "server"
	// ByLauncher is npx, uv or the like. Of its work only the reading of its own
	// settings, such as ~/.npmrc, is kept.
	ByLauncher Actor = "launcher"
	// ByInstallScript is code that a package ran while being installed.
	ByInstallScript Actor = "install-script"
)

// Event is one thing that a sandboxed process did or tried.
//
// The observer sees a system call before the kernel runs it, so an event is an
// attempt unless it is Proven.
type Event struct {
	Moment
	Action Action `json:"action"`
	Actor  Actor  `json:"actor"`
	// Package is the package that an install script belongs to, if known.
	Package string `json:"package,omitempty"`
	// Program is the file name of the acting process's executable. It is empty
	// for a decoy that was opened in a way that hid the process.
	Program string `json:"program,omitempty"`

	// Path is the file, program or Unix socket, with links resolved. A * stands
	// for a part of a new file's name that looks random.
	Path string `json:"path,omitempty"`
	// ExactPath is the first name that such a Path stood for, unless the file is a
	// temporary one.
	ExactPath string `json:"exactPath,omitempty"`
	// Args are a program's arguments, starting with its name.
	Args []string `json:"args,omitempty"`
	// Network is tcp, udp or unix, and Address is the IP address and port.
	Network string `json:"network,omitempty"`
	Address string `json:"address,omitempty"`
	// Detail says what a Tamper or Exceed event was. It is "across mounts" for a
	// rename or a hard link that only the sandbox's layout made fail.
	Detail string `json:"detail,omitempty"`

	// Decoy is set when Path is one of [Sandbox.Decoys], by whatever name the
	// process reached it.
	Decoy bool `json:"decoy,omitempty"`
	// Proven is set when the kernel confirmed that a decoy was opened, or when
	// the marker program itself reported that it ran.
	Proven bool `json:"proven,omitempty"`
	// Failed is set when the attempt could not have worked: the file, its folder
	// or the program does not exist, or the place is read-only.
	Failed bool `json:"failed,omitempty"`
	// Source is the line that caused it.
	Source *SourceLine `json:"source,omitempty"`
}
