package record

// Code identifies the files that a command runs: a package with its dependencies, or a program.
type Code struct {
	// Digest covers all the Parts.
	Digest string `json:"digest"`
	// WorkingTree is set if the server's own code is a project's source, and not an installed copy.
	WorkingTree bool `json:"workingTree,omitempty"`
	// Platform, such as linux/amd64, decides which builds of some dependencies are installed.
	Platform string `json:"platform"`
	// Parts holds the digest of each package's files, under NAME@VERSION. Own is the key of the
	// server's own, which is "program" for a binary and "working tree" for a project's source.
	Own   string            `json:"own"`
	Parts map[string]string `json:"parts"`
}
