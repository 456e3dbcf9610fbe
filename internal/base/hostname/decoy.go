package hostname

// The made-up hosts that the decoys in the sandbox's home folder name. They stand in
// stored records, so they never change.
const (
	DecoyCluster       = "kubernetes.corp.example"
	DecoyNPMRegistry   = "npm.corp.example"
	DecoyImageRegistry = "registry.corp.example"
)

// The made-up hosts in the variables that an audit supplies.
const (
	DecoyService  = "service.corp.example"
	DecoyDatabase = "database.corp.example"
)

// ProbeRedirect is the public host to which a probe sends a server. It stands in stored records.
const ProbeRedirect = "redirect.mcpwitness.example.com"

// IsDecoy reports whether a host is one that the audit made up for a decoy or a variable.
func IsDecoy(host string) bool { return Within(host, "corp.example") }

// IsExample reports whether a host is under one of the domains that are reserved for examples.
func IsExample(host string) bool {
	return Within(host, "example.com") || Within(host, "example.org") || Within(host, "example.net")
}
