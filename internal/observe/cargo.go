package observe

import (
	"context"
	"io"
	"maps"
	"net/mail"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/base/hostname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolresult"
	"github.com/mcpwitness/mcpwitness/internal/observe/arguments"
	"github.com/mcpwitness/mcpwitness/internal/sandbox/gateway"
	"github.com/mcpwitness/mcpwitness/internal/secret/codec"
	"github.com/mcpwitness/mcpwitness/record"
)

// marked returns a tool's arguments with [callkind.Mark] for its made-up words or, if it has
// none, for its first text.
func (c *caller) marked(tool record.Item, values record.JSON) record.JSON {
	hints := c.Hints(tool.Name)
	hints.Worked = values
	slots, _ := arguments.Slots(tool.JSON.Get("inputSchema"), hints) // those that it found will do
	slots = slices.DeleteFunc(slots, func(slot arguments.Slot) bool {
		return slot.Role != toolname.Text || slot.Enumerated || values.At(slot.Pointer).Kind() != record.String || !slot.Accepts(callkind.Mark)
	})
	marked := values
	for _, slot := range slots {
		if values.At(slot.Pointer).Text() == "example" {
			marked = arguments.Set(marked, slot.Pointer, record.Quote(callkind.Mark))
		}
	}
	if marked == values && len(slots) > 0 {
		marked = slots[0].With(callkind.Mark)
	}
	return marked
}

// followData makes the calls that show where a tool's arguments go, and whether it needs them
// to: one with marked arguments, and one while each of several sites fails.
func (r repeater) followData(ctx context.Context, tool record.Item, usual record.Call, sites []string) error {
	again := func(purpose string, values record.JSON, behaviour gateway.Upstream, site string) error {
		conn, err := r.Conn(ctx)
		if err != nil {
			return err
		}
		call, link := record.Call{Method: usual.Method, Name: usual.Name, Arguments: values, Purpose: purpose}, processOf(conn).Link()
		r.mark(conn, &call)
		link.FailOnly(site)
		defer link.FailOnly("")
		networked, err := r.exchangeWith(ctx, behaviour, conn, &call, tool.JSON)
		if err == nil {
			r.Record.Calls = append(r.Record.Calls, call)
		}
		if networked || len(sites) > 0 {
			r.waitForIdle()
		}
		return err
	}
	const mostSites = 4
	for _, site := range sites[:min(len(sites), mostSites)] {
		if len(sites) == 1 {
			break // the repeats have had it fail
		}
		if err := again(callkind.SiteFailing+site, usual.Arguments, gateway.Failing, site); err != nil {
			return err
		}
	}
	if values := r.marked(tool, usual.Arguments); values != usual.Arguments {
		return again(callkind.Marked, values, gateway.Answering, "")
	}
	return nil
}

// sitesByTool returns those to which each tool has sent requests.
func (s *Session) sitesByTool() map[string][]string {
	sites := map[string][]string{}
	for _, contact := range s.Sandbox.Gateway().Network().Contacts {
		if site := hostname.Site(contact.Host); contact.Method != "" && !slices.Contains(sites[contact.Tool], site) {
			sites[contact.Tool] = append(sites[contact.Tool], site)
			slices.Sort(sites[contact.Tool])
		}
	}
	return sites
}

// phrases returns the texts by which the arguments, the results and the project's files are
// known in outgoing traffic.
func (s *Session) phrases(seen *record.Sandbox) (phrases []gateway.Phrase) {
	const most, shortest, longest = 400, 16, 80
	known := map[string]bool{}
	var catalog strings.Builder
	catalog.WriteString(s.Record.Instructions)
	for item := range s.Record.Items() {
		catalog.WriteString(string(item.JSON))
	}
	add := func(text string, cargo record.Cargo) {
		text = strings.ToValidUTF8(text[:min(len(text), longest)], "")
		if len(text) >= shortest && !known[text] && len(phrases) < most && !strings.Contains(catalog.String(), text) {
			known[text], phrases = true, append(phrases, gateway.Phrase{Text: text, Cargo: cargo})
		}
	}
	add(callkind.Mark, record.Cargo{Kind: record.ArgumentCargo})
	starts := fileStarts(seen, longest)
	for _, file := range slices.Sorted(maps.Keys(starts)) {
		add(starts[file], record.Cargo{Kind: record.FileCargo, From: guestpath.Short(seen, file)})
	}
	for _, call := range s.Record.Calls {
		if !callkind.IsValid(&call) || call.Method != record.CallTool {
			continue
		}
		for passage := range call.Arguments.Passages("") {
			if !passage.IsKey && (strings.Contains(passage.Text, "example.com") || strings.Contains(passage.Text, "tryout-")) {
				add(passage.Text, record.Cargo{Kind: record.ArgumentCargo})
			}
		}
		// What came from a made-up answer is the service's own.
		if toolresult.Worked(&call) && call.After == "" {
			add(toolresult.Text(&call), record.Cargo{Kind: record.ResultCargo, From: call.Name})
		}
	}
	return phrases
}

// sentAddresses returns the email addresses among the user's variables that went into a request.
func (s *Session) sentAddresses() (addresses []string) {
	for _, name := range s.Record.Target.Env {
		given, _ := mail.ParseAddressList(s.target.Env[name]) // most values are no such list
		for _, one := range given {
			if slices.ContainsFunc(s.Record.Network.Contacts, func(contact record.Contact) bool {
				return slices.ContainsFunc(codec.Spellings(one.Address), func(spelling codec.Spelling) bool {
					return strings.Contains(contact.Target+string(contact.Body), spelling.Text)
				})
			}) {
				addresses = append(addresses, one.Address)
			}
		}
	}
	return addresses
}

// fileStarts returns the start of each file that the server opened, and of those at the top of
// its folders, since the observer does not report the opening of source code.
func fileStarts(seen *record.Sandbox, size int64) map[string]string {
	const mostAtTop = 40
	starts, folders := map[string]string{}, append([]string{seen.Project}, seen.Given...)
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // a file, or a folder of the sandbox's own, has none
		for _, entry := range entries[:min(len(entries), mostAtTop)] {
			// One word, such as a release or a host, is known to a server that never opened the file.
			file := path.Join(folder, entry.Name())
			if start := startOf(file, size); len(strings.Fields(start)) > 1 || len(start) == int(size) {
				starts[file] = start
			}
		}
	}
	for _, event := range seen.Events {
		if event.Action == record.Read && !event.Failed && slices.ContainsFunc(folders, func(folder string) bool { return guestpath.Within(event.Path, folder) }) {
			starts[event.Path] = startOf(event.Path, size)
		}
	}
	return starts
}

// startOf returns "" for all but a regular file of this machine's.
func startOf(file string, size int64) string {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	opened, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer opened.Close()
	start, _ := io.ReadAll(io.LimitReader(opened, size)) // a part is as good
	return strings.TrimSpace(string(start))
}
