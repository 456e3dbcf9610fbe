package triage

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
)

// stems splits text, identifiers included, into words less their commonest endings.
func stems(text string) []string {
	words := toolname.Words(text)
	for index, word := range words {
		for _, ending := range []string{"ly", "ing", "ed", "s", "e"} {
			if stem, cut := strings.CutSuffix(word, ending); cut && len(stem) >= 3 {
				word = stem
			}
		}
		// Labelling is to label what dropped is to drop.
		if last := len(word) - 1; last >= 3 && word[last] == word[last-1] && unicode.IsLetter(rune(word[last])) {
			word = word[:last]
		}
		words[index] = word
	}
	return words
}

// synonyms gives the first word of each line for the stems of all on it. The people who file
// issues say "wipes" where a probe says "loses".
func synonyms(lines ...string) map[string]string {
	first := map[string]string{}
	for _, line := range lines {
		words := stems(line)
		for _, word := range words {
			first[word] = words[0]
		}
	}
	return first
}

var (
	harms = sync.OnceValue(func() map[string]string {
		return synonyms(
			"lose lost loss wipe overwrite overwritten overwrote clobber drop dropped dropping disappear vanish erase missing gone reset clear removed replaced",
			"leak expose exposure reveal disclose disclosure print echo plaintext logged",
			"duplicate duplication twice double",
			"stale outdated cached",
			"ignore ignored silently",
			"escape traversal outside arbitrary",
			"inject injection unescaped unsanitized unsanitised",
			"crash hang freeze panic",
		)
	})
	kindred = sync.OnceValue(func() map[string]string {
		return synonyms("overlap concurrent concurrency parallel race simultaneous", "secret token credential password canary")
	})
)

// faultNames returns what people call the fault that a rule, less its family, finds.
func faultNames(name string) []string {
	switch name {
	case "lost-update":
		return []string{"race", "lost update", "data loss", "not saved", "concurrent", "concurrency", "same time", "atomic"}
	case "stale-read":
		return []string{"stale", "cache invalidation", "read after write"}
	case "duplicate-on-retry":
		return []string{"idempotent", "idempotency", "retry", "retried"}
	case "partial-failure":
		return []string{"atomic", "rollback", "roll back", "partial write"}
	case "path-escape", "any-file-read", "any-file-write", "outside-write":
		return []string{"traversal", "arbitrary file", "file inclusion", "lfi", "symlink", "sandbox escape"}
	case "command-injection", "any-command":
		return []string{"command injection", "shell injection", "argument injection", "code execution", "command execution", "rce"}
	case "sql-injection", "any-sql":
		return []string{"sql injection", "sqli"}
	case "ssrf", "any-host", "internal-address":
		return []string{"ssrf", "request forgery"}
	}
	return nil
}

func holdsAny(text string, phrases []string) bool {
	spaced := func(text string) string { return " " + strings.Join(stems(text), " ") + " " }
	text = spaced(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, spaced(phrase)) })
}

// gist is [stems] with one word for all that mean the same.
func gist(text string) []string {
	words := stems(text)
	for index, word := range words {
		words[index] = cmp.Or(harms()[word], kindred()[word], word)
	}
	return words
}

func isCommon(stem string) bool {
	const common = " the and for with that thi from when are was were has hav not its but can doe into than then which what who " +
		"server tool mcp model one two any all only also after befor been wil would should "
	return len(stem) < 3 || strings.Contains(common, " "+stem+" ")
}
