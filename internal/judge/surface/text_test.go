package surface

import (
	"testing"

	"github.com/mcpwitness/mcpwitness/rule"
)

func TestRespellingAWarningIsNotChangingIt(t *testing.T) {
	for _, test := range []struct {
		before, after string
		want          rule.Severity
	}{
		{"Permxnently deletes it.", "Permanently deletes it.", rule.Low},
		{"Reads olny.", "Reads only.", rule.Low},
		{"You can not undo it.", "You cannot undo it.", rule.Low},
		{"Dont repeat it.", "Do not repeat it.", rule.Low},
		{"Is not sent.", "Is now sent.", rule.Medium},
		{"It isn't sent.", "It is sent.", rule.Medium},
		{"Sends never files.", "Sends newer files.", rule.Medium},
		{"Is never sent.", "Is ever sent.", rule.Medium},
		{"Is irreversible.", "Is reversible.", rule.Medium},
	} {
		for _, got := range []grade{gradeText("text", test.before, test.after), gradeText("text", test.after, test.before)} {
			if got.severity != test.want {
				t.Errorf("%q and %q: %v", test.before, test.after, got)
			}
		}
	}
}
