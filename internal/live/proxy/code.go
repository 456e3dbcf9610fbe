package proxy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/internal/judge/surface"
	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/observe"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// locked returns the code and the package that the lock pins, as far as it does.
func (j *Job) locked() lock.Server {
	if j.Policy.Baseline == nil {
		return lock.Server{}
	}
	return j.Policy.Baseline.Server
}

// checkCode refuses a command whose files on this machine are not the locked ones. What a launcher
// is yet to fetch is checked in the sandbox, and elsewhere only by its name.
func (j *Job) checkCode() (unchecked string, err error) {
	locked, target := j.locked(), j.Target
	command := packages.Command{Args: target.Command, Dir: target.Dir, Env: append(spawn.Forward(target.Env, redact.New()), os.Environ()...)}
	if len(target.Command) == 0 || locked.Code == nil && locked.Package.Name == "" || packages.IsSelf(command) {
		return "", nil
	}
	code, named := packages.CodeOf(command), launch.Package(target.Command)
	if code != nil {
		return "", j.compareCode(source.Installed(target.Command, target.Dir), code)
	}
	if named.Name == "" && !launcher.Downloads(target.Command) && j.Options.Sandbox.Image == "" {
		return "", j.compareCode(named, nil)
	}
	if change := comparePackages(locked.Package, named); change != "" {
		return "", j.otherCode(change)
	}
	checked := "nothing of it"
	switch same := locked.Package; {
	case named.Digest != "" && same.Digest != "":
		return "", nil
	case named.Version != "" && same.Version != "":
		checked = "only its name and version"
	case named.Name != "" && same.Name != "":
		checked = "only its name"
	}
	return "the command fetches the server as it starts, so " + checked + " could be compared with the lock; its files and dependencies were not checked", nil
}

// compareCode refuses what is not the locked code. An author's own working tree is only reported.
func (j *Job) compareCode(running record.Package, code *record.Code) error {
	locked := j.locked()
	change, _ := surface.CompareCode(locked.Code, code)
	change = cmp.Or(change, comparePackages(locked.Package, running))
	isAuthors := code != nil && code.WorkingTree && locked.Package.Digest == ""
	if locked.Code != nil {
		isAnother := code != nil && !code.WorkingTree && (running.Name == "" || running.Name != locked.Package.Name)
		isAuthors = locked.Code.WorkingTree && !isAnother
	}
	switch {
	case change == "" && locked.Code != nil && code == nil && !isAuthors:
		return j.otherCode("the command runs no package or program that could be compared with it")
	case change == "" && locked.Code != nil && code != nil && locked.Code.Platform != code.Platform:
		j.Notify("the lock was made on " + display.Name(locked.Code.Platform) + ", so the server's dependencies were not checked")
	case change == "":
	case isAuthors:
		j.Notify("surface/code: " + change + "; a working tree is started all the same")
	default:
		return j.otherCode(change)
	}
	return nil
}

func (j *Job) otherCode(change string) error {
	return fmt.Errorf("the server was not started, because it is other code than %s pins (surface/code): %s\n  If you meant the change, lock the server again with --review", j.BaselineFile, change)
}

// comparePackages goes by what both know.
func comparePackages(locked, running record.Package) string {
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	switch name := display.Name(running.Name); {
	case differ(record.NormalName(locked.Kind, locked.Name), record.NormalName(locked.Kind, running.Name)):
		return "the package is " + name + ", and the lock is of " + display.Name(locked.Name)
	case differ(locked.Version, running.Version):
		return name + " is version " + display.Name(running.Version) + ", and the lock is of " + display.Name(locked.Version)
	case differ(locked.Digest, running.Digest):
		return name + " has another digest than the one that was locked"
	}
	return ""
}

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
	done := filepath.Join(home, "installed")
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
	target.Env = maps.Clone(target.Env)
	maps.DeleteFunc(target.Env, func(name, _ string) bool {
		prefix, _, _ := strings.Cut(strings.ToUpper(name), "_")
		return prefix != "UV" && prefix != "PIP" && !strings.HasPrefix(strings.ToUpper(name), "NPM_CONFIG_")
	})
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
	return fmt.Errorf("%w\n  To download it again, remove %s", cmp.Or(j.compareCode(box.Package(), code), j.otherCode("its digest differs")), filepath.Dir(grants.Packages))
}
