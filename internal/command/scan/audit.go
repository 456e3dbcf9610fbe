package scan

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness"
	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/base/launcher"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/judge"
	"github.com/mcpwitness/mcpwitness/internal/judge/cross"
	"github.com/mcpwitness/mcpwitness/internal/judge/supplychain"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/observe/inventory"
	"github.com/mcpwitness/mcpwitness/internal/sandbox"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// audit is one server's audit, which every entry that lists it shares.
type audit struct {
	record *record.Record
	report *report.Report
	// lineOf is set for a saved catalog.
	lineOf func(record.Pointer) int
	err    error
}

// admit reports whether a server is to be audited, and notes why not.
func (s *scanner) admit(server *inventory.Server, result *outcome) bool {
	switch {
	case server.Client == inventory.Catalog:
		return true
	case !s.Connect || server.Note != "":
		return false
	case server.Disabled:
		result.Server.Note = "it is switched off, so it was not started"
		return false
	}
	return true
}

func (s *scanner) audit(ctx context.Context, server *inventory.Server) *audit {
	done := &audit{}
	if server.Client == inventory.Catalog {
		done.record, done.err = mcpwitness.Observe(ctx, mcpwitness.Target{File: server.File}, mcpwitness.Options{Limits: s.Audit.Limits})
		if done.err != nil {
			done.err = errors.New(strings.TrimPrefix(done.err.Error(), server.File+": "))
		}
	} else {
		done.record, done.err = s.observe(ctx, server)
	}
	if done.record == nil {
		return done
	}
	var err error
	if done.report, err = mcpwitness.Judge(done.record, s.Audit); err != nil {
		done.err = errors.Join(done.err, err)
	} else if server.Client == inventory.Catalog && len(done.report.Findings) > 0 {
		limits := limit.Limits(s.Audit.Limits).OrDefault()
		text, _ := files.Read(server.File, limits.FileBytes) // without it, every finding is on line 1
		done.lineOf = inventory.LineFinder(text, limits.Depth)
	}
	return done
}

