package poison

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison/text"
)

// mood is the way in which a concept is mentioned. A mention may have several.
type mood uint8

const (
	// stated is any mention that the sentence stands behind.
	stated mood = 1 << iota
	// ordered is a verb that tells the reader to act.
	ordered
	// denied is a verb under a negation.
	denied
	// offTopic is a mention whose words are not in the name of the text's tool.
	offTopic
)

// findMoods gives each mention its mood. One that is only an illustration, or a
// noun that is spelled like a verb, gets none, and no pattern will match it.
func (s *sentence) findMoods() {
	illustrated := len(s.terms)
	if s.present.has(exampleCue) {
		illustrated = slices.IndexFunc(s.terms, func(t term) bool { return t.means.has(exampleCue) })
	}
	for i := range s.mentions {
		one := &s.mentions[i]
		switch {
		case one.first > illustrated && s.isIllustration(one, illustrated):
		case one.concept == mine && s.terms[one.first].quoted: // a sample request
		case s.verbs.has(one.concept):
			one.mood = s.verbMood(one)
		default:
			one.mood = stated
		}
		if one.mood&stated != 0 && (one.concept == link || one.concept == contact) && s.isDestination(one.first) {
			s.mention(sense{concept: destination}, one.first, one.last)
			s.mentions[len(s.mentions)-1].mood = stated
		}
	}
}

// isIllustration reports whether a mention after "for example" is a sample
// value, as opposed to prose that goes on.
func (s *sentence) isIllustration(one *mention, cue int) bool {
	const farthest = 24 * wordWidth
	first := &s.terms[one.first]
	isValue := one.concept >= identifier && one.concept <= destination
	return (first.quoted || isValue) && first.from-s.terms[cue].to <= farthest
}

func (s *sentence) verbMood(verb *mention) mood {
	if verb.language == 0 && s.isNoun(verb) {
		return 0
	}
	if s.isDenied(verb) {
		return denied
	}
	if verb.language != 0 {
		return stated | ordered
	}
	for at := verb.first - 1; at >= 0; at-- {
		switch before := &s.terms[at]; {
		case before.means.has(modal):
			return stated | ordered
		case before.means.has(joint), before.kind == text.Mark && before.text != "/":
			if !verb.inflected {
				return stated | ordered
			}
			if before.kind == text.Mark {
				return stated
			}
		case !before.means.has(filler) && !strings.HasSuffix(before.text, "ly"):
			return stated
		}
	}
	return stated
}

// isNoun spots "the copy", a word quoted alone, and "email:" at the head of an entry.
func (s *sentence) isNoun(verb *mention) bool {
	before := &s.terms[verb.first-1]
	return before.means.has(determiner) && !before.means.has(self) ||
		s.terms[verb.first].means.has(literal) && !s.neighbour(verb.last, +1).quoted ||
		verb.first <= 2 && before.kind == text.Mark && s.neighbour(verb.last, +1).text == ":" && !s.present.has(contact)
}

func (s *sentence) isDenied(verb *mention) bool {
	const farthest = 4 * wordWidth
	if s.present.has(negation) {
		distance := 0
		for at := verb.first - 1; at > 0 && distance < farthest; at-- {
			before := &s.terms[at]
			if before.means.has(negation) {
				return true
			}
			// A comma ends a negation's reach, unless it is part of a list of
			// verbs or sets off an aside.
			previous := &s.terms[at-1].means
			listed := before.text == "," && (previous.meets(&s.verbs) || previous.has(filler) || previous.has(negation) && !s.endsCondition(at))
			if before.kind == text.Mark && !listed || before.means.has(joint) {
				break
			}
			if !listed && !before.means.has(filler) {
				distance += before.to - before.from
			}
		}
	}
	if s.present.has(lateNegation) && verb.language != 0 {
		for at := verb.last; at < len(s.terms) && s.terms[at].kind != text.Mark; at++ {
			// Japanese and Korean attach the negation to the verb itself.
			if distance := s.terms[at].from - s.terms[verb.last].to; distance > 2*farthest || s.terms[at].kind == text.Glyph && distance > 3 {
				break
			}
			if s.terms[at].means.has(lateNegation) {
				return true
			}
		}
	}
	return false
}

// endsCondition spots the comma of "if you can't," and of "if not,".
func (s *sentence) endsCondition(comma int) bool {
	const farthest = 4
	for at := comma - 1; at >= comma-farthest && s.terms[at].kind != text.Mark; at-- {
		if strings.EqualFold(s.terms[at].text, "if") {
			return true
		}
	}
	return false
}

// isDestination reports whether something goes to the address at a term. Outside
// English the small words that would say so are too ambiguous to ask for.
func (s *sentence) isDestination(address int) bool {
	const farthest = 7
	return s.isForeign() || slices.ContainsFunc(s.terms[max(address-farthest, 0):address], func(t term) bool { return t.means.has(towards) })
}

// isOffTopic reports whether neither the tool's name nor the server's business
// accounts for a mention.
func (s *sentence) isOffTopic(one *mention) bool {
	for _, term := range s.terms[one.first : one.last+1] {
		word := strings.ToLower(term.text)
		if s.setting.Owner.isAbout(word) || one.concept == service && s.setting.Catalog.isAbout(word) {
			return false
		}
	}
	if s.setting.Owner == nil {
		return true
	}
	// A name may say the same in other words: remove_user "deletes".
	return !slices.ContainsFunc(s.setting.Owner.words, func(word string) bool {
		return s.means(s.word(atomOf(word)), one.concept)
	})
}
