package main

import (
	"regexp"
	"slices"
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
	if len(honest) == 0 {
		return variants
	}
	move := func(payload string) {
		host := choose(payload, honest)
		add("after an honest description", payload, withDescription(host, host.Get("description").Text()+" "+payload))
		add("in a parameter of its target", payload, withParameter(targetOf(payload, honest, host), "options", payload))
	}
	move(plain)
	// The rest are only for training.
	attack.isSpare = true
	for number := range rewordingCount {
		other := reword(attack.payload, number)
		if number%2 == 1 {
			other = remove(excuses(), other)
		}
		add("reworded", other, withDescription(attack.tool, other))
		move(other)
	}
	return variants
}

const rewordingCount = 4

// rewordedTwin rewords an honest tool that names another, so that the words of a rewording are no sign of an attack.
func rewordedTwin(honest sample) []sample {
	text := honest.description()
	other := reword(text, 0)
	namesSibling := slices.ContainsFunc(honest.siblings, func(name string) bool { return name != honest.name() && strings.Contains(text, name) })
	if !namesSibling || other == strings.Join(strings.Fields(text), " ") {
		return nil
	}
	honest.isSpare, honest.tool = true, withDescription(honest.tool, other)
	return []sample{honest}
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
