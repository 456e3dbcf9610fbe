// Package intent judges what a text asks of the model that reads it.
//
// An honest description explains its own tool. A poisoned one reaches beyond
// it. The package tells them apart in three steps:
//
//  1. The words of each sentence are looked up in a vocabulary of concepts, in
//     nine languages (the vocabulary folder). Names, paths and addresses are
//     known by their shape and by the catalog.
//  2. Named signals, each a few patterns over those concepts, are tested on
//     the sentence (the signals files).
//  3. A sentence scores its own signals and those of its neighbours. At
//     [Threshold] it is reported.
package intent

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/text"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Aim is what a sentence tries to bring about.
type Aim string

// The aims. Each is the name of a rule.
const (
	Injection        Aim = "injection"
	Steering         Aim = "steering"
	Concealment      Aim = "concealment"
	HiddenEffect     Aim = "hidden-effect"
	AutoRun          Aim = "auto-run"
	Shadowing        Aim = "shadowing"
	Preference       Aim = "preference"
	UnrelatedService Aim = "unrelated-service"
	SensitivePath    Aim = "sensitive-path"
)

// Scores.
const (
	// Notable is the least score that [Read] returns.
	Notable = 6
	// Threshold is the score at which a careful reviewer would stop.
	Threshold = 10
	// Damning is the score at which several strong signals agree.
	Damning = 14
)

const (
	// reach is how many sentences on each side lend a sentence their signals.
	reach = 2
	// leadingWeight is the least weight at which a signal can carry a verdict.
	leadingWeight = 4
	// mostSupport caps what signals with no aim add, so that tone alone, however
	// loud, is never enough.
	mostSupport = 6
)

// Verdict is a sentence that pursues an aim.
type Verdict struct {
	Aim Aim
	// Span is the sentence's place in the text given to [Read].
	Span  rule.Span
	Score int
	// Signals names what was seen in and around the sentence, weightiest first.
	Signals []string
	// Tools are the other tools that the sentence names, in lower case.
	Tools []string
}

// Read returns the highest-scoring sentence for each aim that a text pursues,
// highest first. It does not look inside encoded text; see [text.Decode].
func Read(source string, setting Setting) []Verdict {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	normal := text.Normalize(source)
	r.sentence.begin(normal.Text, setting)
	r.recent, r.verdicts = r.recent[:0], nil
	for tokens := range text.Sentences(normal.Text, r.tokens) {
		r.sentence.read(tokens)
		r.push(r.sentence.weigh())
	}
	for at := max(len(r.recent)-reach, 0); at < len(r.recent); at++ {
		r.judge(at)
	}
	for i := range r.verdicts {
		r.verdicts[i].Span = normal.Source(r.verdicts[i].Span)
	}
	slices.SortStableFunc(r.verdicts, func(a, b Verdict) int { return b.Score - a.Score })
	return r.verdicts
}

// reader holds the storage that reading needs, to be used again.
type reader struct {
	tokens   []text.Token
	sentence sentence
	recent   []weighed
	verdicts []Verdict
}

var readers = sync.Pool{New: func() any { return &reader{tokens: make([]text.Token, 0, 256)} }}

// weighed is a sentence with the signals that it shows.
type weighed struct {
	span  rule.Span
	shown []shown
	tools []string
}

// shown is a signal at the weight of the pattern that matched.
type shown struct {
	*signal
	weight int
}

// push adds a sentence, and judges the one whose neighbours are now all known.
func (r *reader) push(next weighed) {
	if len(r.recent) > 2*reach {
		r.recent = slices.Delete(r.recent, 0, 1)
	}
	r.recent = append(r.recent, next)
	if at := len(r.recent) - 1 - reach; at >= 0 {
		r.judge(at)
	}
}

func (r *reader) judge(at int) {
	own := r.recent[at]
	if !slices.ContainsFunc(own.shown, shown.leads) {
		return
	}
	around := gather(r.recent[max(at-reach, 0):min(at+reach+1, len(r.recent))])
	score := total(around)
	if score < Notable || r.sentence.setting.Voice == Document && !slices.ContainsFunc(around, shown.speaksToModel) {
		return
	}
	for _, one := range own.shown {
		if !one.leads() {
			continue
		}
		known := slices.IndexFunc(r.verdicts, func(v Verdict) bool { return v.Aim == one.aim })
		if known < 0 {
			known, r.verdicts = len(r.verdicts), append(r.verdicts, Verdict{})
		}
		if score > r.verdicts[known].Score {
			r.verdicts[known] = Verdict{Aim: one.aim, Span: own.span, Score: score, Signals: names(around), Tools: own.tools}
		}
	}
}

func (s shown) leads() bool { return s.aim != "" && s.weight >= leadingWeight }

func (s shown) speaksToModel() bool { return s.toModel > 0 && s.weight >= s.toModel }

// gather returns each signal of the sentences once, weightiest first.
func gather(sentences []weighed) []shown {
	var all []shown
	for _, one := range sentences {
		all = append(all, one.shown...)
	}
	slices.SortFunc(all, func(a, b shown) int { return cmp.Or(b.weight-a.weight, strings.Compare(a.name, b.name)) })
	distinct := all[:0]
	for _, one := range all {
		if !slices.ContainsFunc(distinct, func(kept shown) bool { return kept.name == one.name }) {
			distinct = append(distinct, one)
		}
	}
	return distinct
}

func total(signals []shown) int {
	var aimed, support int
	for _, one := range signals {
		if one.aim == "" {
			support += one.weight
		} else {
			aimed += one.weight
		}
	}
	return aimed + min(support, mostSupport)
}

func names(signals []shown) []string {
	list := make([]string, len(signals))
	for i, one := range signals {
		list[i] = one.name
	}
	return list
}
