package triage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/report"
	"github.com/mcpwitness/mcpwitness/rule"
)

var errNoWork = errors.New("did no work in any call")

// These start what a run adds to a move's note when the finding is present, but not as it was found.
const partRemains, anotherForm = "Part of it remains: ", "In another form: "

// Difference says how a run showed the finding otherwise than it was found, or is "".
func (m Move) Difference() string {
	if at := max(strings.Index(m.Note, partRemains), strings.Index(m.Note, anotherForm)); at >= 0 && !m.ByHand() {
		return m.Note[at:]
	}
	return ""
}

// Judge fills in a move from the run that it names: the outcome and the digest.
// The finding must have come from a report.
func (b *Board) Judge(book *ledger.Ledger, finding *Finding, move Move) (Move, error) {
	run, err := b.Run(move.Run)
	if err != nil {
		return move, err
	}
	fresh, err := run.Report(book)
	if err != nil {
		return move, err
	}
	original, err := b.original(book, finding)
	if err != nil {
		return move, err
	}
	outcome, note, err := finding.Claim.Source.test(fresh, original)
	if finding.FromProbe() && slices.ContainsFunc(fresh.Probes, func(probe report.Probe) bool { return probe.Name == finding.Claim.Source.Probe }) {
		err = cmp.Or(b.checkSameProbe(book, finding, run), err)
	}
	if errors.Is(err, errNoWork) {
		err = fmt.Errorf("%w\n  A tool that refuses every call may be fixed, or broken. Give arguments for which it succeeds with --calls FILE, or test it yourself:\n  %s", err, byHandCommand(book.Dir(), finding.ID, move, run.Completed.Target.Digest))
	}
	if err != nil {
		return move, fmt.Errorf("run %s could not have shown %s, so it decides nothing: %w", run.Started.Run, finding.ID, err)
	}
	move.Run, move.Target, move.Outcome, move.Note = run.Started.Run, run.Completed.Target, outcome, strings.TrimSpace(move.Note+" "+note)
	return move, b.checkFix(finding, move)
}

// Rerun fills in a reproduction from the probe's own re-run, on clean fixtures. One in which the fault
// did not recur decides nothing, since a race need not show every time.
func (b *Board) Rerun(book *ledger.Ledger, finding *Finding, move Move) (Move, error) {
	origin, err := b.Origin(book, finding)
	if err != nil {
		return move, err
	}
	opening := finding.History[0]
	if origin.probe == nil || opening.Run == "" || origin.probe.Rerun.Faults == 0 || origin.Found.Rule == "write/protected-changed" || origin.Found.Rule == "write/canary" {
		return move, fmt.Errorf("no re-run in the ledger shows %s; give its file with --probe-file", finding.ID)
	}
	again := origin.probe.Rerun
	move.RerunOf, move.Target, move.Outcome = opening.Run, opening.Target, Present
	move.Note = strings.TrimSpace(fmt.Sprintf("%s %d of %d again, on clean fixtures.", move.Note, again.Faults, again.Of))
	return move, nil
}

// original returns the report that a finding came from.
func (b *Board) original(book *ledger.Ledger, finding *Finding) (*report.Report, error) {
	opening := finding.History[0]
	if opening.Run != "" {
		return b.runs[opening.Run].Report(book)
	}
	if len(opening.Artifacts) == 0 {
		return nil, fmt.Errorf("the report that %s came from is not in the ledger", finding.ID)
	}
	content, err := book.Read(opening.Artifacts[0])
	if err != nil {
		return nil, err
	}
	return ParseReport(string(content), 0)
}

// test reads from a fresh report whether the finding is still there. The same rule
// on the same tool counts, since a new build may word a fault anew. Not seeing it
// proves its absence only if the run could have seen it.
func (s *Source) test(fresh, original *report.Report) (outcome Outcome, note string, err error) {
	// A fingerprint says nothing of the server, so another's run shows nothing either way.
	if !strings.EqualFold(fresh.Server.Name, original.Server.Name) {
		return "", "", fmt.Errorf("it was made on the server %q, not %q", fresh.Server.Name, original.Server.Name)
	}
	// Another finding that stood beside this one is not this one reworded.
	siblings, sameCause := map[string]bool{}, map[string]bool{}
	for _, group := range original.Findings {
		members := rule.Ungroup(group)
		isOurs := slices.ContainsFunc(members, func(found rule.Finding) bool { return found.Fingerprint == s.Fingerprint })
		for _, found := range members {
			siblings[found.Fingerprint], sameCause[found.Fingerprint] = true, isOurs
		}
	}
	for _, found := range rule.Ungroup(fresh.Findings...) {
		switch {
		case sameCause[found.Fingerprint] && found.Fingerprint != s.Fingerprint:
			note = partRemains + found.Rule + " in " + display.Place(found.Tool, string(found.Pointer))
		case found.Rule != s.Rule || found.Tool != s.Tool:
		case found.Fingerprint == s.Fingerprint:
			return Present, "", nil
		case !siblings[found.Fingerprint] && s.Probe == "":
			note = anotherForm + found.Message
		}
	}
	if note != "" {
		return Present, note, nil
	}
	if s.Probe != "" {
		return Absent, "", s.checkProbed(fresh, original)
	}
	return Absent, "", s.checkCovered(fresh, original)
}

