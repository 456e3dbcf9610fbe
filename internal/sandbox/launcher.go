package sandbox

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
)

// The launchers.
const (
	Native     = "native"
	Bubblewrap = "bubblewrap"
	Docker     = "docker"
	Podman     = "podman"
)

// Launchers returns the launchers' names, best first.
func Launchers() []string { return []string{Native, Bubblewrap, Docker, Podman} }

// UnavailableError means that no sandbox can be built on this machine.
type UnavailableError struct{ Attempts []Attempt }

func (e *UnavailableError) Error() string {
	lines := []string{"the sandbox cannot start:"}
	for _, attempt := range e.Attempts {
		lines = append(lines, strings.TrimSuffix(attempt.Name+": "+attempt.Reason+"; "+attempt.Remedy, "; "))
	}
	return strings.Join(lines, "\n  ")
}

// Brief gives, on one line, the reason why the best launcher failed.
func (e *UnavailableError) Brief() string {
	return e.Attempts[0].Name + ": " + e.Attempts[0].Reason
}

// LeftoverError means that a part of a sandbox could not be removed.
type LeftoverError struct {
	What string
	// Command removes it.
	Command string
}

func (e *LeftoverError) Error() string {
	return e.What + " could not be removed; remove it with: " + e.Command
}

func chooseLaunchers(name, image string) ([]string, error) {
	all := Launchers()
	switch {
	case name != "" && !slices.Contains(all, name):
		return nil, fmt.Errorf("%q is not a sandbox launcher; choose from %s", name, strings.Join(all, ", "))
	case image != "" && (name == Native || name == Bubblewrap):
		return nil, fmt.Errorf("the %s launcher cannot use a container image; choose docker or podman", name)
	case !initialised.Load():
		return nil, errors.New("the sandbox needs this program to call mcpwitness.Init first in main")
	case name != "":
		return []string{name}, nil
	case image != "":
		return []string{Docker, Podman}, nil
	}
	return all, nil
}

// launchFirst builds the sandbox with the first launcher that works.
func launchFirst(ctx context.Context, names []string, p *plan, serve func(channel.Request, *channel.Stream)) (*cell, error) {
	var unavailable UnavailableError
	for _, name := range names {
		c := &cell{launcher: name, serve: serve}
		var err error
		switch name {
		case Native:
			err = c.launchNative(ctx, p)
		case Bubblewrap:
			err = c.launchBubblewrap(ctx, p)
		default:
			err = c.launchContainer(ctx, p)
		}
		var tooLarge *limit.Error
		var leftover *LeftoverError
		switch {
		case err == nil:
			return c, nil
		case errors.As(err, &tooLarge), errors.As(err, &leftover):
			return nil, err
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		unavailable.Attempts = append(unavailable.Attempts, Attempt{Name: name, Reason: err.Error(), Remedy: remedy(name, err)})
	}
	return nil, &unavailable
}

// cell is the host's hold on a running observer.
type cell struct {
	launcher string
	serve    func(channel.Request, *channel.Stream)
	// remove, if set, clears away what outlives the launcher's process.
	remove func() error

	channel *channel.Channel
	command *exec.Cmd
	stdin   io.Closer
	stderr  *logStart
	// ended is closed when the launcher's process has.
	ended chan struct{}
	// lost is set if that was before it was asked to.
	lost, closing atomic.Bool
}

// start runs a launcher's command, and has the observer in it populate the sandbox.
// It closes the command's extra files.
func (c *cell) start(ctx context.Context, command *exec.Cmd, l *layout) error {
	if l.unfit != nil {
		closeFiles(command.ExtraFiles)
		return l.unfit
	}
	if err := c.run(command); err != nil {
		return err
	}
	// A kernel or a container engine that hangs must not hang us.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("it did not answer within 2 minutes"))
	defer cancel()
	stop := context.AfterFunc(ctx, func() { killDetached(command.Process) })
	defer stop()

	stream, err := c.channel.Open(channel.Request{Setup: &l.Setup})
	if err == nil {
		archive := bufio.NewWriterSize(stream, 64<<10)
		if err = cmp.Or(l.writeArchive(archive), archive.Flush()); err == nil || errors.Is(err, io.ErrClosedPipe) {
			err = channel.Await(stream) // which says why it stopped reading
		}
	}
	if err == nil {
		return nil
	}
	leftover := c.close()
	if errors.Is(err, channel.ErrBroken) {
		err = cmp.Or(context.Cause(ctx), c.stderr.asError())
	}
	return errors.Join(err, leftover)
}

func (c *cell) run(command *exec.Cmd) error {
	defer closeFiles(command.ExtraFiles)
	c.command, c.stderr, c.ended = command, &logStart{}, make(chan struct{})
	c.lost.Store(false)
	c.closing.Store(false)
	command.Stderr, command.WaitDelay = c.stderr, time.Second
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	c.stdin, c.channel = stdin, channel.New(stdin, channel.Host)
	go func() {
		defer close(c.ended)
		// Both errors only say that it has ended; its own words are in the log.
		_ = c.channel.Serve(stdout, c.serve)
		c.lost.Store(!c.closing.Load())
		stdin.Close()
		_ = command.Wait()
	}()
	return nil
}

func closeFiles(files []*os.File) {
	for _, file := range files {
		file.Close()
	}
}

func (c *cell) failure() error {
	if !c.lost.Load() {
		return nil
	}
	return fmt.Errorf("the sandbox's observer ended early: %w", c.stderr.asError())
}

// close relies on the observer's leaving when its input ends, which is also what
// happens if this process is killed.
func (c *cell) close() error {
	c.closing.Store(true)
	c.stdin.Close()
	select {
	case <-c.ended:
	case <-time.After(20 * time.Second):
		killDetached(c.command.Process)
	}
	if c.remove != nil {
		return c.remove()
	}
	return nil
}

// logStart keeps the start of what a launcher writes to standard error.
type logStart struct {
	mu   sync.Mutex
	text []byte
}

func (l *logStart) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p[:min(len(p), 600-len(l.text))]...)
	return len(p), nil
}

func (l *logStart) asError() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.New(cmp.Or(string(bytes.Join(bytes.Fields(l.text), []byte(" "))), "it gave no reason"))
}
