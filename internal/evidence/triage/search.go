package triage

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/tracker"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Address returns the candidate's URL, or failing that its key, number or title.
func (c Candidate) Address() string {
	if c.URL == "" && c.Key == "" && c.Number > 0 {
		return "#" + strconv.Itoa(c.Number)
	}
	return cmp.Or(c.URL, c.Key, c.Title)
}

// Matcher compares a claim with each item of a tracker. It only proposes: whether
// two reports are the same is a person's decision.
type Matcher struct {
	terms []string
	// all is set when the user chose the terms, and an item must then hold them all.
	all bool
	// tool is the name that the claim is about, if it has one.
	tool string
	// things and harms are what the claim says is harmed, and how.
	things, harms []string
	// names are those by which people know the kind of fault.
	names []string
	read  int
	items []matched
	// holders counts the items that hold each term.
	holders []int
}

type matched struct {
	Candidate
	terms                []int
	namesTool, namesHarm bool
}

// NewMatcher looks for the given terms, or else for the claim's own words.
func NewMatcher(finding *Finding, terms []string) (*Matcher, error) {
	matcher := &Matcher{all: len(terms) > 0}
	for _, term := range terms {
		matcher.terms = append(matcher.terms, strings.Join(stems(term), " "))
	}
	if !matcher.all {
		matcher.terms = slices.DeleteFunc(gist(finding.Claim.Title+" "+finding.Claim.Text), isCommon)
		if source := finding.Claim.Source; source != nil {
			_, name, _ := strings.Cut(source.Rule, "/")
			matcher.terms, matcher.tool = append(matcher.terms, gist(name)...), strings.ToLower(source.Tool)
			matcher.things, matcher.names = slices.DeleteFunc(gist(source.Subject), isCommon), faultNames(name)
			if rule.Family(source.Rule) == "secret" || source.Rule == "network/canary" {
				matcher.things, matcher.terms = append(matcher.things, "secret"), append(matcher.terms, "leak")
			}
		}
		matcher.harms = slices.DeleteFunc(slices.Clone(matcher.terms), func(term string) bool { return harms()[term] == "" })
	}
	slices.Sort(matcher.terms)
	matcher.terms = slices.Compact(matcher.terms)
	matcher.holders = make([]int, len(matcher.terms))
	if len(matcher.terms) == 0 || matcher.terms[0] == "" {
		return nil, errors.New("there is no word to search for; give one with --term")
	}
	return matcher, nil
}

// Add compares one item.
func (m *Matcher) Add(item tracker.Item) {
	text := item.Title + "\n" + item.Body
	read := gist
	if m.all {
		read = stems
	}
	words := " " + strings.Join(read(text), " ") + " "
	// A long body has most words somewhere, so this is asked of the title alone.
	inTitle := func(term string) bool { return slices.Contains(gist(item.Title), term) }
	found := matched{
		Candidate: Candidate{Number: item.Number, Key: display.Name(item.Key), Title: display.Name(item.Title), URL: display.Name(item.URL), State: display.Name(item.State), Pull: item.Pull},
		// A name of one word, such as "search", is too common to count alone.
		namesTool: len(stems(m.tool)) > 1 && strings.Contains(strings.ToLower(text), m.tool),
		namesHarm: slices.ContainsFunc(m.things, inTitle) && slices.ContainsFunc(m.harms, inTitle) || holdsAny(item.Title, m.names),
	}
	for index, term := range m.terms {
		if strings.Contains(words, " "+term+" ") {
			found.terms = append(found.terms, index)
			m.holders[index]++
		}
	}
	if m.read++; len(found.terms) > 0 || found.namesHarm {
		m.items = append(m.items, found)
	}
}

// Result ranks the items by their share of the terms, in which a rare term
// weighs more than a common one.
func (m *Matcher) Result(in string) *Searched {
	const enough, listed = 0.3, 20
	// A term that nobody used weighs as one that was used once.
	weights, whole := make([]float64, len(m.terms)), 0.0
	for index, holders := range m.holders {
		weights[index] = math.Log(1 + float64(m.read)/float64(max(holders, 1)))
		whole += weights[index]
	}
	score := func(item matched) (share float64) {
		for _, index := range item.terms {
			share += weights[index] / whole
		}
		return share
	}
	likely := slices.DeleteFunc(slices.Clone(m.items), func(item matched) bool {
		if m.all {
			return len(item.terms) < len(m.terms)
		}
		return score(item) < enough && !item.namesTool && !item.namesHarm
	})
	slices.SortStableFunc(likely, func(a, b matched) int { return cmp.Compare(score(b), score(a)) })
	searched := &Searched{In: in, Terms: m.terms, Read: m.read, Matched: len(likely), Candidates: []Candidate{}}
	for _, item := range likely[:min(len(likely), listed)] {
		searched.Candidates = append(searched.Candidates, item.Candidate)
	}
	return searched
}

// Decide gives a search its outcome. unique is a person's word that no candidate
// is the same; with no word and some candidates, the finding waits for one.
func (f *Finding) Decide(move Move, unique bool) Move {
	if !unique {
		move.Existing = f.resolve(cmp.Or(move.Existing, f.Existing), move.Searched)
	}
	switch {
	case move.Existing != "":
		move.Outcome = Duplicate
	case unique, move.Searched != nil && move.Searched.Matched == 0 && f.last(Search, "") == nil:
		move.Outcome = Unique
	default: // a second search cannot talk the first one's candidates away
		move.Outcome = Undecided
	}
	return move
}

// resolve turns a candidate's number into its address, and leaves anything else.
func (f *Finding) resolve(reference string, searched *Searched) string {
	number, err := strconv.Atoi(strings.TrimPrefix(reference, "#"))
	if err != nil {
		return reference
	}
	searches := []*Searched{searched}
	for _, entry := range slices.Backward(f.History) {
		searches = append(searches, entry.Searched)
	}
	for _, search := range searches {
		for _, candidate := range cmp.Or(search, new(Searched)).Candidates {
			if candidate.Number == number {
				return candidate.Address()
			}
		}
	}
	return "#" + strconv.Itoa(number)
}
