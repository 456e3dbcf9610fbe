package record

// Footprint is what a tool was seen to reach for in the sandbox. Its lists are
// sorted.
type Footprint struct {
	Hosts []string `json:"hosts,omitempty"`
	// Supplied are those of the Hosts that only one of the audit's own arguments led to.
	Supplied []string `json:"supplied,omitempty"`
	// Programs are file names, since their folders differ between machines.
	Programs []string `json:"programs,omitempty"`
}

// Footprints holds a footprint, by name, for each tool that was watched. The
// empty name stands for the server itself, outside any tool's call.
type Footprints map[string]Footprint

// Package is a published form of a server.
type Package struct {
	// Kind is where it comes from: npm, pypi, image and so on.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Version is the version or tag, if it is known.
	Version string `json:"version,omitempty"`
	// Digest is the package's integrity string or the image's digest, if known.
	Digest string `json:"digest,omitempty"`
}
