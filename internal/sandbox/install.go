package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// FetchesPackage reports whether a command downloads a published package and runs that, as npx
// does. Another launcher, such as uv run, may download only what a project needs.
func FetchesPackage(command []string) bool {
	name := launcher.Name(command[0])
	runsProject := name == "go" || name == "deno" || name == "uv" && !slices.Contains(command, "tool")
	return launcher.Downloads(command) && !runsProject
}

// handedOver holds the digest of the code to which a launcher first handed over.
type handedOver struct {
	once sync.Once
	code *record.Code
	// known is closed once code is set, which may be to nil.
	known chan struct{}
}

func (h *handedOver) set(code *record.Code) {
	h.once.Do(func() {
		h.code = code
		close(h.known)
	})
}

// Code returns the digest of what a launcher installed, which is nil if its files were not found.
// It is not known until the launcher has handed over, nor without [Options].Digest.
func (s *Sandbox) Code() (code *record.Code, known bool) {
	select {
	case <-s.handedOver.known:
		return s.handedOver.code, true
	default:
		return nil, false
	}
}

// KeepsPackages reports whether what is written in a launcher's cache outlasts the sandbox.
func (s *Sandbox) KeepsPackages() bool { return s.plan.kindAt(cacheDir) == channel.Share }

// Install runs the command until its launcher hands over to the server. It needs [Options].Digest.
func (s *Sandbox) Install(ctx context.Context) error {
	p, err := s.StartProcess(ctx)
	if err != nil {
		return err
	}
	defer p.Kill()
	said, heard := &logStart{}, make(chan struct{})
	// A copy ends with the process, and has no error to report.
	go func() { _, _ = io.Copy(io.Discard, p.Stdout()) }()
	go func() {
		defer close(heard)
		_, _ = io.Copy(said, p.Stderr())
	}()
	err = p.Stdin().Close()
	select {
	case <-s.handedOver.known:
	case <-p.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if _, known := s.Code(); !known {
		p.Kill()
		<-heard
		return errors.Join(fmt.Errorf("the launcher started no server: %w", said.asError()), err)
	}
	return nil
}
