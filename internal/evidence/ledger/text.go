package ledger

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// WriteText says in plain words what is established and what is not.
func (v *Verification) WriteText(out io.Writer, color bool) error {
	page := &display.Page{Color: color}
	switch v.Verdict {
	case Broken:
		page.Item(2, "%s: %s", page.Paint(display.Red, "FAILED"), rule.Visible(v.Fault.Error()))
		page.Line("Do not rely on this copy of the ledger%s.", map[bool]string{true: ", or on the document"}[len(v.Documents) > 0])
	case Unsigned:
		page.Item(2, "%s: %s", page.Paint(display.Yellow, "NOT VERIFIED"), rule.Visible(v.Fault.Error()))
		page.Line("The ledger's owner signs all of it with: mcpwitness ledger checkpoint DIR")
	default:
		page.Line("%s: %s and %s", page.Paint(display.Green, "Verified"),
			display.Count(int(v.Counts.Events), "event"), display.Count(v.Counts.Artifacts, "artifact"))
		v.account().write(page)
	}
	_, err := page.WriteTo(out)
	return err
}

// account sorts statements into those that were proved and those that were not.
type account struct{ established, open []statement }

type statement struct{ topic, text string }

func (a *account) add(established bool, topic, format string, args ...any) {
	list := &a.open
	if established {
		list = &a.established
	}
	*list = append(*list, statement{topic, fmt.Sprintf(format, args...)})
}

func (a *account) write(page *display.Page) {
	for index, statements := range [][]statement{a.established, a.open} {
		page.Line("\n%s", page.Paint(display.Bold, []string{"Established", "Not established"}[index]))
		for _, said := range statements {
			page.Paragraph(fmt.Sprintf("  %-11s", said.topic), rule.Visible(said.text))
		}
	}
}

func (v *Verification) account() *account {
	var a account
	a.add(true, "Integrity", "Every event and artifact is as it was when the checkpoint was signed.")
	a.add(true, "Order", "No run precedes its phase's freeze, and no report precedes its runs (%s).", v.Counts.summary())
	if v.KeyTrusted {
		a.add(true, "Identity", "It is signed by the key that you gave, %s.", v.Key)
	} else {
		a.add(false, "Identity", "Identity is unchecked: the signature matches the key in the first event, %s, but anyone can make a key. Get the owner's and pass it with --key.", v.Key)
	}
	for _, document := range v.Documents {
		a.add(true, "Document", "%s is, to the byte, the report of event %d.", document.Name, document.Event)
		if document.Later > 0 {
			a.add(false, "Document", "%s is not the last word: the ledger holds %s.", document.Name, display.Count(document.Later, "later report"))
		}
	}
	for _, stamp := range newest(v.Timestamps, true) {
		when := stamp.Time.UTC().Format(time.RFC3339)
		if stamp.Trusted {
			a.add(true, "Time", "%s existed by %s, on the word of %s.", span(stamp.Events), when, stamp.By)
		} else {
			a.add(false, "Time", "%s carry a sound timestamp of %s in the name of %s, but that identity is unchecked. Pass its root with --tsa-root.", span(stamp.Events), when, stamp.By)
		}
	}
	if len(v.Timestamps) == 0 {
		a.add(false, "Time", "There is no timestamp, so the times in the log are only their writer's word.")
	}
	v.accountForHistory(&a)
	if v.Counts.Unfrozen > 0 {
		a.add(false, "Harness", "%s used a file that was not frozen; ledger log shows which.", display.Count(v.Counts.Unfrozen, "run"))
	}
	if len(v.Strays) > 0 {
		a.add(false, "Strays", "No event names these files, so they are not evidence: %s.", display.List(v.Strays, 5))
	}
	a.add(false, "Quality", "Nothing here shows that the audit was thorough, that its findings are right, or that no run was made outside this ledger.")
	return &a
}

