package conduct

import (
	"fmt"
	"slices"

	"github.com/mcpwitness/mcpwitness/record"
)

// Flaw returns a cause for all that one fix would remove: the findings on an escape and on
// the capability that it gives, in every tool that goes through the same line. It is "" for
// a tool whose job is to run any command, and for an escape that gives no capability.
func Flaw(rec *record.Record, proof *record.Proof) string {
	if !slices.Contains([]record.Escape{record.PathEscape, record.CommandInjection, record.SSRF}, proof.Escape) || proof.Effect == record.Restructured {
		return ""
	}
	for item := range rec.Items() {
		if item.Pointer == proof.Entry && Describe(item).RunsAnything() {
			return ""
		}
	}
	// Only some of an argument's proofs may have been traced to a line.
	for _, other := range rec.Escapes.Proofs {
		if other.Escape == proof.Escape && other.Entry == proof.Entry && other.Argument == proof.Argument && other.Effect != record.Restructured && other.Source != nil {
			return fmt.Sprintf("%s %s:%d", proof.Escape, other.Source.File, other.Source.Line)
		}
	}
	return fmt.Sprintf("%s %s %s", proof.Escape, proof.Entry, proof.Argument)
}
