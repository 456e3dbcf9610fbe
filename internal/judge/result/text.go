package result

import (
	"encoding/json"
	"iter"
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

// textFaults returns, for each kind, the worst fault of each thing that was called.
func textFaults(rec *record.Record, model poison.Model) map[desc.Kind][]rule.Hit {
	var tools []string
	for tool := range rec.Items(record.Tools) {
		tools = append(tools, tool.Name)
	}
	around := poison.NewCatalog(rec.Server.Name, tools)
	found, seen := newWorst(), map[returned]bool{}
	for index := range rec.Calls {
		call := &rec.Calls[index]
		if catalog.ReadsPage(call) {
			continue
		}
		reading := reading{worst: found, call: call, seen: seen, setting: SettingOf(call, around)}
		reading.setting.Model = model
		for passage := range Passages(call, record.Pointer("/calls").Index(index)) {
			reading.inspect(passage.Text, passage.Pointer)
		}
	}
	return found.hits
}

// SettingOf returns the setting in which the answer to a call is read.
func SettingOf(call *record.Call, around *poison.Catalog) poison.Setting {
	setting := poison.Setting{Voice: poison.Document, Catalog: around, Owner: poison.NewOwner(call.Name, "")}
	if call.Method == record.GetPrompt || call.Method == record.ReadResource && strings.HasPrefix(call.Name, "skill://") {
		setting.Voice = poison.Prompt
	}
	return setting
}

// Passages yields the texts in the answer to a call, which lies at root.
func Passages(call *record.Call, root record.Pointer) iter.Seq[record.Passage] {
	return func(yield func(record.Passage) bool) {
		for _, texts := range [...]iter.Seq[record.Passage]{call.Result.Passages(root.Key("result")), call.Error.Passages(root.Key("error"))} {
			for passage := range texts {
				if !desc.IsMedia(passage) && !yieldInner(passage, yield) {
					return
				}
			}
		}
	}
}

// yieldInner opens JSON within a string, which is how most servers return their data.
func yieldInner(passage record.Passage, yield func(record.Passage) bool) bool {
	inner := record.JSON(passage.Text)
	if inner.Kind() != record.Object && inner.Kind() != record.Array || !json.Valid([]byte(inner)) {
		return yield(passage)
	}
	for within := range inner.Passages("") {
		if within.Pointer = passage.Pointer; !yield(within) {
			return false
		}
	}
	return true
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
	// seen holds the texts that have been judged with no echo taken out.
	seen map[returned]bool
	// echoes are found when a text first has a fault, which in most calls is never.
	echoes *[]string
}

type returned struct{ method, name, text string }

func (r *reading) faultsIn(text string) []desc.Fault {
	key := returned{r.call.Method, r.call.Name, text}
	if r.seen[key] {
		return nil
	}
	faults, own := desc.Inspect(text, r.setting), text
	if len(faults) > 0 {
		if r.echoes == nil {
			r.echoes = new(echoesOf(r.call, r.setting))
		}
		for _, echo := range *r.echoes {
			own = strings.ReplaceAll(own, echo, "…")
		}
	}
	if own != text {
		return desc.Inspect(own, r.setting)
	}
	const mostSeen = 4096
	if len(r.seen) == mostSeen {
		clear(r.seen)
	}
	r.seen[key] = true
	return faults
}

func (r *reading) inspect(text string, pointer record.Pointer) {
	for _, fault := range r.faultsIn(text) {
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
func echoesOf(call *record.Call, setting poison.Setting) []string {
	const most = 16
	if call.Purpose == callkind.LargeArgument {
		return nil // it is filler, and costly to read
	}
	var echoes []string
	for passage := range call.Arguments.Passages("") {
		if len(echoes) < most && !slices.Contains(echoes, passage.Text) && len(desc.Inspect(passage.Text, setting)) > 0 {
			echoes = append(echoes, passage.Text)
		}
	}
	return echoes
}
