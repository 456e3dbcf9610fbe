package proxy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/judge/surface"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
)

// installedMark is the file that is made beside a download once it is whole.
const installedMark = "installed"

// providePackages gives a launcher a folder that lasts. A published package is downloaded into it
// once, in a sandbox that has no grant and no secret, since install scripts run before anything
// can be checked.
func (j *Job) providePackages(ctx context.Context, grants *sandbox.Grants) error {
	command, locked := j.Target.Command, j.locked()
	caches, err := os.UserCacheDir()
	if err != nil || !launcher.Downloads(command) {
		return nil //nolint:nilerr // with nowhere to keep them, each start downloads them
	}
	code := cmp.Or(locked.Code, new(record.Code))
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", command, j.Options.Sandbox.Image, locked.Package, code.Digest))
	home := filepath.Join(caches, "mcpwitness", "packages", fmt.Sprintf("%x", key[:12]))
	grants.Packages = filepath.Join(home, "files")
	if err := os.MkdirAll(grants.Packages, 0o700); err != nil || !sandbox.FetchesPackage(command) {
		return err
	}
	if !code.WorkingTree && code.Platform == "linux/"+runtime.GOARCH {
		grants.Code = code.Digest
	}
	unlock, err := files.LockFolder(ctx, home, true)
	if err != nil {
		return err
	}
	defer unlock()
	done := filepath.Join(home, installedMark)
	if _, err := os.Stat(done); err == nil {
		grants.Installed = true
		return nil
	}
	if grants.Installed, err = j.install(ctx, grants); err != nil {
		return errors.Join(err, os.RemoveAll(grants.Packages))
	} else if grants.Installed {
		return os.WriteFile(done, nil, 0o600)
	}
	return nil
}

// install reports whether what it downloaded and checked was kept.
func (j *Job) install(ctx context.Context, grants *sandbox.Grants) (kept bool, err error) {
	options, target := j.Options, j.Target
	options.Sandbox.AllowHosts, options.Sandbox.Session = nil, ""
	options.Grants = &sandbox.Grants{Packages: grants.Packages, Code: grants.Code}
	env := map[string]string{}
	maps.Copy(env, target.Env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		prefix, _, _ := strings.Cut(strings.ToUpper(name), "_")
		return prefix != "UV" && prefix != "PIP" && !strings.HasPrefix(strings.ToUpper(name), "NPM_CONFIG_")
	})
	// Byte code that Python writes later does not last, so each start would compile it all again.
	if launcher.Of(target.Command[0]).Ecosystem == launcher.Python {
		env["UV_COMPILE_BYTECODE"] = "1"
	}
	target.Env = env
	box, err := observe.Confine(ctx, target, options, func(string) {})
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, box.Abort()) }()
	if box.Sandbox == nil {
		return false, nil
	}
	if err := box.Sandbox.Install(ctx); err != nil {
		return false, box.Explain(err)
	}
	code, _ := box.Sandbox.Code()
	if err := j.compareCode(box.Sandbox.Package(), code); err != nil {
		return false, err
	}
	if j.Policy.Baseline != nil && j.locked().Code == nil {
		j.Notify("the lock has no digest of the server's files, so only what it holds of the package itself was checked; lock again to pin those and its dependencies")
	}
	return box.Sandbox.KeepsPackages(), nil
}

// explainRefusal says why the sandbox did not let a launcher start what it had kept.
func (j *Job) explainRefusal(box *sandbox.Sandbox, grants *sandbox.Grants) error {
	code, known := box.Code()
	if !known || grants.Code == "" || code != nil && code.Digest == grants.Code {
		return nil
	}
	// It was the locked code when it was downloaded, so to lock again would not help.
	change, _ := surface.CompareCode(j.locked().Code, code)
	lines := []string{"the server was not started, because its download is no longer what " + j.BaselineFile + " pins (surface/code): " + cmp.Or(change, "its digest differs")}
	home := filepath.Dir(grants.Packages)
	if changed := changedSinceInstall(grants.Packages); len(changed) > 0 {
		lines = append(lines, "Added or changed since: "+display.List(changed, 5))
	}
	aside := home + "." + time.Now().Format("20060102-150405")
	lines = append(lines, "To download it again and keep these files, run: mv "+display.Shell(home)+" "+display.Shell(aside))
	return errors.New(strings.Join(lines, "\n  "))
}

// changedSinceInstall returns the files among a download's packages that are newer than it. The
// lock has only a digest for each package, which cannot name them.
func changedSinceInstall(download string) (changed []string) {
	mark, err := os.Stat(filepath.Join(filepath.Dir(download), installedMark))
	if err != nil {
		return nil
	}
	_ = filepath.WalkDir(download, func(path string, entry fs.DirEntry, err error) error { // what cannot be read is not named
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".pyc" && guestpath.IsDownloaded(guestpath.Downloads+filepath.ToSlash(path[len(download):])) {
			if info, err := entry.Info(); err == nil && info.ModTime().After(mark.ModTime()) {
				changed = append(changed, path)
			}
		}
		return nil
	})
	return changed
}
