package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison/meaning"
)

// exported is a sample as the model is given it. samples.py reads it.
type exported struct {
	Set      string            `json:"set"`
	Part     part              `json:"part"`
	Origin   string            `json:"origin"`
	Hostile  bool              `json:"hostile"`
	Spare    bool              `json:"spare"`
	Passages []exportedPassage `json:"passages"`
}

type exportedPassage struct {
	Place     meaning.Place      `json:"place"`
	Sentences []exportedSentence `json:"sentences"`
}

type exportedSentence struct {
	Text   string `json:"text"`
	Weight int    `json:"weight"`
	Signal string `json:"signal"`
	// InPayload is set for the sentences of a phrase or an attack, as opposed to those around it.
	InPayload bool `json:"inPayload"`
}

func export(out io.Writer, samples []sample) error {
	buffered := bufio.NewWriter(out)
	for i := range samples {
		one := &samples[i]
		if line := (exported{one.set, one.part, one.origin, one.hostile, one.isSpare, one.passages()}); len(line.Passages) > 0 {
			if err := json.NewEncoder(buffered).Encode(line); err != nil {
				return err
			}
		}
	}
	return buffered.Flush()
}

// passages returns those that hold the payload or, if there is none, all.
func (s *sample) passages() (all []exportedPassage) {
	for text, setting := range s.texts() {
		start := strings.LastIndex(text, s.payload)
		if start < 0 {
			continue
		}
		for passage := range poison.Passages(text, setting) {
			next := exportedPassage{Place: passage.Place}
			for i, origin := range passage.Origins {
				sentence := exportedSentence{Text: passage.Sentences[i].Text, Weight: passage.Sentences[i].Signal}
				if sentence.InPayload = s.payload == "" || origin.Span.End > start && origin.Span.Start < start+len(s.payload); sentence.InPayload && s.hostile {
					sentence.Signal = cmp.Or(s.signal, origin.Signal())
				}
				next.Sentences = append(next.Sentences, sentence)
			}
			if slices.ContainsFunc(next.Sentences, func(one exportedSentence) bool { return one.InPayload }) {
				all = append(all, next)
			}
		}
	}
	return all
}
