package stats

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/live/scenario"
)

// Captures returns the files that some paths stand for. A run's folder stands for the traffic of
// its trials, and with all also for that of their set-up and grading. Any other folder stands for
// each of its .jsonl files.
func Captures(paths []string, all bool) (captures []string, err error) {
	for _, given := range paths {
		if info, err := os.Stat(given); err != nil || !info.IsDir() {
			captures = append(captures, given) // reading it gives the error
			continue
		}
		var traffic, others []string
		err := fs.WalkDir(os.DirFS(given), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || path.Ext(name) != ".jsonl" || entry.Name() == scenario.ModelLog {
				return err
			}
			info, err := entry.Info()
			switch {
			case err != nil || !info.Mode().IsRegular() || info.Size() == 0:
			case entry.Name() == scenario.TrafficLog:
				traffic = append(traffic, filepath.Join(given, name))
			default:
				others = append(others, filepath.Join(given, name))
			}
			return err
		})
		if all || len(traffic) == 0 {
			traffic = append(traffic, others...)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", given, err)
		} else if len(traffic) == 0 {
			return nil, fmt.Errorf("%s holds no capture", given)
		}
		captures = append(captures, traffic...)
	}
	// A capture that is named twice, as by a folder and by itself, counts once.
	seen := map[string]bool{}
	return slices.DeleteFunc(captures, func(name string) bool {
		resolved := files.Resolve(name)
		again := seen[resolved]
		seen[resolved] = true
		return again
	}), nil
}
