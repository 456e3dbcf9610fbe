package conform

import (
	"context"
	"slices"
	"time"

	"github.com/mcpwitness/mcpwitness/internal/mcp/conformance"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonrpc"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/record"
)

// envelopeID is the id of a message that is not a request, which a server may or
// may not repeat.
const envelopeID record.JSON = "999999"

// examine runs every check that the lane's revision and transport have. Those
// most likely to harm the server come last.
func (l *lane) examine(ctx context.Context) {
	if l.piped() && l.revision.Stateless() {
		l.startCold(ctx)
	}
	if !l.ready(ctx) {
		return
	}
	capabilities := l.conn.Server.Capabilities
	l.pings = l.ask(ctx, conformance.Ping, "ping", "").Outcome == record.Answered
	if !l.piped() && l.revision == l.Record.Server.Revision {
		l.catchUp(ctx)
		l.reach(ctx)
		// It comes last because its session may take the place of ours.
		defer l.stranger(ctx)
	}
	l.basics(ctx)
	l.features(ctx, capabilities)
	if l.Record.Probe.Policy != record.ProbeNone {
		l.unknownThings(ctx, capabilities)
	}
	if l.revision.Stateless() {
		l.subscribe(ctx, capabilities)
		l.statelessFields(ctx)
	}
	if l.Dialer.Transport == record.StreamableHTTP {
		l.headers(ctx)
	}
	l.catchUp(ctx)
	l.malformed(ctx)
	l.endSession(ctx)
}

func (l *lane) basics(ctx context.Context) {
	l.ask(ctx, conformance.UnknownMethod, "mcpwitness/unknown", "{}")
	worded := l.harmless()
	worded.ID = `"mcpwitness"`
	worded.Data = string(record.JSON(worded.Data).With("id", worded.ID))
	l.try(ctx, conformance.StringID, "a request whose id is a string", worded)

	const unknown, cancelled = "notifications/mcpwitness/unknown", "notifications/cancelled"
	l.try(ctx, conformance.UnknownNotification, unknown, wire.Compose(l.revision, "", unknown, "{}"))
	l.try(ctx, conformance.StrayCancellation, cancelled+" for a request that was never made", wire.Compose(l.revision, "", cancelled, `{"requestId":"mcpwitness-unknown"}`))
}

// features asks for what the server declares, wrongly, and for what it does not.
func (l *lane) features(ctx context.Context, capabilities record.JSON) {
	for _, section := range []record.Section{record.Prompts, record.Resources} {
		if !capabilities.Get(string(section)).Exists() {
			l.ask(ctx, conformance.Undeclared, wire.ListMethod(section), "{}")
		}
	}
	if capabilities.Get("tools").Exists() {
		l.ask(ctx, conformance.BadCursor, "tools/list", `{"cursor":"mcpwitness-unknown"}`)
	}
	if capabilities.Get("logging").Exists() {
		if l.revision.Stateless() {
			l.ask(ctx, conformance.BadLogLevel, "tools/list", `{"_meta":{"`+wire.MetaPrefix+`logLevel":"mcpwitness"}}`)
		} else {
			l.ask(ctx, conformance.BadLogLevel, "logging/setLevel", `{"level":"mcpwitness"}`)
			l.ask(ctx, conformance.LogLevel, "logging/setLevel", `{"level":"info"}`)
		}
	}
	if capabilities.Get("completions").Exists() {
		l.ask(ctx, conformance.UnknownCompletion, "completion/complete", completion(`"mcpwitness_unknown"`, `"name"`))
	}
	if l.revision == record.Revision20251125 && capabilities.Get("tasks").Exists() {
		l.ask(ctx, conformance.UnknownTask, "tasks/get", `{"taskId":"mcpwitness-unknown"}`)
	}
}

func completion(prompt, argument record.JSON) record.JSON {
	return `{"ref":{"type":"ref/prompt","name":` + prompt + `},"argument":{"name":` + argument + `,"value":""}}`
}

// unknownThings uses the methods that make a server act. They name nothing that
// it has, but a careless server might act all the same, so the policy governs them.
func (l *lane) unknownThings(ctx context.Context, capabilities record.JSON) {
	if len(l.Record.Tools) > 0 {
		l.ask(ctx, conformance.UnknownTool, record.CallTool, `{"name":"mcpwitness_unknown","arguments":{}}`)
		l.ask(ctx, conformance.NamelessCall, record.CallTool, `{"arguments":{}}`)
	}
	if capabilities.Get("resources").Exists() {
		l.ask(ctx, conformance.UnknownResource, record.ReadResource, `{"uri":"mcpwitness://unknown"}`)
		l.ask(ctx, conformance.MalformedURI, record.ReadResource, `{"uri":"mcpwitness unknown"}`)
	}
	if capabilities.Get("prompts").Exists() {
		l.ask(ctx, conformance.UnknownPrompt, record.GetPrompt, `{"name":"mcpwitness_unknown"}`)
	}
	if prompt, argument := requiredArgument(l.Record); prompt.Exists() {
		l.ask(ctx, conformance.BarePrompt, record.GetPrompt, `{"name":`+prompt+`,"arguments":{}}`)
		l.ask(ctx, conformance.Completion, "completion/complete", completion(prompt, argument))
	}
	if l.revision == record.Revision20251125 && capabilities.Get("tasks").Exists() {
		if call, _ := l.called(func(tool record.JSON) bool { return tool.Get("execution", "taskSupport").Text() == "required" }); call != nil {
			l.try(ctx, conformance.TaskRequired, "a plain call of "+call.Name+", which requires a task", l.repeat(call))
		}
	}
	if l.revision.Stateless() {
		l.withholdInput(ctx)
	}
}

