package scan

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/record"
)

// requireGuard notes in an entry's record that it must be behind a guard, and what is wrong with its lock.
func (s *scanner) requireGuard(server *inventory.Server, entry *record.Entry) {
	if entry.NeedsGuard = s.RequireApproved && !server.Disabled && server.Transport != ""; !entry.NeedsGuard {
		return
	}
	var command []string
	for _, word := range server.Command {
		command = append(command, word.Text)
	}
	// Where another path leads depends on the client. The proxy does not start without its lock.
	if guard, _ := launcher.ReadGuard(command); filepath.IsAbs(guard.Lock) && !strings.ContainsAny(guard.Lock, "${%") {
		// A stranger's entry may name a pipe, or a file that an error would quote.
		if info, err := os.Stat(guard.Lock); err != nil || !info.Mode().IsRegular() {
			entry.LockError = "there is no such file"
		} else if _, err := lock.Read(guard.Lock, limit.Limits(s.Audit.Limits)); err != nil {
			entry.LockError = "it is no lock, or a damaged one"
		}
	}
}

// Unguarded returns the server behind mcpwitness's own proxy, which is what an audit is about.
// Any other target is returned as it is.
func Unguarded(target mcpwitness.Target) mcpwitness.Target {
	guard, _ := launcher.ReadGuard(target.Command)
	if len(guard.Command) == 0 {
		return target
	}
	if target.Command = guard.Command; filepath.IsAbs(guard.Dir) {
		target.Dir = guard.Dir
	} else if guard.Dir != "" {
		target.Dir = filepath.Join(target.Dir, guard.Dir)
	}
	return target
}
