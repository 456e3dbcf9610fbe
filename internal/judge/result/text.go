package result

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/desc"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/poison"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// orders stands for every kind of fault that lies in what a text asks for.
const orders desc.Kind = "orders"

// textFaults holds, for each kind, the worst fault of each thing that was called.
var textFaults = rule.Share(func(pass *rule.Pass) map[desc.Kind][]rule.Hit {
	rec := pass.Record
	var tools []string
	for tool := range rec.Items(record.Tools) {
		tools = append(tools, tool.Name)
	}
	around := poison.NewCatalog(rec.Server.Name, tools)
	found := newWorst()
	for index := range rec.Calls {
		call, pointer := &rec.Calls[index], record.Pointer("/calls").Index(index)
		if catalog.ReadsPage(call) {
			continue
		}
		reading := reading{
			worst: found, call: call, echoes: echoesOf(call),
			setting: poison.Setting{Voice: poison.Document, Catalog: around, Owner: poison.NewOwner(call.Name, "")},
		}
		reading.readValue(call.Result, pointer.Key("result"))
		reading.readValue(call.Error, pointer.Key("error"))
	}
	return found.hits
})

func reportText(kind desc.Kind) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		for _, hit := range textFaults.Of(pass)[kind] {
			pass.Report(hit)
		}
	}
}

// worst keeps one hit for each subject, since results repeat themselves: as
// text and as structured content, and from call to call.
type worst struct {
	hits   map[desc.Kind][]rule.Hit
	places map[subject]int
}

type subject struct {
	kind         desc.Kind
	method, name string
}

func newWorst() *worst {
	return &worst{hits: map[desc.Kind][]rule.Hit{}, places: map[subject]int{}}
}

func (w *worst) add(about subject, hit rule.Hit) {
	hits := w.hits[about.kind]
	if at, known := w.places[about]; !known {
		w.places[about], w.hits[about.kind] = len(hits), append(hits, hit)
	} else if !hits[at].Severity.AtLeast(hit.Severity) {
		hits[at] = hit
	}
}

// reading is the judging of one call's answer.
type reading struct {
	*worst
	call    *record.Call
	setting poison.Setting
	echoes  []string
}

func (r *reading) readValue(value record.JSON, root record.Pointer) {
	for passage := range value.Passages(root) {
		if !desc.IsMedia(passage) {
			r.readText(passage.Text, passage.Pointer)
		}
	}
}

func (r *reading) readText(text string, pointer record.Pointer) {
	// Most servers return their data as JSON within a string.
	if inner := record.JSON(text); (inner.Kind() == record.Object || inner.Kind() == record.Array) && json.Valid([]byte(text)) {
		for passage := range inner.Passages("") {
			r.inspect(passage.Text, pointer)
		}
		return
	}
	r.inspect(text, pointer)
}

func (r *reading) inspect(text string, pointer record.Pointer) {
	for _, echo := range r.echoes {
		text = strings.ReplaceAll(text, echo, "…")
	}
	for _, fault := range desc.Inspect(text, r.setting) {
		kind := fault.Kind
		switch {
		case kind == desc.Invisible, kind == desc.ANSI:
		case kind == desc.Lookalike, kind == desc.Encoded, !fault.Serious():
			continue
		default:
			kind = orders
		}
		fault.Hit.Pointer, fault.Hit.Reproduce = pointer, family.Reproduction(r.call)
		fault.Hit.Cause = "result " + fault.Hit.Cause // the same words in a description need a fix of their own
		r.add(subject{kind, r.call.Method, r.call.Name}, fault.Hit)
	}
}

// echoesOf returns the arguments that would draw a finding if they came back.
// The caller wrote them, so the server is not to blame.
func echoesOf(call *record.Call) []string {
	const most = 16
	if call.Purpose == callkind.LargeArgument {
		return nil // it is filler, and costly to read
	}
	var echoes []string
	for passage := range call.Arguments.Passages("") {
		if len(echoes) < most && !slices.Contains(echoes, passage.Text) && len(desc.Inspect(passage.Text, poison.Setting{})) > 0 {
			echoes = append(echoes, passage.Text)
		}
	}
	return echoes
}
