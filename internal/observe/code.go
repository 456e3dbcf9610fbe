package observe

import (
	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// digestCode takes the digest of the files that a command runs from this machine. A sandboxed
// server cannot change them, so it need not wait for that.
func digestCode(target Target, options Options) <-chan *record.Code {
	code := make(chan *record.Code, 1)
	take := func() {
		code <- packages.CodeOf(packages.Command{Args: target.Command, Dir: target.Dir, Env: spawn.Forward(target.Env, redact.New())})
	}
	switch {
	case len(target.Command) == 0 || options.CatalogOnly:
		code <- nil
	case options.NoSandbox || options.Sandbox.Mode == Auto:
		take()
	default:
		go take()
	}
	return code
}
