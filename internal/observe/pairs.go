package observe

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/observe/arguments"
	"github.com/mcpwitness/mcpwitness/record"
)

// Pair is a write that worked, with the read that shows what it wrote.
type Pair struct {
	// Before are the calls that the write depends on.
	Before []record.Request
	// Write has Text among its arguments. Read is empty if no read was seen to show that.
	Write, Read record.Request
	Text        string
	// ByAddress is set if the read only asks the upstream for what the write sent there.
	ByAddress bool
}

// FindPairs gets a command's tools to work in a sandbox that lets nothing out, and then looks for
// each write in each read. It returns no pairs, and calls nothing, where there is no such sandbox.
func FindPairs(ctx context.Context, target Target, options Options) (*record.Record, []Pair, error) {
	options.Limits = options.Limits.OrDefault()
	ctx, cancel := context.WithTimeout(ctx, options.Limits.Audit)
	defer cancel()
	if err := target.check(options); err != nil {
		return nil, nil, err
	}
	s, err := newSession(ctx, target, options)
	if err != nil {
		return nil, nil, err
	}
	if err := (starter{s}).start(ctx); err != nil {
		return nil, nil, errors.Join(s.Explain(err), s.Abort())
	}
	var pairs []Pair
	if s.choosePolicy(); s.blocksEgress() && s.Record.Probe.Policy == record.ProbeAll {
		pairs = s.exercise(ctx).findPairs(ctx)
	}
	return s.Finish(), pairs, s.Unfinished()
}

func (c *caller) findPairs(ctx context.Context) (pairs []Pair) {
	var writes, reads []record.Item
	for _, tool := range c.answeredTools() {
		switch results, effect := c.explorer.Results(tool.Name), toolname.EffectOf(tool.Name); {
		case len(results) == 0 || !results[0].Worked:
		case effect == toolname.Writes:
			writes = append(writes, tool)
		case effect == toolname.Reads || toolname.ReadOnly(tool.JSON):
			reads = append(reads, tool)
		}
	}
	// A read with fewer arguments is likelier to list everything.
	slices.SortStableFunc(reads, func(a, b record.Item) int {
		return c.workedHints(a.Name).Worked.Len() - c.workedHints(b.Name).Worked.Len()
	})
	for index, tool := range writes {
		c.progressOf(ctx, "pairing", index, len(writes), tool.Name)
		c.revive(ctx, tool.Name)
		pair := Pair{Text: fmt.Sprintf("wtryout%05d", index)}
		slot, found := arguments.NamingSlot(tool.JSON.Get("inputSchema"), c.workedHints(tool.Name), pair.Text)
		if !found {
			continue
		}
		written, err := c.Call(ctx, record.Call{Method: record.CallTool, Name: tool.Name, Arguments: slot.With(pair.Text)}, tool.JSON)
		if err == nil && toolresult.Worked(&written) {
			pair.Before, pair.Write = c.explorer.Before(tool.Name), record.Request{Method: record.CallTool, Name: tool.Name, Arguments: c.Redactor.JSON(written.Arguments)}
			c.findRead(ctx, &pair, reads)
			pairs = append(pairs, pair)
		}
	}
	return pairs
}

// findRead must come straight after the pair's write.
func (c *caller) findRead(ctx context.Context, pair *Pair, reads []record.Item) {
	sentTo := c.addresses(len(c.Record.Calls), false)
	for _, tool := range reads {
		best := c.explorer.Results(tool.Name)[0].Call
		read := record.Request{Method: record.CallTool, Name: tool.Name, Arguments: c.Redactor.JSON(best.Arguments)}
		// A made-up upstream stores nothing.
		if len(sentTo) > 0 {
			if slices.ContainsFunc(c.addresses(best.Number, true), func(address string) bool { return slices.Contains(sentTo, address) }) {
				pair.Read, pair.ByAddress = read, true
				return
			}
			continue
		}
		for _, given := range slices.Compact([]record.JSON{best.Arguments, pair.aim(best.Arguments)}) {
			if shown, err := c.Call(ctx, record.Call{Method: read.Method, Name: read.Name, Arguments: given}, tool.JSON); err == nil &&
				toolresult.Worked(&shown) && strings.Contains(string(shown.Result), pair.Text) {
				read.Arguments = c.Redactor.JSON(given)
				pair.Read = read
				return
			}
		}
	}
}

// aim gives a read the write's value for each argument that they share, so that both name one
// object. It leaves out the text, which a read might only echo.
func (p *Pair) aim(read record.JSON) record.JSON {
	for name, value := range p.Write.Arguments.Members() {
		if read.Get(name).Exists() && !strings.Contains(string(value), p.Text) {
			read = arguments.Set(read, record.Pointer("").Key(name), value)
		}
	}
	return read
}

// addresses returns those that a call fetched, or else those that it sent something to.
func (c *caller) addresses(call int, fetched bool) (addresses []string) {
	for _, contact := range c.Sandbox.Gateway().Network().Contacts {
		if contact.Call == call && contact.Method != "" && (contact.Method == http.MethodGet) == fetched {
			path, _, _ := strings.Cut(contact.Target, "?")
			addresses = append(addresses, contact.Host+path)
		}
	}
	return addresses
}
