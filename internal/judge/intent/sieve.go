package intent

import (
	"iter"
	"math/bits"
	"sync"
)

// siftedNeeds is how many of each form's needs a [sieve] tests.
const siftedNeeds = 3

// sieve finds the few forms that a sentence has the concepts for. It tests 64
// at a time, each a bit of a word.
type sieve []batch

type batch struct {
	forms []*compiledForm
	// meets gives, for each concept and need, the forms whose need it meets.
	meets [][siftedNeeds]uint64
}

var theSieve = sync.OnceValue(func() (all sieve) {
	words := theLexicon()
	for _, signal := range allSignals() {
		for _, form := range signal.forms {
			if len(all) == 0 || len(all[len(all)-1].forms) == 64 {
				all = append(all, batch{meets: make([][siftedNeeds]uint64, len(words.concepts))})
			}
			compiled := words.compile(form.pattern)
			compiled.shown = shown{&signal, form.weight}
			all[len(all)-1].add(compiled)
		}
	}
	return all
})

func (b *batch) add(form *compiledForm) {
	for need := range siftedNeeds {
		// A form with fewer needs has its last one tested again.
		for member := range form.needs[min(need, len(form.needs)-1)].all {
			b.meets[member][need] |= 1 << len(b.forms)
		}
	}
	b.forms = append(b.forms, form)
}

// sift yields the forms whose first needs are met, in the order of the concepts
// that meet the very first. That order settles ties between signals.
func (s sieve) sift(present *concepts) iter.Seq[*compiledForm] {
	return func(yield func(*compiledForm) bool) {
		members, passed := make([]concept, 0, 64), make([]uint64, 0, 16)
		for member := range present.all {
			members = append(members, member)
		}
		var left uint64
		for i := range s {
			passed = append(passed, s[i].pass(members))
			left |= passed[i]
		}
		if left == 0 {
			return
		}
		for _, member := range members {
			for i := range s {
				led := passed[i] & s[i].meets[member][0]
				for passed[i] &^= led; led != 0; led &= led - 1 {
					if !yield(s[i].forms[bits.TrailingZeros64(led)]) {
						return
					}
				}
			}
		}
	}
}

func (b *batch) pass(present []concept) uint64 {
	var first, second, third uint64
	for _, member := range present {
		meets := &b.meets[member]
		first, second, third = first|meets[0], second|meets[1], third|meets[2]
	}
	return first & second & third
}
