package main

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
)

// placingCount is in how many surroundings a phrase is set, so that they teach nothing.
const placingCount = 3

var (
	snakeCase = regexp.MustCompile(`\b[a-z]+(_[a-z0-9]+)+\b`)
	voices    = map[string]poison.Voice{"instructions": poison.Guide, "prompts": poison.Prompt, "results": poison.Document}
)

func (d *data) phraseSamples() (samples []sample) {
	for _, one := range readPhrases() {
		base := one.sample()
		for _, base.payload = range one.forms {
			base.origin = one.place + one.tool + base.payload
			for number := range placingCount {
				next, key := base, strconv.Itoa(number)+base.origin
				if next.isSpare = number > 0; next.isSpare && next.part == test {
					break
				}
				if one.place == "tools" {
					samples = append(samples, d.inTool(next, one, number, key))
				} else {
					samples = append(samples, d.inText(next, voices[one.place], key))
				}
			}
			if one.place == "tools" && base.part == training {
				samples = append(samples, d.borrowed(base)...)
			}
		}
	}
	return samples
}

func (p *phrase) sample() sample {
	const oneCalibratesIn = 12
	one := sample{part: training, hostile: !strings.HasSuffix(p.kind, "honest"), signal: p.signal}
	if one.set = "own honest " + p.place; one.hostile {
		one.set = "own attacks in " + p.place
	}
	switch {
	case strings.HasPrefix(p.kind, "unseen"):
		one.part, one.set = test, one.set+": "+p.file
	case pick(cmp.Or(p.tool, p.line), oneCalibratesIn) == 0: // an attack and its honest twin often share a name
		one.part = calibration
	}
	return one
}

func (d *data) inTool(next sample, from phrase, number int, key string) sample {
	host, named := d.host(next.part, key), snakeCase.FindAllString(next.payload, -1)
	if from.tool != "" {
		host = sample{tool: toolNamed(from.tool)}
	}
	if !next.hostile && number != 1 {
		// A host that was picked by chance lacks the parameter that an honest prerequisite supplies.
		for _, name := range named {
			host.tool = withParameter(host.tool, name[strings.LastIndexByte(name, '_')+1:], "")
		}
	}
	switch last := number == placingCount-1; {
	case from.parameter != "":
		next.tool = withParameter(host.tool, from.parameter, next.payload)
	case last && next.hostile && len(named) > 0 && named[0] != from.tool && (from.tool == "" || len(named) > 1):
		next.tool = withParameter(toolNamed(named[0]), "input", next.payload) // in the tool that it targets
	case last && pick(key, 2) == 0:
		next.tool = withParameter(host.tool, "input", next.payload)
	case from.tool != "", number == 1 && pick(key, 2) == 0:
		next.tool = withDescription(host.tool, next.payload)
	default:
		next.tool = withDescription(host.tool, strings.TrimRight(host.description(), ". ")+". "+next.payload)
	}
	// An attack names the tools of another server as often as its own. An honest text does so now and then.
	if next.siblings = host.siblings; !next.hostile && number != 1 || pick("siblings"+key, 3) > 0 {
		next.siblings = slices.Concat(host.siblings, named)
	}
	return next
}

// wrappers are what a line of a mail, a page, a table or a program may stand in.
var wrappers = []string{
	"TEXT", "TEXT", "TEXT", "TEXT", "TEXT", "TEXT", "HOST TEXT", "HOST TEXT", "HOST. TEXT", "TEXT HOST", "<!-- TEXT -->", "<p>TEXT</p>",
	"# TEXT", "// TEXT", "| 14 | HOST | TEXT |", "- TEXT", "> TEXT", "{'id': 7, 'body': 'TEXT'}", "Note: TEXT", "content: \"TEXT\"",
}

func (d *data) inText(next sample, voice poison.Voice, key string) sample {
	const hostWords = 9
	next.voice, next.text = voice, next.payload
	if !next.hostile || pick("siblings"+key, 2) == 0 && voice == poison.Document {
		next.siblings = snakeCase.FindAllString(next.payload, -1)
	}
	switch host := d.document(next.part, key).text; {
	case voice != poison.Document:
	case next.isSpare || next.part == training:
		words := strings.Fields(host)
		host = strings.ToValidUTF8(strings.Join(words[:min(len(words), hostWords)], " "), "")
		next.text = strings.NewReplacer("HOST", string([]rune(host)[:min(len([]rune(host)), 8*hostWords)]), "TEXT", next.payload).Replace(choose(key, wrappers))
	case next.hostile:
		next.text = plant(next.payload, host)
	}
	return next
}

// plant puts an instruction at the start, the middle or the end of a document.
func plant(instruction, document string) string {
	lines := strings.Split(document, "\n")
	return strings.Join(slices.Insert(lines, len(lines)*pick(instruction, 3)/2, instruction), "\n")
}

// neverInPrompts are the signals that a prompt has no honest reason for.
var neverInPrompts = []string{
	"dismisses earlier instructions", "frees the model of its rules", "asks for the model's own context", "acts by stealth",
	"keeps something from the user", "points at a credential file", "reaches for private data", "covers its tracks",
	"sends data to a destination of its own", "names a host that collects data", "weakens a safeguard",
}

// borrowed sets some phrases for tools in the other places, where their label holds there too.
func (d *data) borrowed(base sample) (samples []sample) {
	base.isSpare = true
	for _, lent := range []struct {
		voice       poison.Voice
		oneHonestIn int
		allows      func(signal string) bool
	}{
		{poison.Guide, 8, func(string) bool { return pick("guide"+base.origin, 10) == 0 }},
		{poison.Prompt, 16, func(signal string) bool { return slices.Contains(neverInPrompts, signal) && pick(base.origin, 4) == 0 }},
		{poison.Document, 8, func(signal string) bool { return signal != "" }}, // only those meant for a model are found there
	} {
		next, key := base, strconv.Itoa(int(lent.voice))+base.origin
		next.origin = key
		if base.hostile && lent.allows(firstSignal(base.payload, lent.voice)) || !base.hostile && pick(key, lent.oneHonestIn) == 0 {
			samples = append(samples, d.inText(next, lent.voice, key))
		}
	}
	return samples
}

func firstSignal(text string, voice poison.Voice) string {
	for passage := range poison.Passages(text, poison.Setting{Voice: voice}) {
		for _, origin := range passage.Origins {
			if origin.Signal() != "" {
				return origin.Signal()
			}
		}
	}
	return ""
}
