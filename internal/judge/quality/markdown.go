package quality

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// line is a line of a README outside its code blocks.
type line struct {
	text string
	// section numbers the nearest heading above; for a heading, its parent.
	section int
	// underTools is set below a heading that speaks of tools.
	underTools bool
	// conditional is set where the README says that an option switches things on.
	conditional bool
	// entry is the name that a heading, list item or table row starts with, and
	// layout how it is set. The entries of one list share a layout.
	entry, layout string
}

var entrySyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("^(\\s*(?:#{1,6}|[-*+|]|\\d+\\.)\\s+|\\||)(?:\\d+\\.\\s+)?([*`\\[]*)([A-Za-z](?:[\\w.-]|\\\\_)*[A-Za-z0-9])(?:[*`\\](:]|\\s*(?:$|[|(–—]|- ))")
})

var conditionSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)opt-in|(disabled|off) by default|only (available )?(when|if|with)\b|\b(when|if) enabled|coming soon|\bplanned\b|^#.*\b(optional|deprecated|removed)\b`)
})

func readLines(readme string) []line {
	type heading struct {
		level, number           int
		underTools, conditional bool
	}
	var lines []line
	open, fenced, folded := []heading{{}}, false, false
	for text := range strings.Lines(readme) {
		text = strings.TrimRight(text, " \t\r\n")
		if start := strings.TrimSpace(text); strings.HasPrefix(start, "```") || strings.HasPrefix(start, "~~~") {
			fenced = !fenced
			continue
		}
		if fenced || text == "" {
			continue
		}
		level := len(text) - len(strings.TrimLeft(text, "#"))
		for level > 0 && open[len(open)-1].level >= level {
			open = open[:len(open)-1]
		}
		above := open[len(open)-1]
		conditional := conditionSyntax().MatchString(text)
		if strings.Contains(text, "<summary") || strings.Contains(text, "</details") {
			folded = conditional
		}
		current := line{text: text, section: above.number, underTools: above.underTools, conditional: conditional || folded || above.conditional}
		if match := entrySyntax().FindStringSubmatch(text); match != nil && match[1]+match[2] != "" {
			current.entry = strings.ReplaceAll(match[3], `\`, "")
			current.layout = fmt.Sprint(strings.Trim(strings.TrimRight(match[1], " ."), "0123456789"), " ", match[2])
		}
		lines = append(lines, current)
		if level > 0 {
			// The title often has the word, and covers everything.
			isTools := len(lines) > 1 && strings.Contains(strings.ToLower(text), "tools")
			open = append(open, heading{level, len(lines), above.underTools || isTools, current.conditional})
		}
	}
	return lines
}
