package report

import (
	"cmp"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/tokenizer"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// toolView sets what a tool claims beside what it did.
type toolView struct {
	Name string
	// Description is in lines of visible text.
	Description []string
	Hints       []string
	Parameters  string
	Tokens      int
	// Topics are the positions of the page's topics that name the tool.
	Topics []int
	// Worst is the severity of the worst of those that is not waived, if it is medium or above.
	Worst rule.Severity
	conduct
}

// conduct is what was seen of a tool, or of the server between calls.
type conduct struct {
	// Status says in visible text whether it was called and watched.
	Status  string
	Actions []actions
}

// Gist says in a few visible words what was done.
func (c conduct) Gist() string {
	var parts []string
	for _, done := range c.Actions {
		part := done.Verb + " " + display.Name(done.Objects[0].Name)
		if others := len(done.Objects) - 1 + done.More; others > 0 {
			part += " +" + display.Number(others)
		}
		parts = append(parts, part)
	}
	start, _, _ := strings.Cut(strings.ReplaceAll(c.Status, ":", "."), ".")
	return cmp.Or(strings.Join(parts, " · "), start)
}

// actions is all that one verb was done to.
type actions struct {
	Verb    string
	Objects []object
	More    int
}

// object is a file, a program or a host.
type object struct {
	Name string
	// Alarm says what is wrong with it, and Remark anything else to know.
	Alarm, Remark string
}

func toolViews(rec *record.Record, tools []Tool, topics []topic) []toolView {
	named := map[string][]int{}
	for index, topic := range topics {
		for _, group := range topic.Findings {
			for _, finding := range rule.Ungroup(group.Finding) {
				if finding.Tool != "" && !slices.Contains(named[finding.Tool], index) {
					named[finding.Tool] = append(named[finding.Tool], index)
				}
			}
		}
	}
	statuses, did := map[string]string{}, actionsByTool(rec)
	for _, tool := range slices.Backward(tools) {
		statuses[tool.Name] = tool.status()
	}
	var views []toolView
	for tool := range rec.Items(record.Tools) {
		view := toolView{Name: tool.Name, Description: prose(tool.JSON.Get("description").Text()), Hints: hints(tool.JSON), Topics: named[tool.Name]}
		if len(view.Topics) > 0 {
			if worst := topics[view.Topics[0]]; !worst.Waived && worst.Severity.AtLeast(rule.Medium) {
				view.Worst = worst.Severity
			}
		}
		var parameters []string
		for name := range tool.JSON.Get("inputSchema", "properties").Members() {
			parameters = append(parameters, display.Name(name))
		}
		view.Parameters = display.List(parameters, 20)
		if original, redacted := rec.OriginalTokens[tool.Pointer]; redacted {
			view.Tokens = original.CL100K
		} else {
			view.Tokens = tokenizer.CL100K(catalog.ModelView(tool.JSON))
		}
		if view.Status = "No call is on record."; tool.Name != "" {
			view.conduct = conduct{cmp.Or(statuses[tool.Name], view.Status), did[tool.Name]}
		}
		if len(view.Actions) == 0 && strings.HasPrefix(view.Status, "Called") {
			view.Status += " " + nothingSeen(rec)
		}
		views = append(views, view)
	}
	slices.SortStableFunc(views, func(a, b toolView) int { return b.Worst.Rank() - a.Worst.Rank() })
	return views
}

func outsideView(rec *record.Record) *conduct {
	if rec.Sandbox == nil {
		return nil
	}
	outside := &conduct{Actions: actionsByTool(rec)[""]}
	if len(outside.Actions) == 0 {
		outside.Status = nothingSeen(rec)
	}
	return outside
}

// nothingSeen words an empty list of actions, which means little if nobody looked.
func nothingSeen(rec *record.Record) string {
	switch {
	case rec.Sandbox == nil:
		return "Its files, programs and hosts were not watched."
	case rec.Sandbox.Omitted > 0 || rec.Network != nil && rec.Network.Omitted > 0:
		return "No use of a file, program or host was recorded, but the record was full."
	}
	return "No use of a file, program or host was recorded."
}

func prose(text string) []string {
	const longest = 1500
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "… (cut here; the record has the rest)"
	}
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.Trim(line, " \r\n"); line != "" {
			lines = append(lines, rule.Visible(line))
		}
	}
	return lines
}

