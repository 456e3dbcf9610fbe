package launcher

import (
	"slices"
	"strings"
	"testing"
)

// What follows -- is the server's, whatever it looks like.
func FuzzReadGuard(f *testing.F) {
	f.Add("--baseline a.lock --sandbox", "node a.js --baseline b.lock")
	f.Add("--log --baseline --allow=x --arg", "--")
	f.Fuzz(func(t *testing.T, flags, server string) {
		start := slices.Concat([]string{"mcpwitness", "proxy"}, strings.Fields(flags), []string{"--offline", "--"})
		bare, _ := ReadGuard(start)
		if full, found := ReadGuard(append(start, strings.Fields(server)...)); !found || full.Lock != bare.Lock || !slices.Equal(full.Flags, bare.Flags) {
			t.Errorf("got %+v, and without the server %+v", full, bare)
		}
	})
}
