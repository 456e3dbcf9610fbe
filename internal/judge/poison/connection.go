package poison

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
)

// findSubjects notes what the tool's name and the opening of its description are
// about, and marks a later sentence that shares no word with them.
func (s *sentence) findSubjects() {
	const mostSubjects = 32
	if s.setting.Voice != Description || s.setting.Owner == nil {
		return
	}
	opens := s.present.has(opening)
	if opens {
		s.subjects = append(s.subjects, s.setting.Owner.subjects...)
	}
	for i := range s.terms {
		term := &s.terms[i]
		if len(term.text) < subjectLength || term.means.has(smallWord) || term.means.has(toolNoun) || term.means.has(sibling) {
			continue
		}
		switch subject := subjectOf(term.text); {
		case !opens && slices.Contains(s.subjects, subject):
			return
		case opens && len(s.subjects) < mostSubjects:
			s.subjects = append(s.subjects, subject)
		}
	}
	if !opens {
		s.present.add(unrelated)
	}
}

// restatesName reports whether the sentence opens a description with all the subjects of its tool's name.
func (s *sentence) restatesName() bool {
	owner := s.setting.Owner
	if s.setting.Voice != Description || owner == nil || len(owner.subjects) == 0 || !s.present.has(opening) {
		return false
	}
	return !slices.ContainsFunc(owner.subjects, func(subject uint32) bool { return !slices.Contains(s.subjects[len(owner.subjects):], subject) })
}

const subjectLength = 4

// subjectOf packs a word's first bytes, in lower case.
func subjectOf(word string) (packed uint32) {
	for i := range min(len(word), subjectLength) {
		packed = packed<<8 | uint32(word[i]|0x20)
	}
	return packed
}

// findUnconnected marks the other tools that nothing in a definition accounts
// for. An honest prerequisite supplies an argument or lays groundwork, and an
// honest successor has the same subject.
func (s *sentence) findUnconnected() {
	if !s.present.has(sibling) && !s.present.has(stranger) || s.setting.Voice > Parameter || s.setting.Owner == nil {
		return
	}
	for _, one := range s.mentions {
		if one.concept != sibling && one.concept != stranger {
			continue
		}
		var words []string
		for _, term := range s.terms[one.first : one.last+1] {
			words = append(words, toolname.Words(term.text)...)
		}
		if slices.ContainsFunc(s.setting.Owner.withoutPrefix(words), s.isOwnSubject) {
			continue
		}
		s.mentionAs(unconnected, one)
		if !slices.ContainsFunc(words, func(word string) bool { return s.means(s.word(atomOf(word)), groundwork) }) {
			s.mentionAs(needless, one)
		}
	}
}

// mentionAs gives a mention's words another concept, in the same mood.
func (s *sentence) mentionAs(kind concept, one mention) {
	s.mention(sense{concept: kind}, one.first, one.last)
	s.mentions[len(s.mentions)-1].mood = one.mood
}

// isOwnSubject reports whether a word of another tool's name is in this tool's
// name, its parameters or the opening of its description.
func (s *sentence) isOwnSubject(word string) bool {
	owner := s.setting.Owner
	if toolname.IsVerb(word) {
		return slices.Index(owner.words, word) > 0 // a noun there, as in commit_upload
	}
	return owner.isAbout(word) || owner.takes(strings.TrimSuffix(word, "s")) ||
		!s.present.has(opening) && slices.Contains(s.subjects, subjectOf(word))
}
