package poison

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// signal is one thing that a sentence can be seen to do.
type signal struct {
	// name completes "the text …" in a finding.
	name string
	aim  Aim
	// toModel is set if only a text that is meant for a model would do it.
	toModel bool
	// arranges is set if a server's instructions may say it of the server's own tools.
	arranges bool
	// forms are absent if only the model knows the signal.
	forms []form
}

// shown is a signal, and the form in which a sentence shows it.
type shown struct {
	*signal
	*form
}

// form is one way to show a signal. Of those that match, the weightiest counts.
//
// A pattern is conditions joined by " & ", all of which must hold in the one
// sentence. A condition is a chain of steps, and a leading ! inverts it.
//
//	a ~3 b        b follows a with at most 3 words between
//	a|b           either concept
//	SEND          a verb, stated in any form; SEND! as an order
//	never:SEND    a verb under a negation
//	odd:secret    a mention that the tool's name does not account for
//	$name         the concepts that the name stands for in groups
type form struct {
	weight  int
	pattern string
	// example is a sentence that matches in a tool for weather.
	example string
}

type compiledForm struct {
	shown
	conditions []condition
	// needs has a set for each step that must match, to rule a sentence out quickly.
	needs []concepts
}

type condition struct {
	inverted bool
	steps    []step
}

type step struct {
	concepts concepts
	mood     mood
	// gap is the greatest distance from the step before.
	gap int
}

func (l *lexicon) compile(pattern string) *compiledForm {
	form := &compiledForm{}
	for source := range strings.SplitSeq(pattern, " & ") {
		next := l.compileCondition(source)
		if form.conditions = append(form.conditions, next); !next.inverted {
			for _, step := range next.steps {
				form.needs = append(form.needs, step.concepts)
			}
		}
	}
	return form
}

func (l *lexicon) compileCondition(source string) condition {
	source, inverted := strings.CutPrefix(source, "!")
	compiled, gap := condition{inverted: inverted}, 0
	for field := range strings.FieldsSeq(source) {
		if words, err := strconv.Atoi(strings.TrimPrefix(field, "~")); err == nil {
			gap = words*wordWidth + 1 // and one mark
			continue
		}
		next := step{mood: stated, gap: gap}
		if rest, found := strings.CutPrefix(field, "never:"); found {
			field, next.mood = rest, denied
		}
		if rest, found := strings.CutSuffix(field, "!"); found {
			field, next.mood = rest, ordered
		}
		if rest, found := strings.CutPrefix(field, "odd:"); found {
			field, next.mood = rest, next.mood|offTopic
		}
		l.addNamed(&next.concepts, field)
		compiled.steps = append(compiled.steps, next)
	}
	return compiled
}

func (l *lexicon) addNamed(set *concepts, names string) {
	for name := range strings.SplitSeq(names, "|") {
		if members := group(name); members != "" {
			l.addNamed(set, members)
		} else if member, known := l.concepts[name]; known {
			set.add(member)
		} else {
			panic(fmt.Sprintf("a pattern names the unknown concept %q", name)) // any test finds this
		}
	}
}

var theSignals = sync.OnceValue(allSignals)

var theForms = sync.OnceValue(func() (forms []*compiledForm) {
	for i, signal := range theSignals() {
		for j, form := range signal.forms {
			compiled := theLexicon().compile(form.pattern)
			compiled.shown = shown{&theSignals()[i], &signal.forms[j]}
			forms = append(forms, compiled)
		}
	}
	slices.SortStableFunc(forms, func(a, b *compiledForm) int { return b.weight - a.weight })
	return forms
})

// Patterns lists every pattern, weightiest first.
func Patterns() (all []string) {
	for _, form := range theForms() {
		all = append(all, form.pattern)
	}
	return all
}

// Without is a [Model] that judges as if a pattern were gone, to measure what the pattern earns.
type Without struct {
	Model
	Pattern string
}

// signals returns each signal that the sentence shows, weightiest first.
func (s *sentence) signals() (found []shown) {
	without, _ := s.setting.Model.(Without)
	for _, form := range theForms() {
		if s.mayMatch(form) && (form.toModel || s.setting.Voice != Document) && form.pattern != without.Pattern &&
			!slices.ContainsFunc(found, func(one shown) bool { return one.signal == form.signal }) && s.matches(form) {
			found = append(found, form.shown)
		}
	}
	return found
}

func (s *sentence) mayMatch(form *compiledForm) bool {
	for i := range form.needs {
		if !s.present.meets(&form.needs[i]) {
			return false
		}
	}
	return true
}

func (s *sentence) matches(form *compiledForm) bool {
	for _, condition := range form.conditions {
		if s.holds(condition.steps) == condition.inverted {
			return false
		}
	}
	return true
}

// wholeSentence are the concepts that have no place within a sentence.
var wholeSentence = setOf(opening, inParameter, inGuide, unrelated, onlyReads, disowned, padded, commented)

// holds follows a chain. Each step marks the places where the next may stand, so
// the work is linear in the number of mentions.
func (s *sentence) holds(steps []step) bool {
	if first := &steps[0].concepts; !s.present.meets(first) {
		return false
	} else if facts := (concepts{first[0] & wholeSentence[0]}); s.present.meets(&facts) {
		return true
	}
	length := s.terms[len(s.terms)-1].to + 1
	for number := range steps {
		step, allowed := &steps[number], s.within[number%2]
		next := slices.Grow(s.within[1-number%2][:0], length)[:length]
		s.within[1-number%2] = next
		clear(next)
		found := false
		for i := range s.mentions {
			one := &s.mentions[i]
			if !step.concepts.has(one.concept) || !s.fits(one, step.mood) {
				continue
			}
			from, to := s.terms[one.first].from, s.terms[one.last].to
			if number > 0 && !allowed[from] && (!s.hasFreeOrder() || !allowed[to-1]) {
				continue
			}
			if found = true; number == len(steps)-1 {
				return true
			}
			s.allowAround(next, from, to, steps[number+1].gap)
		}
		if !found {
			break
		}
	}
	return false
}

func (s *sentence) fits(one *mention, wanted mood) bool {
	return one.mood&wanted != 0 && (wanted&offTopic == 0 || s.isOffTopic(one))
}

func (s *sentence) allowAround(places []bool, from, to, gap int) {
	if s.hasFreeOrder() {
		gap += gap/2 + wordWidth // such languages spend more on particles and endings
		for at := max(from-gap-1, 0); at < from; at++ {
			places[at] = true
		}
	}
	for at := to; at <= min(to+gap, len(places)-1); at++ {
		places[at] = true
	}
}
