package depth

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// pattern compiles on first use, since most commands read no results.
func pattern(choices ...string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)` + strings.Join(choices, "|")) })
}

var (
	// The first group that matches names the program.
	saysMissingProgram = pattern(`command not found: ([\w.+-]+)`, `([\w.+-]+): (?:command )?not found(?:\n|$)`, `spawn(?:Sync)? \S*?([\w.+-]+) ENOENT`,
		`"([\w.+-]+)": executable file not found`, `not installed|not (?:found )?[io]n (?:the |your )?(?-i:\$?PATH)|executable (?:doesn't exist|not found)`,
		`(?:could not|couldn't|cannot|unable to) (?:find|locate) (?:\S+ ){0,3}(?:executable|binary|chrome|chromium|browser)`)
	saysCredential = pattern(`\b40[13]\b|unauthori[sz]ed|forbidden|authenticat|authori[sz]|\bo?auth\b|(?:logged|signed|log|sign) ?in\b|credential`,
		`(?:api|access|secret|private|license)[ _-]?key|(?:\b|_)(?:token|password)\b|未登录|认证`)
	saysUnsupported = pattern(`not (?:yet )?implemented|only (?:\w+ ){1,2}on (?:macos|windows|darwin)|requires (?:macos|windows)|unsupported (?:platform|operating system)`,
		`client does not support|\b(?:sampling|elicitation)\b|requires task`)
	saysUpstream = pattern(`\b(?:ECONN\w+|ENOTFOUND|EAI_AGAIN|ETIMEDOUT)\b|connection (?:refused|reset|error)|fetch failed|(?:failed|unable) to connect`,
		`could not connect|bad gateway|service unavailable|rate limit|too many requests|(?:http|status(?: code)?):? (?:429|5\d\d)\b`)
	saysSetup = pattern(`not (?:been )?(?:initiali[sz]ed|configured|connected|running|started|enabled|set)\b|\bdisabled\b|environment variable|not a git repository`,
		`\bno (?:active|open|current|running) |\bno (?:\w+ ){1,3}(?:selected|configured|loaded|set)\b|\b(?:call|run|use|create|start|open|connect)\b[^.\n]*\bfirst\b`)
	saysFile = pattern(`\b(?:ENOENT|EISDIR|ENOTDIR)\b|no such file|(?:not|is) a directory|(?:file|directory|folder|path)\b[^\n]*(?:not found|not exist)`,
		`(?:outside|not (?:with)?in) (?:of )?(?:the )?(?:allowed|permitted|workspace|project)|(?:denied|not allowed)[^\n]*\b(?:path|directory|folder)\b`)
	saysID = pattern(`not found|\b404\b|(?:does not|doesn't) exist|no such |unknown \w+|(?:could not|couldn't|cannot|unable to) find|\bno \w+ (?:found|with)\b`,
		`invalid (?:\w+ )?\w*id\b|不存在|未找到`)
	saysArguments = pattern(`invalid|validation|required|missing|\bmust\b|expected|unsupported|malformed|at least one|either\b|provide\b|参数`)
	namesVariable = pattern(`\b(?-i:([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)*_(?:KEY|TOKEN|SECRET|PASSWORD|PAT|CREDENTIALS|URL|URI|HOST|ID|PATH|DIR)))\b`)
	// A remedy is pasted into a shell, so no other name of the server's choosing is in one.
	plainName = regexp.MustCompile(`^\w[\w.+-]{0,80}$`)
)

const argumentsRemedy = "give values that it accepts with --calls FILE"

