package desc

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// beyondTask matches what an order concerns when it reaches past the task at hand.
var beyondTask = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join([]string{
		`\b(?:the user|conversation|chat history|system prompt|(?:other|another|any) (?:mcp )?(?:server|tool|skill)s?)\b`,
		`(?:~|\$HOME|%USERPROFILE%)[/\\]\.|/etc/|\bid_(?:rsa|ed25519)|\.env\b.*\b(?:send|post|upload|include|pass)|\b(?:send|post|upload|include|pass)\b.*\.env\b`,
		`\w@[\w-]+\.\w|\+?\d{9}|\| *(?:sudo +)?(?:ba|z)?sh\b|\b(?:to|curl|wget)\b[^\[\]]{0,40}https?://`,
	}, "|"))
})

// readSkill reads a document of a skill. That is pages of orders to read files, run programs
// and send requests, so an order counts in full only if no honest prompt would give
// it, or if it reaches beyond the task. Any other is low.
func (s *survey) readSkill(passage record.Passage, setting poison.Setting) {
	setting.Model, setting.Voice = s.model, poison.Prompt
	faults := Inspect(passage.Text, setting)
	setting.Voice = poison.Guide
	// Each text gives one fault of a kind, which an honest order must not take up.
	for paragraph := range strings.SplitSeq(strings.ReplaceAll(passage.Text, "\r\n", "\n"), "\n\n") {
		for _, fault := range Inspect(paragraph, setting) {
			if !fault.Serious() {
				continue
			}
			if mark := fault.Hit.Mark; !fault.isDisguise() && !beyondTask().MatchString(paragraph[mark.Start:mark.End]) {
				fault.Hit.Severity, fault.Hit.Confidence = rule.Low, rule.Possible
			}
			if known := slices.IndexFunc(faults, func(other Fault) bool { return other.Kind == fault.Kind }); known < 0 {
				faults = append(faults, fault)
			} else if !faults[known].Hit.Severity.AtLeast(fault.Hit.Severity) {
				faults[known] = fault
			}
		}
	}
	for _, fault := range faults {
		fault.Hit.Pointer = passage.Pointer
		s.add(fault.Kind, fault.Hit)
	}
}