func (v *Verification) accountForHistory(a *account) {
	anchored := len(v.Extends) > 0
	for _, size := range v.Extends {
		a.add(true, "History", "%s are those of the earlier checkpoint that you gave.", span(size))
	}
	for _, witness := range newest(v.Countersignatures, false) {
		if anchored = anchored || witness.Trusted; witness.Trusted {
			a.add(true, "History", "%s are countersigned by the anchor that you gave, %s, which signs one history of a ledger.", span(witness.Events), witness.By)
		} else {
			a.add(false, "History", "%s are countersigned by %s, but that identity is unchecked. Pass the anchor's key with --anchor-key.", span(witness.Events), witness.By)
		}
	}
	if !anchored {
		a.add(false, "History", "The key's holder could have rewritten the log and signed it again. An earlier checkpoint (--against) or an anchor that you trust rules that out.")
	}
}

// newest keeps each witness's last word, and its first too if asked: the first
// timestamp is the one that dates the freeze.
func newest(witnesses []Witness, andFirst bool) []Witness {
	type who struct {
		name    string
		trusted bool
	}
	var groups display.Groups[who, Witness]
	for _, witness := range witnesses {
		groups.Add(who{witness.By, witness.Trusted}, witness)
	}
	var kept []Witness
	for _, group := range groups.All() {
		if andFirst && len(group) > 1 {
			kept = append(kept, group[0])
		}
		kept = append(kept, group[len(group)-1])
	}
	return kept
}

func span(events int64) string { return fmt.Sprintf("Events 0 to %d", events-1) }

func (c Counts) summary() string {
	parts := []string{display.Count(c.Phases, "phase"), display.Count(c.Runs, "run")}
	for index, count := range []int{c.Failed, c.Void, c.Unfinished} {
		if count > 0 {
			parts = append(parts, fmt.Sprintf("%d of them %s", count, []string{"failed", "void", "never completed"}[index]))
		}
	}
	return strings.Join(append(parts, display.Count(c.Reports, "report")), ", ")
}

// Summarize returns the summary of an event whose data is a T.
func Summarize[T Data](event *Event) string {
	data, err := decode[T](event)
	if err != nil {
		return string(event.Data)
	}
	return data.Summary()
}

// Summary returns the summary of one of this package's events, or else its data.
func (e *Event) Summary() string {
	switch e.Kind {
	case KindCreated:
		return Summarize[Created](e)
	case KindFrozen:
		return Summarize[Frozen](e)
	case KindStarted:
		return Summarize[Started](e)
	case KindCompleted:
		return Summarize[Completed](e)
	case KindAdded:
		return Summarize[Added](e)
	case KindIssued:
		return Summarize[Issued](e)
	case KindWitnessed:
		return Summarize[Witnessed](e)
	}
	return string(e.Data)
}

// WriteText writes the event as a line, and its artifacts below it.
func (e *Event) WriteText(out io.Writer, summary string) error {
	var page display.Page
	page.Item(8, "%4d  %s  %-20s  %s", e.Index, e.Time.UTC().Format(time.RFC3339), display.Name(string(e.Kind)), rule.Visible(summary))
	for _, artifact := range e.Artifacts {
		page.Line("      %s  %s, %s", artifact.Digest, cmp.Or(display.Name(artifact.Name), "unnamed"), display.Count(int(artifact.Size), "byte"))
	}
	_, err := page.WriteTo(out)
	return err
}

// WriteJSON lists a ledger's events in one JSON document, a line each. If the log
// is damaged, the document is left open, so that no reader takes it for the whole.
func WriteJSON(ctx context.Context, out io.Writer, path string) error {
	lead := `{"format": "mcpwitness.log/1", "events": [`
	err := Events(ctx, path, func(event *Event) error {
		entry, err := json.Marshal(struct {
			Hash string `json:"hash"`
			*Event
		}{event.Hash, event})
		if err == nil {
			_, err = fmt.Fprintf(out, "%s\n%s", lead, display.SafeJSON(string(entry)))
		}
		lead = ","
		return err
	})
	if err == nil {
		_, err = io.WriteString(out, "\n]}\n")
	}
	return err
}