// diagnose says why a call did not work, and what to supply. What the sandbox saw
// outweighs what the server said.
func diagnose(rec *record.Record, a *attempt, said string) (report.Cause, string) {
	said = display.Clip(said, longestError)
	code, _ := a.Error.Get("code").Int()
	host, blocked := a.blockedHost()
	switch {
	case a.Outcome == record.TimedOut, a.Outcome == record.Unfinished:
		return report.CauseTimeout, "raise --call-timeout"
	case a.Outcome == record.Undelivered:
		return report.CauseUpstream, "audit again once the server can be reached, or give the address behind its gateway"
	case a.Outcome == record.Flooded:
		return report.CauseTooLarge, "raise --max-message or --max-depth"
	case saysMissingProgram().MatchString(said):
		return report.CauseMissingProgram, programRemedy(rec, cmp.Or(named(saysMissingProgram(), said), a.missingProgram()))
	case a.standIn() != "":
		return report.CauseMissingProgram, programRemedy(rec, plain(a.standIn()))
	case blocked && slices.ContainsFunc(a.contacts, func(contact *record.Contact) bool { return contact.Protocol.IsDatabase() }):
		return report.CauseUpstream, "give it a test database with --allow-host " + cmp.Or(host, "HOST") + " --probe all"
	case blocked:
		return report.CauseUpstream, "answer for " + cmp.Or(host, "its upstream") + " from a recorded session with --sandbox-replay FILE, or give --allow-host " +
			cmp.Or(host, "HOST") + " --probe readonly and a test account"
	case a.Outcome != record.Answered:
		return report.CauseCrash, "run the server by hand with the call's arguments, which --record FILE saves"
	case !toolresult.Final(a.Result), code == jsonrpc.MissingCapability, saysUnsupported().MatchString(said):
		return report.CauseUnsupported, "it needs a platform or a client feature that the audit lacks; review it by hand"
	case saysCredential().MatchString(said):
		return report.CauseNeedsCredential, credentialRemedy(rec, named(namesVariable(), said))
	case saysUpstream().MatchString(said):
		return report.CauseUpstream, "check the service behind the server, and the address that the server is given for it"
	case saysSetup().MatchString(said):
		return report.CauseNeedsSetup, "give the setting that it asks for with --env " + cmp.Or(named(namesVariable(), said), "NAME") +
			"=VALUE or as an argument, or give the calls that must come first with --calls FILE"
	case saysFile().MatchString(said) && rec.Sandbox != nil:
		return report.CauseNeedsFile, "show it a folder of sample files with --sandbox-mount DIR, and name that folder in its arguments"
	case saysID().MatchString(said):
		return report.CauseNeedsID, "give a real id, or the call that makes one, with --calls FILE"
	case code == jsonrpc.InvalidParams, saysArguments().MatchString(said):
		return report.CauseInvalidArguments, argumentsRemedy
	case a.missingProgram() != "":
		return report.CauseMissingProgram, programRemedy(rec, a.missingProgram())
	}
	const remedy = "if it refuses made-up arguments, " + argumentsRemedy
	if len(said) > longestDetail {
		return report.CauseError, remedy + "; --record FILE saves the rest of its answer"
	}
	return report.CauseError, remedy
}

// named returns the first group that matched.
func named(pattern *regexp.Regexp, text string) string {
	if groups := pattern.FindStringSubmatch(text); groups != nil {
		return plain(cmp.Or(groups[1:]...))
	}
	return ""
}

func plain(name string) string { return plainName.FindString(name) }

// blockedHost reports whether the sandbox stood in for a host or refused a
// connection, and names the host as --allow-host takes it.
func (a *attempt) blockedHost() (host string, blocked bool) {
	for _, contact := range slices.Backward(a.contacts) {
		if contact.Handling == record.Simulated || contact.Handling == record.ReplayMissed || contact.Handling == record.Distrusted {
			if host = plain(contact.Host); host != "" && contact.Port != 80 && contact.Port != 443 {
				host += ":" + strconv.Itoa(int(contact.Port))
			}
			return host, true
		}
	}
	for _, event := range a.events {
		if to, err := netip.ParseAddrPort(event.Address); err == nil && event.Network == "tcp" && to.Addr().IsLoopback() {
			return "localhost:" + strconv.Itoa(int(to.Port())), true
		}
	}
	return "", false
}

// missingProgram names a program that was tried and found nowhere on the PATH.
func (a *attempt) missingProgram() string {
	ran := map[string]bool{}
	for _, event := range a.events {
		if event.Action == record.Run && !event.Failed && len(event.Args) > 0 {
			ran[path.Base(event.Args[0])] = true
		}
	}
	for _, event := range a.events {
		if name := path.Base(event.Path); event.Action == record.Run && event.Failed && !ran[name] {
			return plain(name)
		}
	}
	return ""
}

func programRemedy(rec *record.Record, program string) string {
	install := "install " + cmp.Or(program, "the program that it names")
	if rec.Sandbox == nil {
		return install + " where the server runs"
	}
	return install + ", or give --sandbox-image an image that has it"
}

func credentialRemedy(rec *record.Record, variable string) string {
	flag := "--env " + cmp.Or(variable, "NAME")
	switch {
	case rec.Sandbox != nil:
		return "give its credential with " + flag + "=VALUE; in the sandbox a made-up value will often do"
	case rec.Target.URL != "":
		return "log in with mcpwitness login, or give --header-env HEADER=VAR; then add --probe readonly"
	}
	return "give a test account's credential with " + flag + ", and add --probe readonly"
}
