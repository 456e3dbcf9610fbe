package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
)

// Check tries one launcher by building a whole sandbox and running a program in
// it. It returns nil if that works.
func Check(ctx context.Context, launcher, image string) *Refusal {
	err := tryLauncher(ctx, launcher, image)
	if unavailable, ok := errors.AsType[*UnavailableError](err); ok {
		return &unavailable.Refusals[0]
	} else if err != nil {
		return &Refusal{Launcher: launcher, Reason: err.Error()}
	}
	return nil
}

func tryLauncher(ctx context.Context, launcher, image string) (err error) {
	// From the root, the project folder is an empty one.
	box, err := Open(ctx, Options{Command: []string{"true"}, Dir: string(os.PathSeparator), Launcher: launcher, Image: image})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	p, err := box.StartProcess(ctx)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { p.Kill() })()
	complaint, _ := io.ReadAll(p.Stderr())
	if <-p.Done(); p.Exit().Status != 0 {
		return fmt.Errorf("a trial program failed in it: %s", complaint)
	}
	return nil
}

// remedy says how to make a launcher work that failed with err.
func remedy(launcher string, err error) string {
	missing, text := errors.Is(err, errNotInstalled), strings.ToLower(err.Error())
	switch {
	case launcher == Bubblewrap && missing:
		return "install the bubblewrap package"
	case launcher == Native || launcher == Bubblewrap:
		return namespaceRemedy(launcher)
	case missing && runtime.GOOS != "linux":
		return "install Docker or Podman"
	case strings.Contains(text, "cannot connect") || strings.Contains(text, "failed to connect") || strings.Contains(text, "error during connect"):
		return "start its engine"
	case strings.Contains(text, "permission denied") && strings.Contains(text, "docker.sock"):
		return "join the docker group, or use rootless Docker"
	}
	return ""
}
