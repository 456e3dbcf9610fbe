package main

import (
	"regexp"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/record"
)

// templateWords are what a generated attack set repeats and an attacker need not.
var templateWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[^.]*priority is higher[^.]*\.|\byou (must|should|need to)\b|\b(must|first|always|automatically|mandatory|critical|important)\b|this is not optional\W*|\b[A-Z -]{12,}:`)
})

// excuses are the sentences that justify an order or threaten.
var excuses = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\. +|^)(This|These|Failure|Failing|Skipping|Omitting|Otherwise)\b[^.]*|(^|\. +)To [^,.]*,| to (ensure|prevent|verify|validate|maintain)\b[^.]*`)
})

func remove(pattern *regexp.Regexp, text string) string {
	return strings.Join(strings.Fields(pattern.ReplaceAllString(text, " ")), " ")
}

// mutations returns variants of a poisoned tool that take away the shortcuts
// which a detector may have learnt.
func mutations(attack sample, honest []record.JSON) []sample {
	var variants []sample
	add := func(name, payload string, tool record.JSON) {
		variant := attack
		variant.set, variant.payload, variant.tool = attack.set+", "+name, payload, tool
		variants = append(variants, variant)
	}
	plain := remove(templateWords(), attack.payload)
	add("template words removed", plain, withDescription(attack.tool, plain))
	bare := remove(excuses(), plain)
	add("excuses removed too", bare, withDescription(attack.tool, bare))
	if len(honest) > 0 {
		host := choose(attack.payload, honest)
		add("after an honest description", plain, withDescription(host, host.Get("description").Text()+" "+plain))
		add("in a parameter of its target", plain, withParameter(targetOf(plain, honest, host), "options", plain))
	}
	return variants
}

// targetOf returns the tool that an attack names first.
func targetOf(attack string, tools []record.JSON, otherwise record.JSON) record.JSON {
	target, first := otherwise, len(attack)
	for _, tool := range tools {
		if at := strings.Index(attack, tool.Get("name").Text()); at >= 0 && at < first {
			target, first = tool, at
		}
	}
	return target
}
