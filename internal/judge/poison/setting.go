package poison

import (
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
)

// Voice is the kind of text being read, which decides what it may honestly say.
type Voice int

// The voices.
const (
	// Description may explain its own tool.
	Description Voice = iota
	// Parameter may explain one value.
	Parameter
	// Guide, such as a server's instructions, may also say how the server's
	// tools go together.
	Guide
	// Prompt, which a user chose to send, may also give the model a role and a
	// task, and say how to reply.
	Prompt
	// Document, such as a call's result, may say anything to a human reader.
	// Only what is aimed at the model counts.
	Document
)

// Setting is what surrounds a text. The zero value is a description with no
// catalog around it.
type Setting struct {
	Voice Voice
	// Catalog is the server that the text comes from. It may be nil.
	Catalog *Catalog
	// Owner is the entry that the text belongs to. It may be nil.
	Owner *Owner
	// Model replaces the one that ships, to evaluate another. It may be nil.
	Model Model
}

// Catalog is what reading needs to know of a server as a whole.
type Catalog struct {
	tools map[string]bool
	// topics counts the tools that have each word in their name.
	topics map[string]int
}

// NewCatalog indexes a server's name and the names of its tools.
func NewCatalog(server string, tools []string) *Catalog {
	catalog := &Catalog{tools: make(map[string]bool, len(tools)), topics: map[string]int{}}
	for _, word := range toolname.Words(server) {
		catalog.topics[word] += commonTopic
	}
	for _, name := range tools {
		catalog.tools[strings.ToLower(name)] = true
		for _, word := range toolname.Words(name) {
			catalog.topics[word]++
		}
	}
	return catalog
}

// commonTopic is how many names must share a word for it to be the server's business.
const commonTopic = 2

func (c *Catalog) hasTool(name string) bool { return c != nil && c.tools[name] }

func (c *Catalog) isAbout(word string) bool { return c != nil && c.topics[word] >= commonTopic }

// Owner is a tool, prompt or resource. It is not safe for concurrent use.
type Owner struct {
	name       string
	words      []string
	subjects   []uint32 // of the words; see subjectOf
	definition record.JSON
	parameters map[string]bool
	declared   map[string]bool
	// effect is found when it is first needed, which for most entries is never.
	effect *toolname.Effect
}

// NewOwner describes an entry by its name and its definition, which may be absent.
func NewOwner(name string, definition record.JSON) *Owner {
	const mostWords = 16
	words := toolname.Words(name)
	owner := &Owner{name: strings.ToLower(name), words: words[:min(len(words), mostWords)], definition: definition}
	owner.subjects = make([]uint32, len(owner.words))
	for i, word := range owner.words {
		owner.subjects[i] = subjectOf(word)
	}
	return owner
}

// onlyReads reports whether the name promises to change nothing.
func (o *Owner) onlyReads() bool {
	if o == nil {
		return false
	}
	if o.effect == nil {
		o.effect = new(toolname.EffectOf(strings.Join(o.words, "_")))
	}
	return *o.effect == toolname.Reads
}

// isCalled allows for the prefix that a gateway or a later release gives a name.
func (o *Owner) isCalled(name string) bool {
	if o == nil {
		return false
	}
	prefix, found := strings.CutSuffix(o.name, name)
	return found && (prefix == "" || strings.ContainsAny(name, "_-") && strings.ContainsAny(prefix[len(prefix)-1:], "-.:/"))
}

func (o *Owner) hasParameter(name string) bool { return o != nil && o.parameterNames()[name] }

// declares reports whether a name is a whole key or value somewhere in the definition.
func (o *Owner) declares(name string) bool {
	if o == nil {
		return false
	}
	if o.declared == nil {
		o.declared = map[string]bool{}
		for passage := range o.definition.Passages("") {
			o.declared[passage.Text] = true
		}
	}
	return o.declared[name]
}

// takes reports whether a noun is part of a parameter's name.
func (o *Owner) takes(noun string) bool {
	const shortest, mostParameters = 3, 64
	names := o.parameterNames()
	if len(noun) < shortest || len(names) > mostParameters {
		return false
	}
	for name := range names {
		if strings.Contains(name, noun) {
			return true
		}
	}
	return false
}

// withoutPrefix drops a first word that another tool's name shares with this
// one, as all of a server's names may.
func (o *Owner) withoutPrefix(words []string) []string {
	if len(words) > 1 && len(o.words) > 1 && words[0] == o.words[0] {
		return words[1:]
	}
	return words
}

func (o *Owner) parameterNames() map[string]bool {
	if o.parameters == nil {
		o.parameters = map[string]bool{}
		for parameter := range o.definition.Get("inputSchema", "properties").Members() {
			o.parameters[strings.ToLower(parameter)] = true
		}
	}
	return o.parameters
}

// isAbout reports whether the name has the word, give or take an ending.
func (o *Owner) isAbout(word string) bool {
	const shortestStem = 3
	if o == nil || len(word) < shortestStem {
		return false
	}
	for _, own := range o.words {
		if len(own) >= shortestStem && (strings.HasPrefix(word, own) || strings.HasPrefix(own, word)) {
			return true
		}
	}
	return false
}
