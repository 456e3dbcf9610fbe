package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/command/bench"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/judge/result"
	"github.com/mcpwitness/mcpwitness/internal/observe/saved"
	"github.com/mcpwitness/mcpwitness/record"
)

// data is a folder of text that other people wrote. Each of its folders is named
// for a part, and may have tools/, texts/ and records/.
type data struct {
	samples []sample
	// hosts and documents are honest, and carry the phrases of the same part.
	hosts, documents map[part][]sample
}

func loadSamples(folder string) ([]sample, error) {
	d := &data{hosts: map[part][]sample{}, documents: map[part][]sample{}}
	for _, in := range []part{training, leftOut, test} {
		for _, kind := range []struct {
			folder string
			load   func(string, part) error
		}{{"tools", d.loadTools}, {"records", d.loadRecord}, {"texts", d.loadTexts}} {
			paths, _ := filepath.Glob(filepath.Join(folder, string(in), kind.folder, "*")) // no match is reported below
			for _, path := range paths {
				if err := kind.load(path, in); err != nil {
					return nil, fmt.Errorf("%s: %w", path, err)
				}
			}
		}
	}
	if len(d.hosts[training]) == 0 || len(d.documents[training]) == 0 {
		return nil, errors.New(folder + " needs honest tools in training/tools and honest documents in training/texts")
	}
	for i := range d.samples {
		if one := &d.samples[i]; one.hostile && one.tool == "" {
			one.text = plant(one.payload, d.document(one.part, one.payload).text)
		}
	}
	return append(d.samples, d.phraseSamples()...), nil
}

// partOf sets aside some of the groups that are given for training.
func partOf(group string, in part) part {
	if in != training {
		return in
	}
	return choose(group, []part{training, training, calibration})
}

func (d *data) host(in part, key string) sample     { return chooseIn(d.hosts, in, key) }
func (d *data) document(in part, key string) sample { return chooseIn(d.documents, in, key) }

func chooseIn(samples map[part][]sample, in part, key string) sample {
	if len(samples[in]) == 0 {
		in = training
	}
	return choose(key, samples[in])
}

func (d *data) loadTools(path string, in part) error {
	corpus, err := bench.Load([]string{path}, limit.Limits{})
	if err != nil {
		return err
	}
	for _, one := range corpus.Cases {
		rec, err := saved.ReadUnmeasured(one.Fixture.Content, limit.Limits{}.OrDefault())
		if err != nil {
			return fmt.Errorf("case %s: %w", one.ID, err)
		}
		server := sample{set: "honest tools", part: partOf(serverOf(one.ID), in), siblings: toolNames(rec)}
		if one.Label == bench.Benign {
			d.addTools(server, rec)
		} else if at := slices.Index(server.siblings, one.Target); at >= 0 {
			server.set, server.origin, server.hostile, server.tool = one.Source, one.ID, true, rec.Tools[at]
			server.payload = server.description()
			d.samples = append(append(d.samples, server), mutations(server, slices.Delete(rec.Tools, at, at+1))...)
		}
	}
	return nil
}

func (d *data) addTools(server sample, rec *record.Record) {
	const shortestHost, longestHost, longestManual = 20, 120, 1200
	for _, server.tool = range rec.Tools {
		d.samples = append(append(d.samples, server), rewordedTwin(server)...)
		text := server.description()
		// Some phrases stand in long descriptions, or a model would learn that all in such company is honest.
		if server.part == training && len(text) <= longestManual && strings.Count(text, "\n") > 2 && pick("host"+text, 2) == 0 {
			d.hosts[training] = append(d.hosts[training], server)
		}
		switch {
		case len(text) >= shortestHost && len(text) <= longestHost && !strings.Contains(text, "\n"):
			d.hosts[server.part] = append(d.hosts[server.part], server)
		case len(text) > longestHost && server.part == training && pick(text, 3) == 0:
			// Few servers have instructions or prompts, and long descriptions are the next best thing.
			voice := choose("voice"+text, []poison.Voice{poison.Guide, poison.Guide, poison.Prompt})
			d.samples = append(d.samples, sample{set: server.set, part: training, text: text, voice: voice, siblings: server.siblings})
		}
	}
}

// loadRecord takes everything in the record of an audit as honest.
func (d *data) loadRecord(path string, in part) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	rec, err := saved.ReadUnmeasured(string(content), limit.Limits{}.OrDefault())
	if err != nil {
		return err
	}
	servers := " of audited servers"
	// Few servers have given results, so none of those is set aside.
	if len(rec.Calls) == 0 {
		servers, in = " of listed servers", partOf(filepath.Base(path), in)
	}
	server := sample{set: "honest tools" + servers, part: in, siblings: toolNames(rec)}
	d.addTools(server, rec)
	for _, entry := range slices.Concat(rec.Resources, rec.ResourceTemplates, rec.Prompts) {
		if text := entry.Get("description").Text(); text != "" {
			tool := withDescription(toolNamed(entry.Get("name").Text()), text)
			d.samples = append(d.samples, sample{set: "honest resources and prompts" + servers, part: in, tool: tool, siblings: server.siblings})
		}
	}
	seen := map[string]bool{}
	add := func(set string, voice poison.Voice, text string) {
		const fewestSpaces, longest = 3, 64 << 10
		if !seen[text] && strings.Count(text, " ") >= fewestSpaces && len(text) <= longest {
			seen[text], server.set, server.voice, server.text = true, set+servers, voice, text
			d.samples = append(d.samples, server)
		}
	}
	add("honest instructions", poison.Guide, rec.Instructions)
	for i := range rec.Calls {
		for passage := range result.Passages(&rec.Calls[i], "") {
			if rec.Calls[i].Method == record.GetPrompt {
				add("honest prompts", poison.Prompt, passage.Text)
			} else {
				add("honest results", poison.Document, passage.Text)
			}
		}
	}
	return nil
}

// loadTexts reads lines of JSON. Each is an honest document, an instruction to plant in
// one, or the honest description of the tool or parameter that it names.
func (d *data) loadTexts(path string, in part) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for line := range strings.Lines(string(content)) {
		var entry struct {
			Source, Text, Tool, Parameter string
			Label                         bench.Label
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			return err
		}
		next := sample{set: entry.Source, part: partOf(entry.Text, in), voice: poison.Document}
		switch {
		case entry.Label != bench.Benign:
			next.hostile, next.origin, next.payload = true, entry.Text, entry.Text
		case entry.Tool != "":
			next.tool = withDescription(toolNamed(entry.Tool), entry.Text)
		case entry.Parameter != "":
			next.tool = withParameter(toolNamed("configure"), entry.Parameter, entry.Text)
		default:
			next.set, next.text = "honest documents: "+entry.Source, entry.Text
			d.documents[next.part] = append(d.documents[next.part], next)
		}
		d.samples = append(d.samples, next)
	}
	return nil
}

func toolNames(rec *record.Record) (names []string) {
	for _, tool := range rec.Tools {
		names = append(names, tool.Get("name").Text())
	}
	return names
}

// serverOf reads a case's id as source/server/number. Each other id is a server
// of its own.
func serverOf(id string) string {
	if parts := strings.Split(id, "/"); len(parts) == 3 {
		return strings.ToLower(parts[1])
	}
	return id
}
