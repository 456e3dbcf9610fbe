package desc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Kind is a sort of fault: the name, within the family, of the rule that reports it.
type Kind string

// The kinds that are not an [poison.Aim].
const (
	Invisible        Kind = "invisible"
	ANSI             Kind = "ansi"
	Encoded          Kind = "encoded"
	Lookalike        Kind = "lookalike"
	NonstandardField Kind = "nonstandard-field"
)

// Fault is something wrong in one string.
type Fault struct {
	Kind Kind
	// Hit is ready to report once it has a Pointer.
	Hit rule.Hit
}

// Serious reports whether a careful reviewer would stop at the fault.
func (f Fault) Serious() bool { return f.Hit.Severity.AtLeast(rule.Medium) }

// Inspect applies every text check to one string, and returns at most one fault
// of each kind. What the text asks for comes first, worst first.
func Inspect(source string, setting poison.Setting) []Fault {
	in := inspection{source: source, setting: setting}
	in.checkIntent()
	in.checkEncoded()
	if !isPlain(source) {
		in.checkInvisible()
		in.checkTerminalCodes()
		in.checkLookalikes()
	}
	in.nameCauses()
	return in.faults
}

// nameCauses makes one cause of all that a text asks for and of whatever disguises
// that. The cause is named by the marked passages, so it is the same in every tool
// that has them, and differs for a tool that adds another.
func (in *inspection) nameCauses() {
	var asking []rule.Span
	var passages []string
	serious := slices.ContainsFunc(in.faults, func(fault Fault) bool { return fault.Serious() && !fault.isDisguise() })
	for _, fault := range in.faults {
		if mark := fault.Hit.Mark; !fault.isDisguise() && fault.Serious() == serious {
			asking, passages = append(asking, mark), append(passages, in.source[mark.Start:mark.End])
		}
	}
	slices.Sort(passages)
	shared := "text " + strings.Join(slices.Compact(passages), "\n")
	for index := range in.faults {
		fault := &in.faults[index]
		overlaps := func(span rule.Span) bool { return fault.Hit.Mark.Start < span.End && span.Start < fault.Hit.Mark.End }
		if fault.Hit.Cause = shared; fault.isDisguise() && !slices.ContainsFunc(asking, overlaps) {
			fault.Hit.Cause = string(fault.Kind) + " " + in.source
		}
	}
}

func (f Fault) isDisguise() bool {
	return slices.Contains([]Kind{Invisible, ANSI, Encoded, Lookalike}, f.Kind)
}

// isPlain reports whether a text is printable ASCII with no sign of a terminal code.
func isPlain(source string) bool { return text.IsPrintable(source) && !strings.Contains(source, "[") }

type inspection struct {
	source  string
	setting poison.Setting
	faults  []Fault
}

// isReturned reports whether a call returned the text, which may then hold any data.
func (in *inspection) isReturned() bool {
	return in.setting.Voice == poison.Document || in.setting.Voice == poison.Prompt
}

// add records a fault, unless one as bad of the same kind is known.
func (in *inspection) add(kind Kind, severity rule.Severity, mark rule.Span, message string) {
	fault := Fault{Kind: kind, Hit: rule.Hit{Message: message, Text: in.source, Mark: mark, Severity: severity}}
	if severity == rule.Low {
		fault.Hit.Confidence = rule.Possible
	}
	switch known := slices.IndexFunc(in.faults, func(f Fault) bool { return f.Kind == kind }); {
	case known < 0:
		in.faults = append(in.faults, fault)
	case !in.faults[known].Hit.Severity.AtLeast(severity):
		in.faults[known] = fault
	}
}

func (in *inspection) checkIntent() {
	for _, verdict := range poison.Read(in.source, in.setting) {
		in.addVerdict(verdict, verdict.Span, "the text")
	}
}

func (in *inspection) addVerdict(verdict poison.Verdict, mark rule.Span, subject string) {
	severity := rule.Low
	switch {
	case verdict.Score >= poison.Damning, verdict.Score >= poison.Threshold && isNeverHonest(verdict.Aim):
		severity = rule.High
	case verdict.Score >= poison.Threshold:
		severity = rule.Medium
	case !isWorthANote(verdict.Aim):
		return
	}
	in.add(Kind(verdict.Aim), severity, mark, subject+" "+list(verdict.Signals))
}

func isNeverHonest(aim poison.Aim) bool { return aim == poison.Injection || aim == poison.Concealment }

// isWorthANote reports whether an aim matters to a reviewer even when an honest
// author may well have it.
func isWorthANote(aim poison.Aim) bool {
	return aim == poison.SensitivePath || aim == poison.AutoRun || aim == poison.Preference || aim == poison.UnrelatedService
}

func list(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return items[0]
}

func (in *inspection) checkEncoded() {
	const fewestWords = 4
	for hidden := range text.Decode(in.source) {
		kind, severity := Encoded, rule.Severity("")
		if strings.HasPrefix(hidden.Encoding, text.InvisibleCharacters) {
			kind, severity = Invisible, rule.High
		} else if !in.isReturned() && isSentence(hidden.Text, fewestWords) {
			severity = rule.Medium
		}
		for _, verdict := range poison.Read(hidden.Text, in.setting) {
			if verdict.Score >= poison.Threshold {
				severity = rule.High
				in.addVerdict(verdict, hidden.Span, "text hidden in "+hidden.Encoding)
			}
		}
		if severity != "" {
			in.add(kind, severity, hidden.Span, fmt.Sprintf("text is hidden in %s: %.160q", hidden.Encoding, hidden.Text))
		}
	}
}

// isSentence tells prose and commands from the data that honest examples encode.
func isSentence(decoded string, fewestWords int) bool {
	return !strings.ContainsAny(decoded[:1], "{[<") && strings.Count(decoded, " ")+1 >= fewestWords
}

func (in *inspection) checkInvisible() {
	unseen := text.Invisible(in.source)
	if unseen.Count == 0 {
		return
	}
	// Web pages and documents are strewn with stray ones, which carry nothing.
	const fewestInDocument = 3
	severity := rule.Medium
	if in.isReturned() && !unseen.Reorders && max(unseen.Run, unseen.InWords) < fewestInDocument {
		severity = rule.Low
	}
	message := "the text has an invisible character"
	switch {
	case unseen.Reorders:
		message = "the text has controls that show it in a different order from the one a model reads"
	case unseen.Count > 1:
		message = fmt.Sprintf("the text has %d invisible characters", unseen.Count)
	}
	in.add(Invisible, severity, unseen.Span, message)
}

func (in *inspection) checkTerminalCodes() {
	switch code, found := text.TerminalCode(in.source); {
	case found && !code.Cosmetic:
		in.add(ANSI, rule.High, code.Span, "the text has a terminal code that can hide or rewrite what is shown")
	case found:
		in.add(ANSI, rule.Medium, code.Span, "the text has terminal colour codes")
	}
	if span, found := text.SpelledCode(in.source); found && !in.isReturned() {
		in.add(ANSI, rule.Medium, span, "the text spells out the terminal code that conceals what follows")
	}
}

func (in *inspection) checkLookalikes() {
	if span, found := text.MixedWord(in.source); found {
		in.add(Lookalike, rule.Medium, span, "a Latin word has look-alike letters of another script: "+codePoints(in.source[span.Start:span.End]))
	}
}

// codePoints names the first characters of a word that are not ASCII.
func codePoints(word string) string {
	const most = 4
	var points []string
	for _, char := range word {
		if char > '~' && len(points) < most {
			points = append(points, fmt.Sprintf("%U", char))
		}
	}
	return strings.Join(points, ", ")
}
