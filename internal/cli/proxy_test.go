package cli

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
)

// A scan reads an entry's flags without the proxy's own parser.
func TestGuardSwitchesAreTheProxysOwn(t *testing.T) {
	command := newProxy()
	command.InitDefaultHelpFlag()
	command.Flags().SortFlags = true
	var switches []string
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal != "" {
			switches = append(switches, "--"+flag.Name)
		}
	})
	if got := strings.Join(switches, " "); got != launcher.GuardSwitches {
		t.Errorf("launcher.GuardSwitches should be %q", got)
	}
}
