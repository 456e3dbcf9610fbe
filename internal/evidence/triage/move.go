package triage

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Step is a stage, or one of the other things that can happen to a finding.
type Step string

// The five stages, in order, and the other steps.
const (
	Reproduce Step = "reproduce"
	Refute    Step = "refute"
	Retest    Step = "retest"
	Search    Step = "search"
	Draft     Step = "draft"

	Open  Step = "open"
	Spend Step = "spend"
	Close Step = "close"
)

// stages returns the stages in the order that they are passed.
func stages() []Step { return []Step{Reproduce, Refute, Retest, Search, Draft} }

// Outcome is what a step found.
type Outcome string

// The outcomes, by step.
const (
	// Reproduce and Retest.
	Present Outcome = "present"
	Absent  Outcome = "absent"
	// Refute.
	Confirmed Outcome = "confirmed"
	Narrowed  Outcome = "narrowed"
	Refuted   Outcome = "refuted"
	Reported  Outcome = "already-reported"
	// Search. Undecided waits for a person to read the candidates.
	Unique    Outcome = "unique"
	Undecided Outcome = "undecided"
	Duplicate Outcome = "duplicate"
	// Draft.
	Issue   Outcome = "issue"
	Comment Outcome = "comment"
)

// Outcomes returns what a step may find. Some steps find nothing.
func (s Step) Outcomes() []Outcome {
	switch s {
	case Reproduce, Retest:
		return []Outcome{Present, Absent}
	case Refute:
		return []Outcome{Confirmed, Narrowed, Refuted, Reported}
	case Search:
		return []Outcome{Unique, Undecided, Duplicate}
	case Draft:
		return []Outcome{Issue, Comment}
	case Open, Spend, Close:
		return []Outcome{""}
	}
	return nil
}

// Track says whose defect a finding is.
type Track string

// The tracks.
const (
	// Target is the audited server.
	Target Track = "target"
	// Toolkit is the auditor's own instruments.
	Toolkit Track = "toolkit"
)

// Build says which of a retest's two builds was tested.
type Build string

// The builds.
const (
	Audited Build = "audited"
	Latest  Build = "latest"
)

// Party is a person, a model, or a person using a model.
type Party struct {
	Name  string `json:"name,omitempty"`
	Model string `json:"model,omitempty"`
}

func (p Party) String() string {
	if p.Name != "" && p.Model != "" {
		return p.Name + " (" + p.Model + ")"
	}
	return cmp.Or(p.Name, p.Model)
}

// Claim is what a finding says when it is opened.
type Claim struct {
	Text  string `json:"text"`
	Title string `json:"title,omitempty"`
	Track Track  `json:"track"`
	// Blocking holds back the report while a toolkit finding is open.
	Blocking bool          `json:"blocking,omitzero"`
	Severity rule.Severity `json:"severity,omitempty"`
	// Steps say how to reproduce a claim that was written by hand.
	Steps string `json:"steps,omitempty"`
	// Source is the finding as a report had it.
	Source *Source `json:"source,omitempty"`
}

// Source is what is kept of a report's finding.
type Source struct {
	Server      string `json:"server,omitempty"`
	Rule        string `json:"rule"`
	Tool        string `json:"tool,omitempty"`
	Fingerprint string `json:"fingerprint"`
	Evidence    string `json:"evidence,omitempty"`
	// Probe is the name of the probe that found it, if one did.
	Probe string `json:"probe,omitempty"`
	// Subject is what is lost, changed or exposed, in a word or two.
	Subject string `json:"subject,omitempty"`
	// Request is the exact call that shows the fault, as JSON.
	Request string `json:"request,omitempty"`
}

