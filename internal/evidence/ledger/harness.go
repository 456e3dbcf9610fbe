package ledger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpwitness/mcpwitness/internal/display"
)

const (
	manifestFormat = "mcpwitness.harness/1"
	manifestName   = "harness.json"
)

// manifest holds the digest of every file of a harness. Its paths start from the
// ledger's folder, so they say nothing of the machine and the two can move together.
type manifest struct {
	Format  string            `json:"format"`
	Roots   []string          `json:"roots"`
	Exclude []string          `json:"exclude,omitempty"`
	Files   map[string]string `json:"files"`
}

// Change is one way in which a harness differs from an earlier one.
type Change struct {
	Path string `json:"path"`
	// How is "added", "removed" or "changed".
	How string `json:"how"`
}

// Changes lists the first differences in order of path, and counts them all.
type Changes struct {
	Count int      `json:"count"`
	First []Change `json:"first"`
}

func (c Changes) String() string {
	var parts []string
	for _, change := range c.First {
		parts = append(parts, change.Path+" "+change.How)
	}
	if more := c.Count - len(c.First); more > 0 {
		parts = append(parts, display.Number(more)+" more")
	}
	return strings.Join(parts, ", ")
}

func compare(before, after map[string]string) (changes Changes) {
	const listed = 100
	all := maps.Clone(after)
	maps.Copy(all, before)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		how := "changed"
		switch {
		case before[name] == after[name]:
			continue
		case before[name] == "":
			how = "added"
		case after[name] == "":
			how = "removed"
		}
		if changes.Count++; changes.Count <= listed {
			changes.First = append(changes.First, Change{name, how})
		}
	}
	return changes
}

// fromLedger returns a path as a manifest holds it. A link at its end is kept,
// so that pointing the link elsewhere is a change.
func (l *Ledger) fromLedger(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(resolve(l.dir), filepath.Join(resolve(filepath.Dir(absolute)), filepath.Base(absolute)))
	if err != nil {
		return "", fmt.Errorf("%s must be on the same drive as the ledger", name)
	}
	return filepath.ToSlash(relative), nil
}

// hashHarness reads the files that a manifest's roots hold today.
func (l *Ledger) hashHarness(ctx context.Context, harness *manifest) (map[string]string, error) {
	self, err := os.Stat(l.dir)
	if err != nil {
		return nil, err
	}
	walk := &walker{base: resolve(l.dir), files: map[string]string{}, skip: func(name string, info fs.FileInfo) bool {
		// The raw runs of probe and eval are output, which every run adds to.
		return os.SameFile(info, self) || info.IsDir() && info.Name() == "mcpwitness-runs" || excluded(name, harness.Exclude)
	}}
	for _, root := range harness.Roots {
		if err := walk.visit(ctx, root, nil); err != nil {
			return nil, err
		}
	}
	return walk.files, nil
}

// excluded matches each pattern against the end of a path.
func excluded(name string, patterns []string) bool {
	parts := strings.Split(name, "/")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		end := parts[max(len(parts)-1-strings.Count(pattern, "/"), 0):]
		matched, _ := path.Match(pattern, strings.Join(end, "/")) // Freeze has checked the pattern
		return matched
	})
}

// walker hashes files as a program that opened them would see them: through links.
type walker struct {
	base  string
	skip  func(name string, info fs.FileInfo) bool
	files map[string]string
}

func (w *walker) visit(ctx context.Context, name string, parents []fs.FileInfo) error {
	place := filepath.Join(w.base, filepath.FromSlash(name))
	info, err := os.Stat(place)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, fs.ErrNotExist): // what was frozen shows as removed
		return nil
	case err != nil:
		return err
	case info.Name() == ".git" || w.skip(name, info):
		return nil
	case info.Mode().IsRegular():
		if !utf8.ValidString(name) {
			name = strconv.Quote(name)
		}
		w.files[name], err = DigestFile(place)
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is not an ordinary file, so it cannot be frozen; leave it out with --exclude", place)
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return nil // a link back up
	}
	entries, err := os.ReadDir(place)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.visit(ctx, name+"/"+entry.Name(), append(parents, info)); err != nil {
			return err
		}
	}
	return nil
}

// DigestFile returns "sha256:" and the hash of a file's bytes.
func DigestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest, _, err := digestOfStream(file)
	return digest, err
}
