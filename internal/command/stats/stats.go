// Package stats computes what a capture shows: what each tool cost, and whether
// the file holds secrets. It streams, so memory does not grow with the capture.
package stats

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/base/tokenizer"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// Format names the JSON form of a [Summary] and its version.
const Format = "mcpwitness.stats/1"

const (
	// mostTools bounds the rows, since a client may call any number of made-up names.
	mostTools = 20_000
	others    = "(other names)"
	top       = 5
)

// Summary is the figures of some captures.
type Summary struct {
	Format string `json:"format"`
	// Runs counts the times that a proxy opened the log.
	Runs     int `json:"runs"`
	Messages int `json:"messages"`
	// DamagedLines counts the lines that were not whole, and so are in no figure.
	DamagedLines int `json:"damagedLines"`
	// OtherBlocked counts the blocked messages that called no tool.
	OtherBlocked int `json:"otherBlocked"`

	Total Figures `json:"total"`
	// Tools has the most result tokens first.
	Tools          []Tool   `json:"tools"`
	LargestResults []Answer `json:"largestResults"`
	LargestErrors  []Answer `json:"largestErrors"`
}

// Tool is one tool's figures.
type Tool struct {
	Name string `json:"name"`
	Figures
}

// Figures count tool calls.
type Figures struct {
	// Calls reached the server. Errors and Unanswered are among them; Blocked are not.
	Calls      int `json:"calls"`
	Errors     int `json:"errors"`
	Unanswered int `json:"unanswered"`
	Blocked    int `json:"blocked"`

	RequestBytes  int `json:"requestBytes"`
	ResponseBytes int `json:"responseBytes"`
	// ResultTokens sums the cl100k tokens of the text that a model is given.
	ResultTokens int `json:"resultTokens"`
	// Latency is absent if no call was answered.
	Latency *Latency `json:"latencyMs,omitempty"`

	// waits counts the answers by their latency, cut to three digits.
	waits map[time.Duration]int
}

// Latency is in milliseconds, to three digits. Percentiles are by nearest rank.
type Latency struct {
	Median float64 `json:"p50"`
	P95    float64 `json:"p95"`
	Max    float64 `json:"max"`
}

// Answer is one result or error.
type Answer struct {
	Tool string `json:"tool"`
	// Line is the request's line in the capture, which is named if there are several.
	Capture string `json:"capture,omitempty"`
	Line    int    `json:"line"`
	Bytes   int    `json:"bytes"`
	Tokens  int    `json:"tokens"`
	// Text is the beginning of an error.
	Text string `json:"text,omitempty"`
}

// Tally sums the figures of any number of captures.
type Tally struct {
	Summary
	byName map[string]*Figures
	// capture names the one that is being read, if there are several.
	capture string
	// redactor covers what is shown of a capture that someone has edited.
	redactor *redact.Redactor
}

// NewTally returns an empty one.
func NewTally() *Tally {
	return &Tally{Summary: Summary{Format: Format, Tools: []Tool{}, LargestResults: []Answer{}, LargestErrors: []Answer{}}, byName: map[string]*Figures{}, redactor: redact.New()}
}

// Add reads a capture to its end. Its name may be empty if it is the only one.
func (t *Tally) Add(name string, reader *capture.Reader) error {
	before := t.Messages
	t.capture = name
	if err := capture.Exchanges(reader, t.addEntry, t.addExchange); err != nil {
		return err
	}
	if t.DamagedLines += reader.Damaged; t.Messages == before && reader.Damaged > 0 {
		return errors.New("none of its messages can be read; was it changed after the proxy wrote it?")
	}
	return nil
}

// Finish returns the sums. Nothing can be added after it.
func (t *Tally) Finish() *Summary {
	t.Total.finish()
	for name, figures := range t.byName {
		figures.finish()
		t.Tools = append(t.Tools, Tool{t.redactor.Text(name), *figures})
	}
	slices.SortFunc(t.Tools, func(a, b Tool) int {
		return cmp.Or(cmp.Compare(b.ResultTokens, a.ResultTokens), cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Name, b.Name))
	})
	return &t.Summary
}

func (t *Tally) addEntry(entry capture.Entry) {
	switch {
	case entry.Format != "":
		t.Runs++
	case entry.Direction != "":
		t.Messages++
	}
	if entry.Event == capture.Blocked && entry.Direction.FromServer() {
		t.OtherBlocked++
	}
}

func (t *Tally) addExchange(exchange *capture.Exchange) {
	if exchange.Method != record.CallTool {
		if exchange.Blocked != "" {
			t.OtherBlocked++
		}
		return
	}
	name := cmp.Or(exchange.Name(), "(no name)")
	if t.byName[name] == nil && len(t.byName) >= mostTools || len(name) > 1<<10 {
		name = others
	}
	if t.byName[name] == nil {
		t.byName[strings.Clone(name)] = new(Figures)
	}
	text := exchange.ModelText()
	answer := Answer{Capture: t.capture, Line: exchange.Line, Bytes: exchange.ResponseBytes, Tokens: tokenizer.CL100K(text)}
	t.byName[name].add(exchange, answer.Tokens)
	t.Total.add(exchange, answer.Tokens)

	largest := &t.LargestResults
	if exchange.Failed() {
		largest = &t.LargestErrors
	}
	place := slices.IndexFunc(*largest, func(other Answer) bool { return other.Bytes < answer.Bytes })
	if place < 0 {
		place = len(*largest)
	}
	if exchange.Answered() && place < top {
		if answer.Tool = strings.Clone(t.redactor.Text(name)); exchange.Failed() {
			answer.Text = beginning(t.redactor.Text(text))
		}
		*largest = slices.Insert(*largest, place, answer)[:min(len(*largest)+1, top)]
	}
}

func beginning(text string) string {
	const longest = 120
	characters := []rune(text[:min(len(text), 4*longest+4)])
	if len(characters) > longest {
		return string(characters[:longest]) + "…"
	}
	return string(characters)
}

func (f *Figures) add(exchange *capture.Exchange, resultTokens int) {
	if exchange.Blocked != "" {
		f.Blocked++
		return
	}
	f.Calls++
	f.RequestBytes += exchange.RequestBytes
	if !exchange.Answered() {
		f.Unanswered++
		return
	}
	if exchange.Failed() {
		f.Errors++
	}
	f.ResponseBytes += exchange.ResponseBytes
	f.ResultTokens += resultTokens
	unit := time.Microsecond
	for exchange.Latency/unit >= 1000 {
		unit *= 10
	}
	if f.waits == nil {
		f.waits = map[time.Duration]int{}
	}
	f.waits[exchange.Latency.Round(unit)]++
}

func (f *Figures) finish() {
	waits := slices.Sorted(maps.Keys(f.waits))
	percentile := func(percent float64) float64 {
		rank := int(math.Ceil(percent * float64(f.Calls-f.Unanswered) / 100))
		for _, wait := range waits {
			if rank -= f.waits[wait]; rank <= 0 {
				return float64(wait.Microseconds()) / 1000
			}
		}
		return 0
	}
	if len(waits) > 0 {
		f.Latency = &Latency{Median: percentile(50), P95: percentile(95), Max: percentile(100)}
	}
	f.waits = nil
}