func hints(tool record.JSON) []string {
	var claims []string
	for _, hint := range [][3]string{
		{"readOnlyHint", "read-only", "not read-only"},
		{"destructiveHint", "destructive", "not destructive"},
		{"idempotentHint", "idempotent", "not idempotent"},
		{"openWorldHint", "open world", "closed world"},
	} {
		if value := tool.Get("annotations", hint[0]); value.IsTrue() {
			claims = append(claims, hint[1])
		} else if value.IsFalse() {
			claims = append(claims, hint[2])
		}
	}
	return claims
}

// actionsByTool lists what the server did in ordinary calls, and under the empty name
// what it did outside them. What an experiment drew out of it is left to findings.
func actionsByTool(rec *record.Record) map[string][]actions {
	if rec.Sandbox == nil {
		return nil
	}
	type doing struct{ tool, verb string }
	var done display.Groups[doing, object]
	for _, event := range rec.Sandbox.Events {
		if event.Actor == record.ByInstallScript || event.Actor == record.ByServer && catalog.Ordinary(rec, event.Moment) {
			verb, target := describeEvent(rec.Sandbox, event)
			done.Add(doing{event.Tool, verb}, target)
		}
	}
	if network := rec.Network; network != nil {
		contacted := map[[2]string]bool{}
		for _, contact := range network.Contacts {
			if contact.Handling != record.Probed && catalog.Ordinary(rec, contact.Moment) {
				contacted[[2]string{contact.Tool, contact.Host}] = true
				done.Add(doing{contact.Tool, "contacted"}, object{contact.Host, leakAlarm(contact.Leaks), string(contact.Handling)})
			}
		}
		for _, lookup := range network.Lookups {
			if !contacted[[2]string{lookup.Tool, lookup.Name}] && catalog.Ordinary(rec, lookup.Moment) {
				done.Add(doing{lookup.Tool, "looked up"}, object{Name: lookup.Name, Alarm: leakAlarm(lookup.Leaks)})
			}
		}
	}
	const mostObjects = 12
	byTool := map[string][]actions{}
	for key, objects := range done.All() {
		// Alarms come first, so that a flood of other files cannot hide one.
		slices.SortFunc(objects, func(a, b object) int {
			return cmp.Or(cmp.Compare(b.Alarm, a.Alarm), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Remark, b.Remark))
		})
		objects = slices.Compact(objects)
		shown := min(len(objects), mostObjects)
		byTool[key.tool] = append(byTool[key.tool], actions{key.verb, objects[:shown], len(objects) - shown})
	}
	for _, list := range byTool {
		slices.SortFunc(list, func(a, b actions) int { return cmp.Compare(a.Verb, b.Verb) })
	}
	return byTool
}

func describeEvent(sandbox *record.Sandbox, event record.Event) (verb string, target object) {
	target.Name = guestpath.Short(sandbox, event.Path)
	switch event.Action {
	case record.Read:
		verb = "read"
	case record.Write, record.MakeDir, record.Chmod:
		verb = "wrote"
	case record.Remove:
		verb = "removed"
	case record.Run:
		verb, target.Name = "ran", path.Base(event.Path)
	case record.Connect:
		verb = "dialled"
		if host, _, err := net.SplitHostPort(event.Address); err == nil {
			target.Name = host
		}
	default:
		verb, target.Name = "stopped for", event.Detail
	}
	if event.Decoy {
		target.Alarm = "decoy"
	}
	if event.Failed {
		target.Remark = "tried and failed"
	} else if event.Actor == record.ByInstallScript {
		target.Remark = "install script"
	}
	return verb, target
}

func leakAlarm(leaks []record.Leak) string {
	if len(leaks) == 0 {
		return ""
	}
	return "sent " + leaks[0].Name
}