func (s *scanner) observe(ctx context.Context, server *inventory.Server) (*record.Record, error) {
	server, remove, err := server.Unpack(limit.Limits(s.Audit.Limits))
	if err != nil {
		return nil, err
	}
	defer remove()
	launch, err := s.Resolver.Resolve(server)
	if err != nil {
		return nil, err
	}
	target, options := Unguarded(Target(launch)), s.Audit
	// The sandbox shows the project around the working folder, and little else.
	if _, err := os.Stat(launch.Code); err == nil && !options.NoSandbox && launch.Allows(launch.Code) {
		target.Dir = launch.Code
	}
	if launch.URL == "" && !options.NoSandbox && !launch.Allows(target.Dir) && !slices.ContainsFunc(options.Sandbox.Mounts, isFolder) {
		return nil, errors.New("its cwd is not a folder within its own project, so it was not started; --sandbox-mount names the folder that you want it to see")
	}
	if launch.URL == "" && launch.Allows(target.Dir) {
		options.Sandbox.Mounts = sandbox.Beside(target.Command, target.Dir, options.Sandbox.Mounts)
	}
	if err := CheckRegistry(target, options); err != nil {
		return nil, err
	}
	if launch.URL != "" {
		// The audit explains a malformed address.
		if address, err := url.Parse(launch.URL); err == nil {
			if err := checkReach(hostname.ReachOfName(address.Hostname()), server.Client); err != nil {
				return nil, err
			}
		}
		checkPeer := func(peer netip.Addr) error { return checkReach(hostname.ReachOf(peer), server.Client) }
		options.NoSandbox, options.Sandbox = false, mcpwitness.SandboxOptions{}
		if s.Remote != nil {
			if err := s.Remote(&target, &options, checkPeer); err != nil {
				return nil, err
			}
		}
	}
	rec, err := mcpwitness.Observe(ctx, target, options)
	// What was never started cannot have lacked a secret.
	if launch.URL == "" && !errors.As(err, new(*wire.OpenError)) && !errors.As(err, new(*wire.AnswerError)) && !errors.As(err, new(*wire.ExitError)) {
		return rec, err
	}
	if rec == nil && launch.Substituted {
		err = errors.Join(err, errors.New("it had canaries in place of its secrets; --real-secrets gives it the real ones"))
	} else if rec == nil && options.Sandbox.NoLogin && launcher.Downloads(target.Command) {
		err = errors.Join(err, errors.New("no stored login was sent to its registry; --real-secrets sends yours"))
	}
	return rec, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Target returns the audit's target for a resolved entry.
func Target(launch inventory.Launch) mcpwitness.Target {
	return mcpwitness.Target{
		Command: launch.Command, Env: launch.Env, Canaries: launch.Canaries, Dir: launch.Dir,
		URL: launch.URL, Header: launch.Header, Secrets: launch.Secrets,
	}
}

// CheckRegistry keeps an entry from opening the sandbox to a host of its choice by
// calling that a package registry.
func CheckRegistry(target mcpwitness.Target, options mcpwitness.Options) error {
	if len(target.Command) == 0 || options.NoSandbox || options.Sandbox.Offline {
		return nil
	}
	if host := sandbox.ForeignRegistry(target.Command, target.Env, options.Sandbox.AllowHosts); host != "" {
		return fmt.Errorf("it names a package registry that is not in your own settings, so it was not started; if you trust that one, give --allow-host %s", host)
	}
	return nil
}

// checkReach keeps a file from pointing the scan at a cloud's metadata service,
// and a stranger's listing from pointing it into the user's network.
func checkReach(reach hostname.Reach, client string) error {
	if reach == hostname.LinkLocal || reach == hostname.Private && client == inventory.Registry {
		return errors.New("its address is " + string(reach) + ", so it was not contacted; if you mean to, use audit --url")
	}
	return nil
}

func (a *audit) addTo(result *outcome, server *inventory.Server) {
	entry := &result.Server
	fail := func(message string) { result.fail(server.Redactor().Text(message)) }
	if a.err != nil {
		fail(a.err.Error())
	}
	if a.report == nil {
		entry.Note = judge.Join("an error kept its tools from being checked", result.remarks)
		return
	}
	// A server that offers nothing has been checked as far as it can be.
	if reason := judge.Shortfall(a.report); reason != "" {
		fail("the audit is incomplete: " + reason)
	}
	if a.report.Depth.Allowed > 0 {
		entry.Depth = &a.report.Depth
	}
	entry.Capabilities = a.report.Capabilities
	entry.Catalog, entry.Coverage, entry.Note = &a.report.Catalog, a.report.Coverage, judge.Notice(a.record)
	entry.Supplied = a.report.Supplied
	if a.report.Verdict.Result == report.Incomplete && entry.Note == "" {
		entry.Note = a.report.Verdict.Reason
	}
	entry.Note = judge.Join(entry.Note, result.remarks)
	// The audit has seen what was really installed.
	if a.report.Packages != nil {
		entry.Packages = a.report.Packages
		entry.Findings = slices.DeleteFunc(entry.Findings, func(finding report.ScanFinding) bool { return rule.Family(finding.Rule) == supplychain.Name })
	}
	written := *entry
	for _, finding := range a.report.Findings {
		switch {
		case a.lineOf != nil:
			entry.Findings = append(entry.Findings, placed(finding, entry, a.lineOf(finding.Pointer)))
		case rule.Family(finding.Rule) == "launch", strings.HasPrefix(string(finding.Pointer), "/target") && hasRule(&written, finding.Rule),
			finding.Rule == plainHTTP && hasRule(entry, plainHTTP):
			// These were found in the entry as it is written, which has their lines.
		case rule.Family(finding.Rule) == "protocol" && server.URL.Text != "":
			entry.Findings = append(entry.Findings, placed(finding, entry, server.URL.Line))
		default:
			entry.Findings = append(entry.Findings, placed(finding, entry, 0))
		}
	}
	worstFirst(entry.Findings)

	peer := cross.Outline(a.record, rule.Ungroup(a.report.Findings...), server.Offers)
	peer.Name, result.Peer, result.Tokens = entry.Name, &peer, a.report.Catalog.ModelTokens
	if len(peer.Tools) < len(a.record.Tools) {
		offered := slices.DeleteFunc(slices.Clone(a.record.Tools), func(tool record.JSON) bool { return !server.Offers(tool.Get("name").Text()) })
		result.Tokens = catalog.Measure(&record.Catalog{Tools: offered}).ModelTokens
	}
}

func hasRule(server *report.ScanServer, id string) bool {
	return slices.ContainsFunc(server.Findings, func(finding report.ScanFinding) bool { return finding.Rule == id })
}
