package lock

import (
	"os"
	"path/filepath"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/audit"
	lockfile "github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// Unused returns a lock of the audited server that lies in the working folder, the server's or the
// settings', if the audit was given none. It is never applied unasked, since it may hold waivers.
func Unused(of *audit.Job, seen *record.Record) string {
	if of.BaselineFile != "" || seen.Kind == record.OfLock {
		return ""
	}
	for _, dir := range []string{".", filepath.Clean(of.Target.Dir), filepath.Dir(of.SettingsFile())} {
		entries, _ := os.ReadDir(dir) // then it has no lock
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == ".lock" && entry.Type().IsRegular() {
				if locked, err := lockfile.Read(path, limit.Limits(of.Options.Limits)); err == nil && isOf(locked, seen) {
					return path
				}
			}
		}
	}
	return ""
}

func isOf(locked *lockfile.Lock, seen *record.Record) bool {
	same := func(a, b string) bool { return a == b && a != "" }
	return same(locked.Server.Name, seen.Server.Name) || same(locked.Server.Package.Name, seen.Package.Name)
}
