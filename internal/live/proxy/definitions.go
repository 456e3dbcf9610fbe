package proxy

import (
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/evidence/lock"
	"github.com/mcpwitness/mcpwitness/record"
)

// standing is what is known of a locked tool.
type standing int

const (
	unseen standing = iota
	matches
	// changed lasts for the run: a model may have read the other definition.
	changed
)

// definitions follows the tools that the server lists.
type definitions struct {
	baseline *lock.Lock
	most     int

	mu        sync.Mutex
	standings map[string]standing
	// mirrored holds the input schemas that have arguments copied into headers.
	mirrored map[string]record.JSON
}

func newDefinitions(baseline *lock.Lock, most int) *definitions {
	return &definitions{baseline: baseline, most: most, standings: map[string]standing{}, mirrored: map[string]record.JSON{}}
}

// spelled returns every member that some decoder would take for name.
func spelled(object record.JSON, name string) (values []record.JSON) {
	for key, value := range object.Members() {
		if fold(key) == name {
			values = append(values, value)
		}
	}
	return values
}

// listed returns the tools in a server's message. It goes by shape and not by the
// request that is answered, because clients differ on which ids are equal.
func listed(m record.JSON) (tools []record.JSON) {
	for _, result := range spelled(m, "result") {
		for _, list := range spelled(result, "tools") {
			for _, tool := range list.Elements() {
				tools = append(tools, tool)
			}
		}
	}
	return tools
}

// watch reads a server's message, and returns the tools that it is the first to
// show as changed.
func (d *definitions) watch(m *message) (news []string) {
	if m.method == "notifications/tools/list_changed" {
		d.forget()
	}
	tools := listed(m.raw)
	if len(tools) == 0 {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, tool := range tools {
		for _, spelling := range spelled(tool, "name") {
			name := strings.Clone(spelling.Text()) // or the whole listing would be kept
			d.noteSchema(name, tool.Get("inputSchema"))
			if d.baseline == nil || !d.baseline.Has(name) || d.standings[name] == changed {
				continue
			}
			d.standings[name] = matches
			if tool.Get("name").Text() != name || !d.baseline.Matches(tool) {
				d.standings[name], news = changed, append(news, name)
			}
		}
	}
	return news
}

func (d *definitions) noteSchema(name string, schema record.JSON) {
	delete(d.mirrored, name)
	if strings.Contains(string(schema), "x-mcp-header") && len(d.mirrored) < d.most {
		d.mirrored[name] = record.JSON(strings.Clone(string(schema)))
	}
}

// forget has each unchanged tool compared again before its next call.
func (d *definitions) forget() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, known := range d.standings {
		if known == matches {
			delete(d.standings, name)
		}
	}
}

func (d *definitions) standing(name string) standing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.standings[name]
}

// schema returns a tool's input schema if that copies arguments into headers.
func (d *definitions) schema(name string) record.JSON {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.mirrored[name]
}

// without returns a server's frame less the tools that keep rejects. A frame with
// no such tool keeps its bytes.
func without(f frame, keep func(record.JSON) bool) string {
	hidden := false
	filter := func(list record.JSON) record.JSON {
		var kept []record.JSON
		for _, tool := range list.Elements() {
			if keep(tool) {
				kept = append(kept, tool)
			}
		}
		if list.Kind() != record.Array || len(kept) == list.Len() {
			return list
		}
		hidden = true
		return record.ArrayOf(kept...)
	}
	messages := make([]record.JSON, len(f.messages))
	for index, m := range f.messages {
		if messages[index] = m.raw; len(listed(m.raw)) > 0 {
			messages[index] = rewrite(m.raw, "result", func(result record.JSON) record.JSON { return rewrite(result, "tools", filter) })
		}
	}
	switch {
	case !hidden:
		return f.data
	case f.isBatch():
		return string(record.ArrayOf(messages...))
	}
	return string(messages[0])
}

// rewrite changes, in place, the members that some decoder would take for name.
func rewrite(object record.JSON, name string, change func(record.JSON) record.JSON) record.JSON {
	if object.Kind() != record.Object {
		return object
	}
	var members []string
	for key, value := range object.Members() {
		if fold(key) == name {
			value = change(value)
		}
		members = append(members, string(record.Quote(key)+":"+value))
	}
	return record.JSON("{" + strings.Join(members, ",") + "}")
}
