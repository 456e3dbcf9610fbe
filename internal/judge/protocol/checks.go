package protocol

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// The HTTP methods and statuses that the rules name. Package net/http is not for judges.
const (
	get, post, remove = "GET", "POST", "DELETE"

	statusOK         = 200
	statusAccepted   = 202
	firstRefusal     = 300
	badRequest       = 400
	unauthorized     = 401
	forbidden        = 403
	notFound         = 404
	methodNotAllowed = 405
	serverError      = 500
	notImplemented   = 501
)

// eachTrial makes a check of a function that says what is wrong with the outcome
// of the named checks, or returns "". A fault in several revisions is one finding.
func eachTrial(find func(*record.Trial) string, names ...string) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		var hits []rule.Hit
		revisions := map[string][]string{}
		for index := range pass.Record.Trials {
			t := &pass.Record.Trials[index]
			if !slices.Contains(names, t.Name) {
				continue
			}
			if fault := find(t); fault != "" {
				if revisions[fault] == nil {
					hits = append(hits, rule.Hit{Pointer: record.Pointer("/trials").Index(index), Message: fault, Text: t.Sent + " → " + reaction(t)})
				}
				revisions[fault] = append(revisions[fault], string(t.Revision))
			}
		}
		for _, hit := range hits {
			hit.Message += " (" + strings.Join(slices.Compact(slices.Sorted(slices.Values(revisions[hit.Message]))), ", ") + ")"
			pass.Report(hit)
		}
	}
}

// findTrial returns the first check of a name and its place, or nil.
func findTrial(rec *record.Record, name string) (*record.Trial, record.Pointer) {
	index := slices.IndexFunc(rec.Trials, func(t record.Trial) bool { return t.Name == name })
	if index < 0 {
		return nil, ""
	}
	return &rec.Trials[index], record.Pointer("/trials").Index(index)
}

func codeOf(fault record.JSON) int64 {
	code, _ := fault.Get("code").Int()
	return code
}

// reaction words how a server took a check.
func reaction(t *record.Trial) string {
	switch {
	case t.Outcome == record.Dropped:
		return "the end of the process or the connection"
	case t.Outcome == record.TimedOut:
		return "a stall"
	case t.Outcome != record.Answered:
		return "no answer"
	case t.Error.Exists() && t.Status >= firstRefusal:
		return fmt.Sprintf("HTTP %d with error %d", t.Status, codeOf(t.Error))
	case t.Error.Exists():
		return fmt.Sprintf("error %d", codeOf(t.Error))
	case t.Result.Get("isError").IsTrue():
		return "a result marked isError"
	case t.Result.Exists():
		return "a result"
	case t.Status >= firstRefusal:
		return fmt.Sprintf("HTTP %d with no JSON-RPC error", t.Status)
	}
	return fmt.Sprintf("HTTP %d", t.Status)
}

// harmed reports whether a check killed or wedged the server.
func harmed(t *record.Trial) bool { return t.Outcome == record.Dropped || t.Outcome == record.TimedOut }

// denied reports whether a check was stopped for its credentials, and so showed nothing.
func denied(t *record.Trial) bool { return t.Status == unauthorized || t.Status == forbidden }

// unlessCode says that a check drew something else than one of the codes. The
// first is the one that the message names.
func unlessCode(t *record.Trial, subject string, codes ...int64) string {
	if slices.Contains(codes, codeOf(t.Error)) && !harmed(t) || denied(t) {
		return ""
	}
	return fmt.Sprintf("%s draws %s, not error %d", subject, reaction(t), codes[0])
}

// unlessStatus says that a check over HTTP drew another status.
func unlessStatus(t *record.Trial, subject string, status int) string {
	if t.Status == status || t.Status == 0 || denied(t) {
		return ""
	}
	return fmt.Sprintf("%s draws HTTP %d, not %d", cmp.Or(subject, t.Sent), t.Status, status)
}

// unlessServed says that a proper request was not given a result.
func unlessServed(t *record.Trial, subject string) string {
	if t.Result.Exists() || denied(t) {
		return ""
	}
	return fmt.Sprintf("%s draws %s, not a result", subject, reaction(t))
}
