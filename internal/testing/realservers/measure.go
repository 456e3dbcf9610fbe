//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

const (
	auditTimeout   = 180 * time.Second
	listingTimeout = 30 * time.Second
	listings       = 3
)

type benchmark struct {
	binary, cache, out string
	listOnly           bool
}

type result struct {
	name string
	// started means that the audit listed a tool.
	started bool
	depth   report.Depth
	took    time.Duration
	// cutShort is set if the report says that some part had too little time.
	cutShort bool
	// listing is 0 if the server did not answer a bare listing.
	listing time.Duration
	peakMiB float64
	// findings holds the rule of each finding of medium or above.
	findings []string
	// advisory says what became of the server's, if it has one.
	advisory string
}

func (r result) timedOut() bool { return r.took >= auditTimeout || r.cutShort }

// measure returns an error only if the benchmark itself cannot go on.
func (b benchmark) measure(ctx context.Context, s server) (result, error) {
	scratch, err := os.MkdirTemp("", "realserver")
	if err != nil {
		return result{}, err
	}
	defer os.RemoveAll(scratch)
	r := result{name: s.Name}
	if s.Advisory != nil {
		r.advisory = s.Advisory.ID + ": no report"
	}
	if err := b.audit(ctx, s, scratch, &r); err != nil || s.Advisory != nil || b.listOnly {
		return r, err
	}
	var times []time.Duration
	for range listings {
		took, err := b.list(ctx, s, scratch)
		if err != nil || took == 0 {
			return r, err
		}
		times = append(times, took)
	}
	r.listing = median(times)
	return r, ctx.Err()
}

// bare prepares a command with a new home and no other variable but PATH.
func (b benchmark) bare(ctx context.Context, s server, scratch string, before ...string) (*exec.Cmd, error) {
	home, err := os.MkdirTemp(scratch, "home")
	if err != nil {
		return nil, err
	}
	// A sandboxed server is shown only what lies in its project folder.
	work := filepath.Join(s.dir(b.cache), "work")
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o755)); err != nil {
		return nil, err
	}
	argv := slices.Concat(before, s.command(b.cache, work))
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = s.dir(b.cache), []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
	return command, nil
}

func (b benchmark) audit(ctx context.Context, s server, scratch string, r *result) error {
	base := filepath.Join(b.out, s.Name)
	reportFile, recordFile := base+".report.json", base+".record.json"
	for _, stale := range []string{reportFile, recordFile} {
		if err := os.RemoveAll(stale); err != nil {
			return err
		}
	}
	words := []string{b.binary, "audit", "--timeout", auditTimeout.String(), "--record", recordFile, "--report", "json=" + reportFile}
	if b.listOnly {
		words = append(words, "--probe", "none")
	}
	for _, variable := range s.Env {
		words = append(words, "--env", variable)
	}
	command, err := b.bare(ctx, s, scratch, append(words, "--")...)
	if err != nil {
		return err
	}
	text, err := os.Create(base + ".txt")
	if err != nil {
		return err
	}
	defer text.Close()
	command.Stdout, command.Stderr = text, text
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	start := time.Now()
	if err := command.Start(); err != nil {
		return err
	}
	r.peakMiB = watchPeak(command.Process.Pid)
	_ = command.Wait() // the report says more than the status
	r.took = time.Since(start)

	data, err := os.ReadFile(reportFile)
	if err != nil {
		return ctx.Err() // a server that does not start has no report
	}
	var audited report.Report
	if err := json.Unmarshal(data, &audited); err != nil {
		return err
	}
	r.started, r.depth = audited.Depth.Tools > 0, audited.Depth
	r.cutShort = slices.ContainsFunc([]string{"time ran out", "reached its time limit"}, func(phrase string) bool { return strings.Contains(string(data), phrase) })
	for _, finding := range audited.Findings {
		if finding.Severity.AtLeast(rule.Medium) {
			r.findings = append(r.findings, finding.Rule)
		}
	}
	if s.Advisory != nil {
		serious := slices.DeleteFunc(rule.Ungroup(audited.Findings...), func(found rule.Finding) bool { return !found.Severity.AtLeast(rule.Medium) })
		r.advisory = s.Advisory.ID + ": " + s.Advisory.outcome(serious)
	}
	return nil
}

// watchPeak returns a process's own peak memory once it has ended. The kernel's
// account of a child would include the server's.
func watchPeak(pid int) (mib float64) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := strings.Cut(string(status), "VmHWM:")
		var kib float64
		if _, err := fmt.Sscan(rest, &kib); err != nil {
			return mib
		}
		mib = kib / 1024
	}
}

// list times a start, a handshake and tools/list, in namespaces that have no network.
// It returns 0 if the server does not answer.
func (b benchmark) list(ctx context.Context, s server, scratch string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, listingTimeout)
	defer cancel()
	command, err := b.bare(ctx, s, scratch)
	if err != nil {
		return 0, err
	}
	command.Env = append(command.Env, s.ListingEnv...)
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	stdin, _ := command.StdinPipe()
	stdout, _ := command.StdoutPipe()
	start := time.Now()
	if err := command.Start(); err != nil {
		return 0, err
	}
	defer func() { cancel(); _ = command.Wait() }()
	lines := bufio.NewReader(stdout)
	for _, request := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bare","version":"1"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`,
	} {
		_, _ = io.WriteString(stdin, request+"\n")
		if !awaitResponse(lines) {
			return 0, nil
		}
	}
	return time.Since(start), nil
}

func awaitResponse(lines *bufio.Reader) bool {
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return false
		}
		var message struct {
			ID     int
			Method string
		}
		if json.Unmarshal(line, &message) == nil && message.ID != 0 && message.Method == "" {
			return true
		}
	}
}