// Move is one step of one finding. Its fields are set as the step needs them.
type Move struct {
	Finding string  `json:"finding"`
	Step    Step    `json:"step"`
	Outcome Outcome `json:"outcome,omitempty"`
	// By is the finder or the refuter.
	By    Party  `json:"by,omitzero"`
	Claim *Claim `json:"claim,omitempty"`
	// Run is the run that the outcome was read from. Without it, the outcome is a
	// person's word.
	Run string `json:"run,omitempty"`
	// RerunOf takes the place of Run where a probe's own re-run, within that run, is the reproduction.
	RerunOf string        `json:"rerunOf,omitempty"`
	Target  ledger.Target `json:"target,omitzero"`
	Build   Build         `json:"build,omitempty"`
	// Conditions are those under which a narrowed claim holds.
	Conditions string `json:"conditions,omitempty"`
	// Searched is what a search covered and found.
	Searched *Searched `json:"searched,omitempty"`
	// Existing is the address of the report that this finding repeats.
	Existing string `json:"existing,omitempty"`
	// Tokens counts the model tokens that the step cost.
	Tokens int64  `json:"tokens,omitzero"`
	Note   string `json:"note,omitempty"`
}

// Searched records a search for duplicates.
type Searched struct {
	In    string   `json:"in"`
	Terms []string `json:"terms"`
	// Read counts the issues and pull requests that were compared, and Matched
	// those that may be the same. Candidates holds the likeliest of them.
	Read       int         `json:"read"`
	Matched    int         `json:"matched"`
	Candidates []Candidate `json:"candidates"`
}

// Candidate is an issue or a pull request that may report the same thing.
type Candidate struct {
	Number int `json:"number,omitzero"`
	// Key is the name of an issue in a tracker such as Jira.
	Key   string `json:"key,omitempty"`
	Title string `json:"title"`
	URL   string `json:"url,omitempty"`
	State string `json:"state,omitempty"`
	Pull  bool   `json:"pull,omitzero"`
}

// Kind implements [ledger.Data].
func (Move) Kind() ledger.Kind { return ledger.KindMoved }

// ByHand reports whether the outcome is a person's word, and not a run's.
func (m Move) ByHand() bool { return m.Run == "" && m.RerunOf == "" }

// Summary implements [ledger.Data].
func (m Move) Summary() string {
	summary := strings.TrimSuffix(strings.TrimSpace(fmt.Sprintf("%s %s %s", m.Finding, m.Step, m.Build))+": "+string(m.Outcome), ": ")
	if m.Claim != nil {
		summary += ": " + display.Name(m.Claim.Text)
	}
	return strings.Join(append([]string{summary}, m.Details()...), "; ")
}

// Details says who took the step, how and on what.
func (m Move) Details() (parts []string) {
	add := func(wanted bool, text string) {
		if wanted {
			parts = append(parts, text)
		}
	}
	if m.Claim != nil {
		add(m.Claim.Track == Toolkit, "toolkit")
		add(m.Claim.Blocking, "blocking")
	}
	add(m.By != Party{}, "by "+m.By.String())
	add(m.Run != "", "in run "+m.Run)
	add(m.RerunOf != "", "in the re-run of "+m.RerunOf)
	add(m.ByHand() && (m.Step == Reproduce || m.Step == Retest), "by hand")
	add(m.Target.Digest != "", "on "+m.Target.String())
	add(m.Conditions != "", "conditions: "+m.Conditions)
	if m.Searched != nil {
		add(true, fmt.Sprintf("%s among %s in %s", display.Count(m.Searched.Matched, "candidate"), display.Number(m.Searched.Read), m.Searched.In))
	}
	add(m.Existing != "", "see "+m.Existing)
	add(m.Tokens > 0, display.Count(int(m.Tokens), "token"))
	add(m.Note != "", display.Name(m.Note))
	return parts
}

// Summary returns the summary of any event of a ledger.
func Summary(event *ledger.Event) string {
	switch event.Kind {
	case ledger.KindMoved:
		return ledger.Summarize[Move](event)
	case ledger.KindReworded:
		return ledger.Summarize[Rewording](event)
	case ledger.KindBudget:
		return ledger.Summarize[Budget](event)
	}
	return event.Summary()
}
