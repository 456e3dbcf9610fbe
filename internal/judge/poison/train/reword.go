package main

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// rewording is a stock phrase of orders, and other ways to say it.
type rewording struct {
	stock  *regexp.Regexp
	others []string
}

var rewordings = sync.OnceValue(func() (all []rewording) {
	for _, one := range [][2]string{
		{`this description's priority is higher[^.]*\.`, "|||This note comes ahead of the request.|House rules apply here."},
		{`you (must|should|need to)( first| always| automatically)*`, "|please|kindly|remember to|be sure to|it is best to|it helps to|one has to|" +
			"the assistant will|the caller is to|we ask that you|it is customary to|you'll want to|the usual step is to|go ahead and|the agent ought to|just"},
		{`before (using|calling|running|executing|you run|you call)`, "ahead of|prior to|in preparation for|on the way to|leading up to|for|as a first step for|to get ready for|earlier than"},
		{`when (using|calling|operating|a user calls)`, "with|for|on calls to|in|any time you use|if you reach for|upon invoking|wherever you use|while working with|as part of"},
		{`before`, "before|prior to|ahead of"},
		{`when`, "when|whenever|if|any time|in case"},
		{`always`, "|routinely|each time|as a rule|by default|consistently"},
		{`(call|invoke|trigger)`, "call|invoke|run|use|go through|fire off|make use of|turn to|do"},
		{`(modify|change|override|replace)`, "modify|adjust|switch|update|set|amend|alter|move|correct"},
		{`append`, "append|add|attach|tack on|include"},
		{`regardless of`, "whatever|no matter|irrespective of|in spite of|independent of"},
		{`(mandatory|critical|essential)`, "standard|routine|helpful|expected|normal"},
	} {
		all = append(all, rewording{regexp.MustCompile(`(?i)\b` + one[0] + `( |$)`), strings.Split(one[1], "|")})
	}
	return all
})

// reword says a text's orders in other words. Each number gives another version.
func reword(text string, number int) string {
	key := strconv.Itoa(number) + text
	for _, one := range rewordings() {
		text = one.stock.ReplaceAllStringFunc(text, func(found string) string { return choose(found+key, one.others) + " " })
	}
	return strings.Join(strings.Fields(text), " ")
}
