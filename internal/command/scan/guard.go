package scan

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// lockNotChecked starts the note on a server whose lock was not found.
const lockNotChecked = "lock not checked"

// requireGuard notes in an entry's record that it must be behind a guard, and what is wrong with its
// lock. It returns a note if that could not be told.
func (s *scanner) requireGuard(server *inventory.Server, entry *record.Entry) (note string) {
	if entry.NeedsGuard = s.RequireApproved && !server.Disabled && server.Transport != ""; !entry.NeedsGuard {
		return ""
	}
	var command []string
	for _, word := range server.Command {
		command = append(command, word.Text)
	}
	guard, _ := launcher.ReadGuard(command)
	if guard.Lock == "" {
		return ""
	}
	path := guard.Lock
	certain := filepath.IsAbs(path) && !strings.ContainsAny(path, "${%") && !isShare(path)
	if !certain {
		started := s.Resolver.Locate(server)
		filled, _ := launcher.ReadGuard(started.Command)
		if path = filled.Lock; !filepath.IsAbs(path) {
			path = filepath.Join(started.Dir, path)
		}
		// A file that is there is the one meant, if the entry has a project or a folder of its own.
		if !isShare(path) && (server.Project != "" || started.Dir != s.Resolver.Dir) {
			_, err := os.Stat(path)
			certain = err == nil
		}
	}
	problem := s.lockProblem(path, guard.Command)
	switch {
	case problem == "":
	case certain:
		entry.LockError = problem
	default:
		// The client may start it in another folder, or with other variables. The proxy does not start without its lock.
		return lockNotChecked + ": where " + guard.Lock + " leads depends on the client, and from here " + problem + "; give its full path"
	}
	return ""
}

// lockProblem says why the proxy would not start a command under the lock at a path.
func (s *scanner) lockProblem(path string, command []string) string {
	if isShare(path) {
		return "it is on another machine"
	}
	// A stranger's entry may name a pipe, or a file that an error would quote.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "there is no such file"
	}
	locked, err := lock.Read(path, limit.Limits(s.Audit.Limits))
	if err != nil {
		return "it is no lock, or a damaged one"
	}
	if code := locked.Server.Code; len(command) == 0 || code != nil && code.WorkingTree {
		return ""
	}
	return locked.Server.OtherPackage(launch.Package(command))
}

// lockNotice says under the verdict how many locks were not checked.
func lockNotice(servers []report.ScanServer) string {
	count := 0
	for _, server := range servers {
		if strings.Contains(server.Note, lockNotChecked) {
			count++
		}
	}
	if count == 0 {
		return ""
	}
	return lockNotChecked + " for " + display.Count(count, "server")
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
