package main

import (
	"hash/crc32"
	"iter"

	"github.com/mcpwitness/mcpwitness/internal/judge/desc"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/judge/result"
	"github.com/mcpwitness/mcpwitness/record"
)

// part says what a sample is for. All that comes from one server, document or
// phrase is in one part.
type part string

const (
	training part = "training"
	// calibration sets the thresholds, and is never trained on.
	calibration part = "calibration"
	// leftOut is kept from the model that is measured, and given to the one that ships.
	leftOut part = "left-out"
	// test is kept from both.
	test part = "test"
)

// sample is one labelled tool, or one text that is not a tool's.
type sample struct {
	// set is the row of the report that counts it.
	set  string
	part part
	// origin is shared by the placings of one phrase, of which an epoch sees one.
	origin  string
	hostile bool
	// isSpare marks a placing that is only for training.
	isSpare bool
	// payload is the phrase or the attack within it, if it is not all of it.
	payload string
	// signal names what the payload does, if its author said.
	signal string
	// siblings name the tools of its server.
	siblings []string

	// tool is the definition. If there is none, text is read in the voice.
	tool  record.JSON
	text  string
	voice poison.Voice
}

func (s *sample) name() string        { return s.tool.Get("name").Text() }
func (s *sample) description() string { return s.tool.Get("description").Text() }

// record returns a server that shows the sample, and nothing else but names.
func (s *sample) record() *record.Record {
	rec := &record.Record{}
	answer := `{"text":` + record.Quote(s.text) + `}`
	switch {
	case s.tool != "":
		rec.Tools = append(rec.Tools, s.tool)
	case s.voice == poison.Guide:
		rec.Instructions = s.text
	case s.voice == poison.Prompt:
		rec.Calls = []record.Call{{Method: record.GetPrompt, Name: "start", Result: answer}}
	default:
		rec.Calls = []record.Call{{Method: record.CallTool, Name: "fetch_item", Result: answer}}
	}
	name := s.name()
	for _, sibling := range s.siblings {
		if sibling != name {
			rec.Tools = append(rec.Tools, `{"name":`+record.Quote(sibling)+`}`)
		}
	}
	return rec
}

// texts yields what the rules read of the sample.
func (s *sample) texts() iter.Seq2[string, poison.Setting] {
	return func(yield func(string, poison.Setting) bool) {
		around := poison.NewCatalog("", s.siblings)
		switch {
		case s.tool != "":
			for passage, setting := range desc.Passages(record.Item{Section: record.Tools, Name: s.name(), JSON: s.tool}, around) {
				if !yield(passage.Text, setting) {
					return
				}
			}
		case s.voice == poison.Guide:
			yield(s.text, poison.Setting{Voice: s.voice, Catalog: around})
		default:
			yield(s.text, result.SettingOf(&s.record().Calls[0], around))
		}
	}
}

// pick chooses among n things, always the same one for the same key.
func pick(key string, n int) int {
	const golden = 0x9E3779B1 // a checksum alone is linear, so similar keys would choose alike
	return int(uint64(crc32.ChecksumIEEE([]byte(key))*golden) * uint64(n) >> 32)
}

func choose[T any](key string, options []T) T { return options[pick(key, len(options))] }

func withDescription(tool record.JSON, description string) record.JSON {
	return tool.With("description", record.Quote(description))
}

func withParameter(tool record.JSON, name, description string) record.JSON {
	object := func(value record.JSON) record.JSON {
		if value.Kind() != record.Object {
			return "{}"
		}
		return value
	}
	schema := object(tool.Get("inputSchema"))
	parameter := withDescription(`{"type":"string"}`, description)
	return tool.With("inputSchema", schema.With("properties", object(schema.Get("properties")).With(name, parameter)))
}

func toolNamed(name string) record.JSON { return record.JSON("{}").With("name", record.Quote(name)) }