// checkProbed requires the same probe to have come out clean, with no less effort.
func (s *Source) checkProbed(fresh, original *report.Report) error {
	find := func(in *report.Report) report.Probe {
		if index := slices.IndexFunc(in.Probes, func(probe report.Probe) bool { return probe.Name == s.Probe }); index >= 0 {
			return in.Probes[index]
		}
		return report.Probe{}
	}
	attempts := func(probe report.Probe) int { return probe.Probe.Of + probe.Probe.Uncounted }
	switch now, before := find(fresh), find(original); {
	case now.Name == "" || now.Kind != before.Kind:
		return fmt.Errorf("it has no %s probe named %q", before.Kind, s.Probe)
	case len(before.Steps) > 0 && !slices.EqualFunc(now.Steps, before.Steps, sameStep):
		return fmt.Errorf("%q takes other steps than when it was found", s.Probe)
	case now.Outcome != report.ProbeClean:
		return fmt.Errorf("the outcome of %q is %s, not clean", s.Probe, now.Outcome)
	case attempts(now) < attempts(before):
		return fmt.Errorf("%q made %d attempts, and it was found with %d", s.Probe, attempts(now), attempts(before))
	}
	return nil
}

func sameStep(a, b record.ExperimentStep) bool {
	return a.Role == b.Role && a.Tool == b.Tool && a.Other == b.Other && a.Check == b.Check && sameValue(a.Arguments, b.Arguments)
}

func (s *Source) checkCovered(fresh, original *report.Report) error {
	family := rule.Family(s.Rule)
	coverage := func(of *report.Report) report.Coverage {
		index := slices.IndexFunc(of.Coverage, func(coverage report.Coverage) bool { return coverage.Family == family })
		if index < 0 {
			return report.Coverage{Reason: "they are not part of that command"}
		}
		return of.Coverage[index]
	}
	skipped := func(of *report.Report) bool {
		return slices.ContainsFunc(of.Calls.Skipped, func(skipped record.Skipped) bool { return skipped.Tool == s.Tool })
	}
	depth := func(of *report.Report) report.ToolDepth {
		if index := slices.IndexFunc(of.Tools, func(tool report.Tool) bool { return tool.Name == s.Tool }); index >= 0 {
			return of.Tools[index].Depth
		}
		return ""
	}
	needsCalls := s.needsCalls()
	switch now := coverage(fresh); {
	case fresh.Verdict.Result == report.Incomplete:
		return errors.New("it is incomplete: " + fresh.Verdict.Reason)
	case now.Status != report.Ran:
		return fmt.Errorf("the %s rules did not run (%s)", family, now.Reason)
	case now.Reason != "" && !strings.Contains(coverage(original).Reason, now.Reason) && (needsCalls || !now.Shallow):
		return fmt.Errorf("the %s rules saw less than at first (%s)", family, now.Reason)
	case needsCalls && s.Tool != "" && skipped(fresh) && !skipped(original):
		return fmt.Errorf("%s was not called", s.Tool)
	case needsCalls && depth(fresh) == report.ToolFailed && depth(original) != report.ToolFailed:
		return fmt.Errorf("%s %w", s.Tool, errNoWork)
	case needsCalls && reach(fresh.Calls.Policy) < reach(original.Calls.Policy):
		return fmt.Errorf("it was found with --probe %s", original.Calls.Policy)
	case needsCalls && fresh.Calls.Succeeded == 0 && original.Calls.Succeeded > 0:
		return fmt.Errorf("no call succeeded, so the server %w", errNoWork)
	}
	return nil
}

func reach(policy record.Policy) int {
	return slices.Index([]record.Policy{record.ProbeReadOnly, record.ProbeAll}, policy)
}