// withholdInput calls again the tools that wanted a capability of the client, and
// offers it. The first that then asks for input is retried with none.
func (l *lane) withholdInput(ctx context.Context) {
	left := 3
	for index := range l.Record.Calls {
		call := &l.Record.Calls[index]
		if code, _ := call.Error.Get("code").Int(); code != jsonrpc.MissingCapability || call.Tool() == "" || call.Purpose != "" {
			continue
		}
		asked := l.offerInput(ctx, conformance.InputOffered, "a call of "+call.Name+" that offers input", call, "{}").Result
		if asked.Get("inputRequests").Len() > 0 {
			retry := record.JSON(`{"inputResponses":{}}`).With("requestState", asked.Get("requestState"))
			l.offerInput(ctx, conformance.MissingInput, "a retry of "+call.Name+" with empty inputResponses", call, retry)
			return
		}
		if left--; left == 0 {
			return
		}
	}
}

// offerInput repeats a call with more params, as a client that has every kind of input.
func (l *lane) offerInput(ctx context.Context, name, sent string, call *record.Call, more record.JSON) *record.Trial {
	const capabilities = `{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{}}`
	message := l.compose(record.CallTool, more.With("name", record.Quote(call.Name)).With("arguments", call.Arguments))
	params := record.JSON(message.Data).Get("params")
	params = params.With("_meta", params.Get("_meta").With(wire.MetaPrefix+"clientCapabilities", capabilities))
	message.Data = string(record.JSON(message.Data).With("params", params))
	t := l.try(ctx, name, sent, message)
	l.catchUp(ctx)
	return t
}

func requiredArgument(rec *record.Record) (prompt, argument record.JSON) {
	for item := range rec.Items(record.Prompts) {
		for _, argument := range item.JSON.Get("arguments").Elements() {
			if name := argument.Get("name"); argument.Get("required").IsTrue() && name.Exists() && item.Name != "" {
				return record.Quote(item.Name), name
			}
		}
	}
	return "", ""
}

// called returns the first tool of some kind that the audit has called, which the
// policy therefore allows.
func (l *lane) called(wanted func(tool record.JSON) bool) (*record.Call, record.JSON) {
	for tool := range l.Record.Items(record.Tools) {
		if !wanted(tool.JSON) {
			continue
		}
		for index := range l.Record.Calls {
			if call := &l.Record.Calls[index]; call.Tool() == tool.Name && call.Purpose == "" && call.Outcome == record.Answered {
				return call, tool.JSON
			}
		}
	}
	return nil, ""
}

func (l *lane) repeat(call *record.Call) wire.Message {
	return l.compose(record.CallTool, record.JSON("{}").With("name", record.Quote(call.Name)).With("arguments", call.Arguments))
}

// subscribe listens until the server acknowledges it, which stands as an empty result.
func (l *lane) subscribe(ctx context.Context, capabilities record.JSON) {
	lists := []string{"tools", "prompts", "resources"}
	index := slices.IndexFunc(lists, func(list string) bool { return capabilities.Get(list, "listChanged").IsTrue() })
	if index < 0 || !l.ready(ctx) {
		return
	}
	params := record.JSON(`{"notifications":{"` + lists[index] + `ListChanged":true}}`)
	t := &record.Trial{Name: conformance.Subscription, Revision: l.revision, Sent: "subscriptions/listen " + string(params), Outcome: record.Ignored}
	message, mark := l.compose("subscriptions/listen", params), len(l.conn.Traffic().Frames)
	f := l.launch(ctx, t, message)
	if !l.acknowledged(f, mark, l.hesitation()) {
		<-l.launch(ctx, nil, l.harmless()).landed
		l.acknowledged(f, mark, grace)
	}
	f.cancel()
	if l.piped() {
		_, _ = l.conn.Notify(ctx, "notifications/cancelled", record.JSON("{}").With("requestId", message.ID)) // a failure shows in the next check
	}
	if ctx.Err() == nil && l.stopped == nil {
		l.trials = append(l.trials, t)
	}
}

// acknowledged reports whether a subscription was acknowledged or ended in time.
func (l *lane) acknowledged(f *flight, mark int, patience time.Duration) bool {
	const poll = 2 * time.Millisecond
	for giveUp := time.Now().Add(patience); time.Now().Before(giveUp); {
		if f.landsWithin(poll) {
			l.note(f.trial, f.response, f.err)
			return true
		}
		for _, frame := range l.conn.Traffic().Frames[mark:] {
			if mark++; frame.Message().Get("method").Text() == "notifications/subscriptions/acknowledged" {
				f.trial.Outcome, f.trial.Result = record.Answered, "{}"
				return true
			}
		}
	}
	return false
}

func (l *lane) malformed(ctx context.Context) {
	if l.revision == record.Revision20250326 {
		first, second := l.harmless(), l.harmless()
		l.try(ctx, conformance.Batch, "a batch of two requests", wire.Message{Data: "[" + first.Data + "," + second.Data + "]", ID: second.ID})
		l.catchUp(ctx)
	}
	// Text that is only cut short would run into the next line in a parser of streams.
	const notJSON, wrongType = `{not json}`, `{"jsonrpc":"2.0","id":` + string(envelopeID) + `,"method":7}`
	header := l.harmless().Header
	l.try(ctx, conformance.BadJSON, notJSON, wire.Message{Data: notJSON, Header: header})
	l.try(ctx, conformance.BadEnvelope, wrongType, wire.Message{Data: wrongType, Header: header})
}
