package triage

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Origin is where an imported finding was first seen. It is empty for one that was written by hand.
type Origin struct {
	// Found is the finding as its report has it, with those that share its cause.
	Found rule.Finding
	probe *report.Probe
	// record is that of the run, if the ledger has it.
	record record.JSON
}

// Origin reads a finding's from the ledger.
func (b *Board) Origin(book *ledger.Ledger, finding *Finding) (origin Origin, err error) {
	source := finding.Claim.Source
	if source == nil {
		return origin, nil
	}
	from, err := b.original(book, finding)
	if err != nil {
		return origin, err
	}
	for _, group := range from.Findings {
		members := rule.Ungroup(group)
		if at := slices.IndexFunc(members, func(found rule.Finding) bool { return found.Fingerprint == source.Fingerprint }); at >= 0 {
			origin.Found = members[at]
			origin.Found.Also, origin.probe = slices.Delete(members, at, at+1), probeOf(from, origin.Found)
		}
	}
	if run := b.runs[finding.History[0].Run]; run != nil {
		content, err := run.Read(book, ledger.RecordName)
		origin.record = record.JSON(content)
		return origin, err
	}
	return origin, nil
}

// Reproduction adds the steps by which anyone can see the finding, with none of the auditor's files.
func (f *Finding) Reproduction(page *paper.Paper, origin Origin) {
	target := origin.record.Get("target")
	start(page, target)
	var calls string
	switch found := origin.Found; {
	case origin.probe != nil:
		calls = scripted(page, origin.probe)
	case found.Reproduce != nil:
		calls = send(page, paper.Own("Send:"), found.Reproduce.Sequence()...)
	case strings.HasPrefix(string(found.Pointer), "/calls/"):
		var call record.Request
		if json.Unmarshal([]byte(origin.record.At(record.Pointer("/calls").Key(found.Pointer.Steps()[1]))), &call) == nil {
			calls = send(page, paper.Own("Send:"), call)
		}
	case found.Rule != "" && !f.NeedsCalls() && strings.HasPrefix(string(found.Pointer), "/tools"):
		page.Paragraph("Send %s, and read %s in its result.", paper.Code("tools/list"), paper.Code(string(found.Pointer)))
	case found.Tool != "":
		calls = send(page, paper.Own("Send:"), ordinaryCall(origin.record, found.Tool)...)
	}
	page.List(legend(calls)...)
	page.Listing("text", f.Claim.Steps)
	if reproduced := f.last(Reproduce, ""); reproduced != nil && reproduced.byHand() {
		page.Listing("text", reproduced.Note)
	}
	if origin.probe == nil && target.Exists() {
		page.Paragraph("Or let mcpwitness do all of that:")
		page.Listing("sh", display.Shell(append([]string{"mcpwitness", "audit"}, targetWords(origin.record)...)...))
	}
}

func start(page *paper.Paper, target record.JSON) {
	var command, variables []string
	for _, word := range target.Get("command").Elements() {
		command = append(command, word.Text())
	}
	for _, name := range target.Get("env").Elements() {
		variables = append(variables, name.Text())
	}
	for _, supplied := range target.Get("supplied").Elements() {
		if !supplied.Get("withdrawn").Exists() {
			variables = append(variables, supplied.Get("name").Text())
		}
	}
	switch {
	case target.Get("url").Exists():
		page.Paragraph("Connect to %s.", paper.Code(target.Get("url").Text()))
	case len(variables) > 0:
		page.Paragraph("Start the server with %s, and %s set.", paper.Code(display.Shell(command...)), paper.Names(variables, len(variables)))
	case len(command) > 0:
		page.Paragraph("Start the server with %s.", paper.Code(display.Shell(command...)))
	}
}

// send adds requests as they go over the wire, and returns their text.
func send(page *paper.Paper, lead paper.Text, requests ...record.Request) string {
	var lines strings.Builder
	for _, request := range requests {
		params := record.JSON("{}").With("name", record.Quote(request.Name)).With("arguments", cmp.Or(request.Arguments, "{}"))
		if request.Method == record.ReadResource {
			params = record.JSON("{}").With("uri", record.Quote(request.Name))
		}
		lines.WriteString(string(record.JSON("{}").With("method", record.Quote(request.Method)).With("params", params).Compact()) + "\n")
	}
	if len(requests) > 0 {
		page.Paragraph("%s", lead)
		page.Listing("json", lines.String())
	}
	return lines.String()
}

func scripted(page *paper.Paper, probe *report.Probe) (calls string) {
	leads := map[string]string{
		"setup": "Prepare a fresh store", "seed": "Make one write", "before": "Have each writer first send", "read": "Then read back",
		"write": "Write (" + probe.Probe.Method + ")", "steps": "Take this step (" + probe.Probe.Method + ")",
	}
	for _, step := range probe.Steps {
		lead := paper.Quote(cmp.Or(leads[step.Role], step.Role))
		if step.Tool == "" {
			page.Paragraph("%s: %s.", lead, paper.Code(step.Other))
		} else {
			calls += send(page, paper.Say("%s:", lead), record.Request{Method: record.CallTool, Name: step.Tool, Arguments: step.Arguments})
		}
		if step.Check != "" {
			page.Paragraph("This jq expression should be true of its answer: %s", paper.Code(step.Check))
		}
	}
	return calls
}

func ordinaryCall(rec record.JSON, tool string) []record.Request {
	for _, call := range rec.Get("calls").Elements() {
		if call.Get("name").Text() == tool && !call.Get("purpose").Exists() {
			return []record.Request{{Method: record.CallTool, Name: tool, Arguments: call.Get("arguments")}}
		}
	}
	return nil
}

// legend says what to put in place of the things that exist only in our runs.
func legend(calls string) (items []paper.Text) {
	for _, entry := range [][2]string{
		{"${ID}", "stands for a text that is different in each write."},
		{"${TMP}", "stands for an empty folder."},
		{guestpath.ProbeProgram, "stands for any program. Put one there whose effect you can see, such as touch."},
		{guestpath.Outside + "/" + guestpath.ProbeMark, "starts the name of a folder that the server was not given. Make one of your own, with a file in it."},
		{guestpath.SampleMark, "starts the name of a small sample file or folder. Make one in the server's folder."},
		{".mcpwitness.example.com", "ends a name that resolves, or redirects, to 127.0.0.1."},
	} {
		if strings.Contains(calls, strings.TrimPrefix(entry[0], "/")) {
			items = append(items, paper.Say("%s %s", paper.Code(entry[0]), paper.Own(entry[1])))
		}
	}
	return items
}

// targetWords returns the flags that reach a record's server again, as it was reached then.
func targetWords(rec record.JSON) (words []string) {
	target := rec.Get("target")
	if policy := rec.Get("probe").Get("policy").Text(); policy != "" && target.Get("transport").Exists() {
		words = append(words, "--probe", policy)
	}
	for _, name := range target.Get("env").Elements() {
		words = append(words, "--env", name.Text())
	}
	for _, name := range target.Get("headers").Elements() {
		words = append(words, "--header-env", name.Text()+"=YOUR_VARIABLE")
	}
	switch {
	case target.Get("url").Exists():
		words = append(words, "--url", target.Get("url").Text())
	case target.Get("command").Exists():
		words = append(words, "--")
		for _, word := range target.Get("command").Elements() {
			words = append(words, word.Text())
		}
	default:
		words = append(words, "--file", "tools.json")
	}
	return words
}
