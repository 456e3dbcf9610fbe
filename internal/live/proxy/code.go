package proxy

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/internal/judge/launch"
	"github.com/mcpwitness/mcpwitness/internal/judge/surface"
	"github.com/mcpwitness/mcpwitness/internal/mcp/packages"
	"github.com/mcpwitness/mcpwitness/internal/mcp/source"
	"github.com/mcpwitness/mcpwitness/internal/mcp/spawn"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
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
	if change := locked.OtherPackage(named); change != "" {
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
	change = cmp.Or(change, locked.OtherPackage(running))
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
	return fmt.Errorf("the server was not started, because it is other code than %s pins (surface/code): %s\n  If you meant the change, review it with: %s",
		j.BaselineFile, change, j.reviewCommand())
}

// reviewCommand returns the command line that locks this server again. It holds no secret.
func (j *Job) reviewCommand() string {
	redactor := redact.New()
	redactor.AddAll(j.Target.Secrets)
	redactor.AddCommand(j.Target.Command)
	redactor.AddURL(j.Target.URL)
	// The client's folder is not that of the user's shell.
	lockFile, _ := filepath.Abs(j.BaselineFile)
	dir, _ := filepath.Abs(j.Target.Dir)
	start, target := "cd "+display.Shell(dir)+" && ", append([]string{"--"}, j.Target.Command...)
	if j.Target.URL != "" {
		start, target = "", []string{"--url", j.Target.URL}
		for _, header := range slices.Sorted(maps.Keys(j.Target.Header)) {
			target = append(target, "--header-env", header+"=VARIABLE")
		}
	}
	for index, word := range target {
		// Other words stay whole, since no shell expands a quoted ~.
		if clean := redactor.Text(word); strings.Contains(clean, "[redacted:") {
			target[index] = clean
		}
	}
	return start + "mcpwitness lock --review -o " + display.Shell(lockFile) + " " + display.Shell(target...)
}
