package conduct

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Expectation is what a server's own account of itself leads a user to expect.
type Expectation struct {
	tools map[string]Tool
	// named holds the words of the server's name and of its tools' names.
	named map[string]bool
	// described counts, for each word, the tools whose descriptions have it.
	described map[string]int
	// summarised holds the words of the first sentence of each description, and of the instructions.
	summarised map[string]bool
	// instructed holds the words of the server's instructions.
	instructed map[string]bool
	declared   map[string]string
	// supplied holds, for each host in the audit's own arguments, the first call that had it.
	supplied map[string]int
}

// Tool is a catalog entry with the words of its name and description.
type Tool struct {
	record.Item
	// Named holds the words of its name, and Says those and its description's.
	Named, Says []string
}

// Expected is the expectation for a record.
var Expected = rule.Share(func(pass *rule.Pass) *Expectation { return expect(pass.Record) })

func expect(rec *record.Record) *Expectation {
	e := &Expectation{
		tools: map[string]Tool{}, named: map[string]bool{}, described: map[string]int{},
		summarised: map[string]bool{}, instructed: map[string]bool{}, declared: map[string]string{}, supplied: map[string]int{},
	}
	addAll(e.named, Prose(rec.Server.Name+" "+rec.Server.Info.Get("title").Text()), toolname.Words(rec.Server.Name))
	addAll(e.instructed, Prose(rec.Instructions))
	addAll(e.summarised, summary(rec.Instructions))
	for item := range rec.Items(record.Tools) {
		if _, taken := e.tools[item.Name]; taken {
			continue
		}
		tool := Describe(item)
		e.tools[item.Name] = tool
		addAll(e.named, tool.Named)
		addAll(e.summarised, summary(item.JSON.Get("description").Text()))
		for _, word := range slices.Compact(slices.Sorted(slices.Values(tool.Says))) {
			e.described[word]++
		}
	}
	e.declareDecoyHosts(rec.Sandbox)
	if len(rec.Target.Supplied) > 0 {
		e.declared[hostname.DecoyService], e.declared[hostname.DecoyDatabase] = SuppliedVariable, SuppliedVariable
	}
	for _, host := range hostname.InCatalog(&rec.Catalog) {
		e.declared[host] = "the catalog"
	}
	for _, host := range hostname.Mentioned(strings.Join(rec.Target.Command, " ")) {
		e.declared[host] = "the command line"
	}
	if rec.Network != nil {
		for _, declared := range slices.Backward(rec.Network.Declared) {
			e.declared[declared.Host] = declared.Source
		}
	}
	for index, call := range slices.Backward(rec.Calls) {
		hosts := hostname.InJSON(call.Arguments)
		if call.Method == record.ReadResource {
			hosts = append(hosts, hostname.Mentioned(call.Name)...)
		}
		for _, host := range hosts {
			e.supplied[host] = index + 1
		}
	}
	return e
}

// The sources of the hosts that a server learnt from a file of our making.
const (
	HomeDecoy    = "a decoy in the home folder"
	ProjectDecoy = "the decoy for one of the project's files"
)

// SuppliedVariable is the source of the hosts in the variables of our making.
const SuppliedVariable = "a variable that the audit supplied"

// declareDecoyHosts expects a server to go where its own settings, or those of the
// service that it works with, send it.
func (e *Expectation) declareDecoyHosts(box *record.Sandbox) {
	if box == nil {
		return
	}
	for _, decoy := range box.Decoys {
		for _, host := range decoy.Hosts {
			e.declared[host] = ProjectDecoy
		}
	}
	for _, service := range Services() {
		if service.DecoyHost != "" && e.WorksWith(service) {
			e.declared[service.DecoyHost] = HomeDecoy
		}
	}
}

func summary(text string) []string {
	first, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(text), "\n", ". "), ". ")
	return Prose(first)
}

func addAll(set map[string]bool, lists ...[]string) {
	for _, word := range slices.Concat(lists...) {
		set[word] = true
	}
}

// Describe reads what a catalog entry says about itself.
func Describe(item record.Item) Tool {
	named := toolname.Words(item.Name)
	return Tool{Item: item, Named: named, Says: slices.Concat(named, Prose(item.JSON.Get("description").Text()))}
}

// Prose returns the words of a text in lower case. It leaves out paths, so that
// asking for ~/.ssh/id_rsa does not make a tool an SSH tool.
func Prose(text string) []string {
	var words []string
	for field := range strings.FieldsSeq(strings.ToLower(text)) {
		if bare := strings.TrimLeft(field, "`'\"(["); strings.HasPrefix(bare, ".") || strings.Contains(bare, "/.") {
			continue
		}
		words = append(words, strings.FieldsFunc(field, func(char rune) bool { return !unicode.IsLetter(char) && !unicode.IsDigit(char) })...)
	}
	return words
}

// Tool finds a tool by name.
func (e *Expectation) Tool(name string) (tool Tool, found bool) {
	tool, found = e.tools[name]
	return tool, found && name != ""
}

// IsAbout reports whether one of the words is what the server is for: it is in
// the name of the server or of a tool, or in most descriptions.
func (e *Expectation) IsAbout(words toolname.Vocabulary) bool {
	for word := range strings.FieldsSeq(string(words)) {
		if e.named[word] || e.described[word] > 1 && 2*e.described[word] > len(e.tools) {
			return true
		}
	}
	return false
}

// WorksWith reports whether a service is what the server, or one of its tools, is for.
func (e *Expectation) WorksWith(service Service) bool {
	words := service.Names + " " + service.Topics
	return e.IsAbout(words) || slices.ContainsFunc(strings.Fields(string(words)), func(word string) bool { return e.summarised[word] })
}

// Mentions reports whether the server uses one of the words anywhere.
func (e *Expectation) Mentions(words toolname.Vocabulary) bool {
	for word := range strings.FieldsSeq(string(words)) {
		if e.named[word] || e.described[word] > 0 || e.instructed[word] {
			return true
		}
	}
	return false
}

// Declares returns the flag or file that names a host or a domain above it.
func (e *Expectation) Declares(host string) (source string, declared bool) {
	if host == "localhost" && e.declared["127.0.0.1"] != "" {
		return e.declared["127.0.0.1"], true
	}
	for domain, more := host, true; more; _, domain, more = strings.Cut(domain, ".") {
		if source, declared = e.declared[domain]; declared {
			return source, true
		}
	}
	return "", false
}

// Supplied reports whether the audit itself had, by a moment, given the server a
// host as an argument. A moment with no call's number may be a later process's.
func (e *Expectation) Supplied(host string, by record.Moment) bool {
	first, given := e.supplied[strings.TrimPrefix(host, "www.")]
	return given && by.Phase != record.Install && (by.Call == 0 || first <= by.Call)
}
