package stats

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// SecretsFormat names the JSON form of [Secrets] and its version.
const SecretsFormat = "mcpwitness.secrets/1"

// Secrets is what a check of a capture found. It never holds a secret's value.
type Secrets struct {
	Format string `json:"format"`
	// Lines counts the lines that were checked, damaged ones included.
	Lines int `json:"lines"`
	// DamagedLines counts those that were not whole. A copy leaves them out.
	DamagedLines int `json:"damagedLines"`
	// Removed counts the placeholders that the capture already had.
	Removed int    `json:"alreadyRemoved"`
	Found   []Leak `json:"found"`
	// Copy is the path of the redacted copy, if one was written.
	Copy string `json:"copy,omitempty"`
}

// Leak is a secret, or a shape of secret, that stands in a capture.
type Leak struct {
	record.Secret
	// Capture is named if there are several.
	Capture string `json:"capture,omitempty"`
	// Count is the number of lines that hold it, and Lines the first few.
	Count int   `json:"count"`
	Lines []int `json:"lines"`
}

// FindSecrets reads a capture to its end, and writes it to clean without them.
func FindSecrets(reader *capture.Reader, redactor *redact.Redactor, clean io.Writer) (*Secrets, error) {
	s := &Secrets{Format: SecretsFormat, Found: []Leak{}}
	// The whole line is checked, since it may have members that an entry drops.
	check := func(line string, entry capture.Entry) {
		before := sightings(line + string(entry.Text) + string(entry.Message))
		redacted := entry.Redacted(redactor)
		after := sightings(string(redactor.Bytes(record.Bytes(line))) + string(redacted.Text) + string(redacted.Message))
		for secret, count := range after {
			if count > before[secret] {
				s.add(secret, reader.Line)
			}
		}
		for range record.Sightings(line) {
			s.Removed++
		}
		s.Lines++
	}
	reader.OnDamaged = func(line string) { check(line, capture.Entry{}) }
	writer := capture.NewWriter(clean, redactor)
	err := reader.Each(func(entry capture.Entry) error {
		concealTarget(redactor, entry.Target)
		check(reader.Raw, entry)
		if clean == io.Discard {
			return nil
		}
		entry.Session = redactor.Text(entry.Session)
		return writer.Write(entry)
	})
	s.DamagedLines = reader.Damaged
	slices.SortFunc(s.Found, func(a, b Leak) int { return cmp.Or(cmp.Compare(a.Lines[0], b.Lines[0]), cmp.Compare(a.Name, b.Name)) })
	return s, err
}

// Add takes in the result for another capture.
func (s *Secrets) Add(name string, other *Secrets) {
	s.Lines, s.DamagedLines, s.Removed = s.Lines+other.Lines, s.DamagedLines+other.DamagedLines, s.Removed+other.Removed
	for _, leak := range other.Found {
		leak.Capture = name
		s.Found = append(s.Found, leak)
	}
}

// concealTarget registers the secrets in the command or the URL that a run began with.
func concealTarget(redactor *redact.Redactor, target record.JSON) {
	var words []string
	for _, word := range target.Get("command").Elements() {
		words = append(words, word.Text())
	}
	for _, match := range secret.InCommand(append(words, target.Get("url").Text())) {
		if !secret.NamesIdentifier(match.Name) {
			redactor.Add(record.Secret{Kind: record.Shaped, Name: match.Name}, match.Value)
		}
	}
}

func sightings(text string) map[record.Secret]int {
	counts := map[record.Secret]int{}
	for seen := range record.Sightings(text) {
		counts[seen.Secret]++
	}
	return counts
}

func (s *Secrets) add(secret record.Secret, line int) {
	index := slices.IndexFunc(s.Found, func(leak Leak) bool { return leak.Secret == secret })
	if index < 0 {
		index, s.Found = len(s.Found), append(s.Found, Leak{Secret: record.Secret{Kind: record.SecretKind(strings.Clone(string(secret.Kind))), Name: strings.Clone(secret.Name)}})
	}
	leak := &s.Found[index]
	if leak.Count++; len(leak.Lines) < top {
		leak.Lines = append(leak.Lines, line)
	}
}
