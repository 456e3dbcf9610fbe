// Package scan checks the servers of an inventory, each alone and then together.
package scan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/base/version"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Options adjust a scan. With the zero value it starts nothing and connects to nothing.
type Options struct {
	// Connect audits each server that is switched on.
	Connect  bool
	Resolver inventory.Resolver
	// RequireApproved reports each server that is not behind a guard with a lock.
	RequireApproved bool
	// Audit applies to each audit, and gives the gate.
	Audit mcpwitness.Options
	// Remote, if set, adds TLS settings or a login to the audit of a URL.
	Remote func(target *mcpwitness.Target, options *mcpwitness.Options, checkPeer func(netip.Addr) error) error
	// Jobs is how many servers are checked at once. The default follows the processors.
	Jobs  int
	Shard Shard
	// Journal is a file to which each result is added as it comes. Results that
	// are already in it are not made again.
	Journal string
	// Progress, if set, is told as each server is done. Calls may overlap.
	Progress func(step string)
}

// Shard is part Index, counted from 1, of Count. The zero value is the whole.
type Shard struct{ Index, Count int }

// outcome is all that is known of one server.
type outcome struct {
	Server report.ScanServer  `json:"server"`
	Errors []report.ScanError `json:"errors,omitempty"`
	standing
	// remarks are the part of the server's note that an audit does not replace.
	remarks string
}

// standing is what is needed of a server to place it among the others.
type standing struct {
	Position int `json:"position"`
	// Peer is set if its tools were seen. Tokens counts those that are offered.
	Peer   *record.Peer `json:"peer,omitempty"`
	Tokens int          `json:"tokens,omitempty"`
}

// Run checks an inventory. A server that cannot be checked is in the result's
// errors; the error returned is that of the scan itself.
func Run(ctx context.Context, found *inventory.Inventory, options Options) (*report.Scan, error) {
	log, err := openJournal(options.Journal, limit.Limits(options.Audit.Limits).OrDefault().FileBytes)
	if err != nil {
		return nil, err
	}
	s := &scanner{Options: options, servers: found.Servers, journal: log}
	outcomes, err := s.checkAll(ctx)
	if err := errors.Join(err, log.close()); err != nil {
		return nil, err
	}
	result := &report.Scan{Verdict: report.Verdict{Gate: cmp.Or(options.Audit.FailOn, rule.Medium)}, Settings: options.Audit.Settings}
	result.Notice = judge.Join(s.notice(), judge.SettingsNotice(result.Settings))
	if found.Unfinished != "" {
		result.Notice = judge.Join(result.Notice, rule.Visible(found.Unfinished)+" has a nextCursor, so the registry's list goes on in pages that were not given")
	}
	if len(found.Servers) == 0 {
		result.Searched = found.Searched
	}
	// What belongs to no server goes in the first part only.
	if options.Shard.Index <= 1 {
		result.Unrelated = found.Unrelated
		for _, problem := range found.Problems {
			result.Errors = append(result.Errors, report.ScanError(problem))
		}
		for _, settings := range found.Settings {
			read := s.readEntry(settings)
			result.Findings, result.Errors = append(result.Findings, read.Server.Findings...), append(result.Errors, read.Errors...)
		}
	}
	if options.Shard.Count > 0 {
		result.Shard = &report.Shard{Index: options.Shard.Index, Count: options.Shard.Count, Servers: len(found.Servers), Job: s.job()}
	}
	complete(result, outcomes)
	return result, nil
}

type scanner struct {
	Options
	servers []*inventory.Server
	journal *journal
}

// share returns this shard's servers, by position. Entries that are one server
// stay together, so that it is audited once in all.
func (s *scanner) share() (groups [][]int) {
	var all display.Groups[string, int]
	for position, server := range s.servers {
		all.Add(s.Resolver.Identity(server), position)
	}
	turn := 0
	for _, group := range all.All() {
		if s.Shard.Count == 0 || turn%s.Shard.Count == s.Shard.Index-1 {
			groups = append(groups, group)
		}
		turn++
	}
	return groups
}

func (s *scanner) checkAll(ctx context.Context) ([]*outcome, error) {
	groups, outcomes := s.share(), make([]*outcome, len(s.servers))
	workers, bounded := errgroup.WithContext(ctx)
	// Each audit may hold a sandbox and its memory.
	workers.SetLimit(cmp.Or(s.Jobs, min(runtime.GOMAXPROCS(0), 8)))
	var done atomic.Int64
	for _, group := range groups {
		workers.Go(func() error {
			if err := s.checkGroup(bounded, group, outcomes); err != nil {
				return err
			}
			if s.Progress != nil {
				s.Progress(fmt.Sprintf("checked %d of %d", done.Add(1), len(groups)))
			}
			return nil
		})
	}
	err := workers.Wait()
	return slices.DeleteFunc(outcomes, func(one *outcome) bool { return one == nil }), err
}

func (s *scanner) checkGroup(ctx context.Context, group []int, outcomes []*outcome) error {
	var shared *audit
	for _, position := range group {
		server := s.servers[position]
		key := digest(s.settings(), s.Resolver.Identity(server), describe(server))
		result := s.journal.recall(key)
		if result == nil {
			result = s.readEntry(server)
			if s.admit(server, result) && ctx.Err() == nil {
				if shared == nil {
					shared = s.audit(ctx, server)
				}
				shared.addTo(result, server)
			} else {
				s.requireOfEntry(result)
			}
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			if err := s.journal.add(key, result); err != nil {
				return err
			}
		}
		result.Position, outcomes[position] = position, result
	}
	return nil
}

func (s *scanner) notice() string {
	switch {
	case !slices.ContainsFunc(s.servers, func(server *inventory.Server) bool { return server.Client != inventory.Catalog }):
		return ""
	case !s.Connect:
		return "nothing was started or contacted, so the configured servers' tools and behaviour were not checked; --connect audits them"
	case s.Audit.NoSandbox:
		return "the commands ran on this machine, unconfined, because of --no-sandbox"
	}
	return ""
}

// settings identifies the options that can change a server's result.
func (s *scanner) settings() string {
	given := make([]string, 0, len(s.Resolver.Given))
	for name := range s.Resolver.Given {
		given = append(given, name)
	}
	slices.Sort(given)
	return digest(version.String(), s.Connect, s.RequireApproved, s.Resolver.Canaries, given, s.Audit.NoSandbox, s.Audit.Probe, s.Audit.MinExercised, s.Audit.StallTimeout, s.Audit.Sandbox, s.Audit.Limits, s.Audit.Settings)
}

// describe identifies an entry by what can be shown of it, so that no hash is
// made of a secret.
func describe(server *inventory.Server) string {
	rec, lines := server.Record()
	return digest(server.File, server.Line, server.Name, server.Client, server.Project, server.Disabled, server.Note,
		server.Digest, server.Only, server.Except, rec, lines)
}

func (s *scanner) job() string {
	parts := []any{s.settings()}
	for _, server := range s.servers {
		parts = append(parts, describe(server))
	}
	return digest(parts...)
}

func digest(parts ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts) // they are plain data, and a hash takes all
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
