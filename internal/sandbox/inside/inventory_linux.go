package inside

import (
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// mostModules bounds what a server can make the observer remember.
const mostModules = 50_000

// inventory holds the server's packages, and the modules that it has opened.
type inventory struct {
	mu      sync.Mutex
	closure *packages.Closure
	loaded  map[string]bool
	// code is the digest of the closure as it was at the hand-over, once digested is set.
	code     *record.Code
	digested bool
}

// findPackages reads the closure of the first program that has the MCP output and
// belongs to a package. The caller waits, so none of that code has run yet.
func (c *call) findPackages(program string, args []string, envp uint64) {
	if output, _ := readLink(c.proc("fd/1")); output == c.output && len(args) > 0 {
		dir, _ := readLink(c.proc("cwd"))
		c.readPackages(&channel.Spawn{Program: program, Args: args, Dir: dir, Env: c.texts(envp)})
		if c.setup.Digest {
			c.checkCode()
		}
	}
}

func (o *observer) readPackages(server *channel.Spawn) {
	o.inventory.mu.Lock()
	defer o.inventory.mu.Unlock()
	if o.inventory.closure != nil || o.setup.Confines && !o.setup.Digest {
		return
	}
	isDecoy := func(path string) bool { return o.decoys.find(new(resolve(1, path, true))) != nil }
	closure := packages.Read(packages.Command{Args: append([]string{server.Program}, server.Args[1:]...), Dir: server.Dir, Env: server.Env, Avoid: isDecoy})
	if len(closure.Packages) > 0 {
		o.inventory.closure, o.inventory.loaded = closure, map[string]bool{}
	}
}

// opened notes a file that is opened.
func (i *inventory) opened(path string) {
	if module := packages.Module(path); module != "" {
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.closure != nil && len(i.loaded) < mostModules {
			i.loaded[module] = true
		}
	}
}

// record returns nil if no package was found.
func (i *inventory) record() *record.Inventory {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.closure == nil {
		return nil
	}
	i.closure.MarkLoaded(i.loaded)
	found := i.closure.Inventory()
	found.Watched = true
	return found
}
