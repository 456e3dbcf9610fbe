package inventory

import (
	"os"
	"path/filepath"
	"slices"
)

// fence returns the folder that a file speaks for, or "" if the file is the user's
// own: one that a client keeps for them, or that they named and no project holds.
func (s source) fence() string {
	if s.own {
		return ""
	}
	file, _ := filepath.Abs(s.file)
	folders := upToRepository(filepath.Dir(file))
	top := folders[len(folders)-1]
	home, _ := os.UserHomeDir()
	if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil && top != home {
		return top
	}
	switch {
	case s.Scope == projectScope:
		return s.root
	case s.named && s.Scope != pluginScope:
		return ""
	}
	return filepath.Dir(file)
}

// fences returns the folders that an entry may show the sandbox, or nil for any.
func (w *resolution) fences() []string {
	server := w.server
	if server.fence == "" && server.Client != Registry && server.Client != Bundle {
		return nil
	}
	return []string{server.fence, server.root}
}

// Allows reports whether the entry may have the sandbox show a folder. A file that
// came with a project, a plugin or a package may not look beyond it, by a link either.
func (l Launch) Allows(dir string) bool {
	resolve := func(path string) string {
		absolute, _ := filepath.Abs(path)
		resolved, _ := filepath.EvalSymlinks(absolute)
		return resolved
	}
	dir = resolve(dir)
	return l.fences == nil || dir == resolve(l.usual) || slices.ContainsFunc(l.fences, func(fence string) bool {
		rest, err := filepath.Rel(resolve(fence), dir)
		return fence != "" && dir != "" && err == nil && filepath.IsLocal(rest)
	})
}
