package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
)

const (
	// containerLabel is on every container and image that we make.
	containerLabel = "mcpwitness=sandbox"
	// emptyImage holds no file. On Linux the host's own system is mounted on it.
	emptyImage = "localhost/mcpwitness-empty"
	// containerUID is unlikely to be one of the host's users, whose processes would
	// count against the limit.
	containerUID = 61000
	observerPath = "/.runtime/observer"
)

var errNotInstalled = errors.New("it is not installed")

// launchContainer runs the observer as the first process of a container that has
// no network.
func (c *cell) launchContainer(ctx context.Context, p *plan) error {
	program, err := exec.LookPath(c.launcher)
	if err != nil {
		return errNotInstalled
	}
	e := engine{name: c.launcher, program: program}
	image := cmp.Or(p.image, emptyImage)
	if err := e.ensureImage(ctx, image); err != nil {
		return err
	}
	observer, err := mountableObserver()
	if err != nil {
		return err
	}
	can := abilities{enclosure: channel.Container, uid: containerUID, readable: worldReadable}
	if runtime.GOOS != "linux" {
		can.readable, can.shares = anyPath, true // the engine's file sharing ignores owners
	}
	l := p.layOut(can)
	e.removeAbandoned(ctx)
	name := containerName(os.Getpid())
	command := exec.Command(program, append(e.runArguments(name, observer, l), image, channel.ObserverFlag)...)
	command.SysProcAttr = detached()
	c.remove = func() error { return e.remove(name) }
	return c.start(ctx, command, l)
}

// mountableObserver returns the path of the Linux build, or of a copy that an engine can reach.
func mountableObserver() (string, error) {
	observer, err := linuxBuild()
	if home, _ := os.UserHomeDir(); err != nil || home == "" || hostSystem.canMount(observer, home) {
		return observer, err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return copyInto(filepath.Join(cache, "mcpwitness"), observer)
}

// copyInto keeps a program's copy in a folder up to date, and returns its path.
func copyInto(dir, program string) (string, error) {
	wanted, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	copied := filepath.Join(dir, filepath.Base(program))
	if held, err := os.ReadFile(copied); err == nil && bytes.Equal(held, wanted) {
		return copied, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return copied, files.Replace(copied, 0o755, func(out io.Writer) error {
		_, err := out.Write(wanted)
		return err
	})
}

// engine is Docker's or Podman's command.
type engine struct{ name, program string }

func (e engine) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	command, complaint := exec.CommandContext(ctx, e.program, args...), &logStart{}
	command.Stdin, command.Stderr, command.SysProcAttr, command.WaitDelay = stdin, complaint, detached(), time.Second
	output, err := command.Output()
	if err != nil {
		return "", complaint.asError()
	}
	return string(bytes.TrimSpace(output)), nil
}

// ensureImage never pulls one: that is a connection for the user to ask for.
func (e engine) ensureImage(ctx context.Context, image string) error {
	if _, err := e.run(ctx, nil, "image", "inspect", "--format", "{{.Id}}", image); err == nil {
		return nil
	}
	if _, err := e.run(ctx, nil, "ps", "--quiet"); err != nil {
		return err
	}
	if image != emptyImage {
		return fmt.Errorf("the image is missing; fetch it with: %s pull %s", e.name, image)
	}
	emptyTar := bytes.NewReader(make([]byte, 1024))
	_, err := e.run(ctx, emptyTar, "import", "--change", "LABEL "+containerLabel, "-", image)
	return err
}

func (e engine) runArguments(name, observer string, l *layout) []string {
	args := []string{
		"run", "--rm", "--interactive", "--name", name, "--label", containerLabel, "--pull", "never", "--log-driver", "none",
		"--network", "none", "--hostname", channel.Hostname, "--user", "0:0", "--workdir", "/", "--entrypoint", observerPath,
		"--security-opt", "no-new-privileges", "--cap-drop", "ALL",
		// SELinux would otherwise want the user's files relabelled.
		"--security-opt", "label=disable",
		"--mount", bindOption(observer, observerPath),
	}
	// These are the observer's. A server runs as another user, and has none.
	for capability := range strings.FieldsSeq("CHOWN DAC_OVERRIDE FOWNER KILL NET_ADMIN NET_BIND_SERVICE SETGID SETUID SYS_PTRACE") {
		args = append(args, "--cap-add", capability)
	}
	for _, m := range l.Mounts {
		options := "rw,nosuid,nodev,mode=755,size=" + strconv.FormatInt(l.sizeOf(m), 10)
		if e.name == Podman {
			options += ",notmpcopyup"
		}
		switch m.Kind {
		case channel.Bind:
			args = append(args, "--mount", bindOption(m.Source, m.Path))
		case channel.Share:
			args = append(args, "--mount", strings.TrimSuffix(bindOption(m.Source, m.Path), ",readonly"))
		case channel.Scratch:
			args = append(args, "--tmpfs", m.Path+":noexec,"+options)
		default:
			args = append(args, "--tmpfs", m.Path+":exec,"+options)
		}
	}
	return args
}

// bindOption quotes as engines expect, so that a comma in a path adds no option.
func bindOption(source, target string) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll([][]string{{"type=bind", "source=" + source, "target=" + target, "readonly"}}) // to memory
	return strings.TrimSuffix(text.String(), "\n")
}

// sizeOf is for launchers that cannot make several mounts share one size.
func (l *layout) sizeOf(m channel.Mount) int64 {
	if m.Kind == channel.Cache {
		return l.Limits.CacheBytes
	}
	return l.Limits.DiskBytes
}

// remove makes sure that a container has gone, as --rm should have seen to.
func (e engine) remove(name string) error {
	for tries := 0; ; tries++ {
		left, err := e.run(context.Background(), nil, "ps", "--all", "--quiet", "--filter", "name="+name)
		switch {
		case err == nil && left == "":
			return nil
		case tries == 3:
			return &LeftoverError{What: "the container " + name, Command: e.name + " rm --force " + name}
		}
		// The engine may be removing it already. The next look tells.
		if _, err := e.run(context.Background(), nil, "rm", "--force", name); err != nil {
			time.Sleep(300 * time.Millisecond)
		}
	}
}
