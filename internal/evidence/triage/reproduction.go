package triage

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/internal/output/paper"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
)

// HasSteps reports whether there is a [Finding.Reproduction] to give.
func (f *Finding) HasSteps() bool { return f.Claim.Source != nil || f.Claim.Steps != "" }

// Reproduction adds the steps by which anyone can see the finding, with none of the auditor's files.
func (f *Finding) Reproduction(page *paper.Paper, origin Origin) {
	planted(origin.Found.Evidence, func(format, name string) { page.Paragraph(format, paper.Code(name)) })
	command := origin.start(page)
	revision := record.Revision(origin.record.Get("server", "revision").Text())
	calls := session{page: page, revision: cmp.Or(revision, record.Revision20251125), hasVariables: origin.probe != nil}
	switch found := origin.Found; {
	case origin.probe != nil:
		calls.script(origin.probe)
	case found.Reproduce != nil:
		calls.send(paper.Own("Send:"), found.Reproduce.Sequence()...)
	case strings.HasPrefix(string(found.Pointer), "/calls/"):
		var call record.Request
		if json.Unmarshal([]byte(origin.record.At(record.Pointer("/calls").Key(found.Pointer.Steps()[1]))), &call) == nil {
			calls.send(paper.Own("Send:"), call)
		}
	case found.Rule != "" && !f.NeedsCalls() && strings.HasPrefix(string(found.Pointer), "/tools"):
		calls.send(paper.Say("Send this, and read %s in its result:", paper.Code(string(found.Pointer))), record.Request{Method: "tools/list"})
	case found.Tool != "":
		calls.send(paper.Own("Send:"), ordinaryCall(origin.record, found.Tool)...)
	}
	page.List(origin.legend(command + calls.sent)...)
	page.Listing("text", f.Claim.Steps)
	if origin.probe == nil && origin.record.Get("target").Exists() {
		page.Paragraph("Or let mcpwitness do all of that:")
		page.Listing("sh", display.Shell(append([]string{"mcpwitness", "audit"}, targetWords(origin.record)...)...))
	}
}

func (s *session) script(probe *report.Probe) {
	how := " (" + probe.Probe.Method + ")"
	if probe.Kind == record.LostUpdate {
		how = " (" + probe.Probe.Method + ", each request with an id of its own)"
	}
	leads := map[string]string{
		"setup": "Prepare a fresh store", "seed": "Make one write", "before": "Have each writer first send", "read": "Then read back",
		"write": "Write" + how, "steps": "Take this step" + how,
	}
	for _, step := range probe.Steps {
		lead := paper.Quote(cmp.Or(leads[step.Role], step.Role))
		if step.Tool == "" {
			s.page.Paragraph("%s: %s.", lead, paper.Code(step.Other))
		} else {
			s.send(paper.Say("%s:", lead), record.Request{Method: record.CallTool, Name: step.Tool, Arguments: step.Arguments})
		}
		if step.Check != "" {
			s.page.Paragraph("This jq expression should be true of its answer: %s", paper.Code(step.Check))
		}
		s.sent += step.Other + step.Check
	}
}

func ordinaryCall(rec record.JSON, tool string) []record.Request {
	for _, call := range rec.Get("calls").Elements() {
		if call.Get("name").Text() == tool && !call.Get("purpose").Exists() {
			return []record.Request{{Method: record.CallTool, Name: tool, Arguments: call.Get("arguments")}}
		}
	}
	return nil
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
		words = append(append(words, "--"), portable(texts(target.Get("command")))...)
	default:
		words = append(words, "--file", "tools.json")
	}
	return words
}
