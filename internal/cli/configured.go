package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/scan"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
)

// userResolver fills in an entry's variables from this user's own.
func userResolver(given map[string]string) inventory.Resolver {
	// An entry that needs a folder that is not known fails when it is started.
	home, _ := os.UserHomeDir()
	dir, _ := os.Getwd()
	return inventory.Resolver{Home: home, Dir: dir, LookupEnv: os.LookupEnv, Given: given}
}

// configured returns the entry that --config and --server name. The variables
// and headers that the other flags gave are added to the entry's own.
func (t *targetFlags) configured(given mcpwitness.Target) (mcpwitness.Target, error) {
	switch {
	case t.config == "" && t.server == "":
		return given, nil
	case t.config == "":
		return given, errors.New("--server needs --config, the client's file that lists it")
	case len(given.Command) > 0 || given.URL != "" || given.File != "":
		return given, errors.New("more than one target; give only one of a command, --url, --file and --config")
	}
	resolver := userResolver(given.Env)
	server, err := inventory.Select(t.config, t.server, resolver.Home, limit.Limits(t.job.Options.Limits))
	if err != nil {
		return given, err
	}
	launch, err := resolver.Resolve(server)
	if err != nil {
		return given, fmt.Errorf("%s:%d: %w", t.config, server.Line, err)
	}
	target := scan.Target(launch)
	if t.entry = server; !t.runsForReal {
		target = scan.Unguarded(target)
	}
	unconfined := t.runsForReal && t.job.Options.Sandbox.Mode == ""
	if err := scan.CheckRegistry(target, t.job.Options); err != nil && !unconfined {
		return given, fmt.Errorf("%s:%d: %w", t.config, server.Line, err)
	}
	t.job.Written = server.Written(launch)
	if target.URL == "" {
		maps.Copy(target.Env, given.Env)
		target.Header = given.Header
	} else {
		maps.Copy(target.Header, given.Header)
	}
	return target, nil
}
