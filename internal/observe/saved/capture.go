package saved

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/base/files"
	"github.com/mcpwitness/mcpwitness/internal/base/limit"
	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/internal/mcp/wire"
	"github.com/mcpwitness/mcpwitness/internal/secret/redact"
	"github.com/mcpwitness/mcpwitness/record"
)

// replay makes a record of a capture, in memory that does not grow with its length.
type replay struct {
	record *record.Record
	limits limit.Limits
	calls  *sieve
	frames frameKeeper

	// known holds the digest of each definition, and places the index of each name.
	known  map[string]bool
	places map[entryName]int
	// variants are the later definitions of names that the catalog already has.
	variants            record.Catalog
	quota, variantQuota *catalog.Quota

	size     int64
	complete map[record.Section]bool
	greeted  bool
	// undelivered counts the requests that did not get through to the server.
	undelivered int
	err         error
}

type entryName struct {
	section record.Section
	name    string
}

func readCapture(source io.Reader, limits limit.Limits, screen Screen) (*record.Record, error) {
	rec := &record.Record{Format: record.Format, Kind: record.OfCapture, Probe: record.Probe{Reason: "these are the calls in a capture"}}
	r := &replay{
		record: rec, limits: limits, calls: newSieve(rec, screen), frames: frameKeeper{record: rec, places: map[string]int{}},
		known: map[string]bool{}, places: map[entryName]int{}, complete: map[record.Section]bool{},
		quota: catalog.NewQuota(limits.Tools), variantQuota: catalog.NewQuota(limits.Tools),
	}
	reader := capture.NewReader(source, limits)
	if err := capture.Exchanges(reader, r.addEntry, r.addExchange); err != nil || r.err != nil {
		return nil, cmp.Or(r.err, err)
	}
	r.calls.finish()
	r.frames.finish()
	if len(r.complete) == 0 && len(rec.Calls) == 0 && rec.Instructions == "" {
		if reader.Damaged > 0 {
			return nil, fmt.Errorf("the capture has lines that are not as the proxy wrote them (%d), and the rest hold nothing to judge", reader.Damaged)
		}
		return nil, errors.New("the capture holds no listing and no answered call, so there is nothing to judge")
	}
	if reader.Damaged > 0 {
		// Any of them may have been the request that an answer seems to lack.
		for index := range rec.Connections {
			rec.Connections[index].Omitted = max(rec.Connections[index].Omitted, 1)
		}
		rec.Gaps = append(rec.Gaps, record.Gap{Family: record.FamilyResult, Reason: fmt.Sprintf("damaged lines of the capture were left out: %d", reader.Damaged)})
	}
	rec.Gaps = append(rec.Gaps, record.Gap{Family: record.FamilyProtocol, Reason: "a capture shows only what its client happened to send, and no HTTP header"})
	if r.undelivered > 0 {
		rec.Gaps = append(rec.Gaps, record.Gap{Family: record.FamilyResult, Reason: fmt.Sprintf("requests that did not get through to the server: %d", r.undelivered)})
	}
	r.finishCatalog()
	// The proxy's own placeholders are as genuine as any that are added here.
	redact.New().Record(rec)
	rec.Secrets = nil
	return rec, nil
}

func (r *replay) addEntry(entry capture.Entry) {
	if entry.Format != "" && r.record.Target.Transport == "" {
		_ = files.Unmarshal(string(entry.Target), &r.record.Target, r.limits.FileBytes) // a capture is judged without it too
	}
	if r.err == nil {
		r.err = limit.CheckDepth(entry.Message, r.limits.Depth)
	}
	if r.err == nil {
		r.frames.add(entry)
	}
}

func (r *replay) addExchange(exchange *capture.Exchange) {
	switch {
	case r.err != nil || exchange.Blocked != "":
	case exchange.Undelivered():
		r.undelivered++
	case exchange.Method == record.ReadResource && r.addShown(exchange):
	case exchange.Acts():
		r.calls.add(exchange)
	case !exchange.Result.Exists():
	case exchange.Method == "initialize", exchange.Method == "server/discover":
		r.addGreeting(exchange)
	case exchange.Method == wire.GetSkill && exchange.Result.Get("skill").Exists():
		r.addEntries(record.Skills, slices.Values([]record.JSON{exchange.Result.Get("skill")}))
	default:
		for _, section := range catalog.Lists() {
			if exchange.Method == wire.ListMethod(section) {
				r.addPage(section, exchange.Result)
			}
		}
	}
	if server := &r.record.Server; server.Revision == "" && exchange.Result.Exists() && exchange.Method != "server/discover" {
		server.Revision = record.Revision(strings.Clone(exchange.Params.Get("_meta", wire.MetaPrefix+"protocolVersion").Text()))
		r.identify(exchange.Result)
	}
}

func (r *replay) identify(result record.JSON) {
	if info := cmp.Or(result.Get("serverInfo"), result.Get("_meta", wire.MetaPrefix+"serverInfo")); info.Exists() && !r.record.Server.Info.Exists() {
		server := &r.record.Server
		server.Info = clone(info)
		server.Name, server.Version = server.Info.Get("name").Text(), server.Info.Get("version").Text()
	}
}

func (r *replay) addGreeting(exchange *capture.Exchange) {
	rec, result := r.record, exchange.Result
	r.greeted = true
	r.identify(result)
	rec.Server.Capabilities = cmp.Or(rec.Server.Capabilities, clone(result.Get("capabilities")))
	rec.Server.Revision = cmp.Or(rec.Server.Revision, record.Revision(strings.Clone(result.Get("protocolVersion").Text())))
	instructions := result.Get("instructions")
	if instructions.Text() == "" || !r.isNew(record.Instructions, instructions) {
		return
	}
	text := strings.ToValidUTF8(strings.Clone(instructions.Text()), "\uFFFD")
	if rec.Instructions == "" {
		rec.Instructions = text
	} else {
		r.variants.Instructions = strings.TrimPrefix(r.variants.Instructions+"\n\n"+text, "\n\n")
	}
}

// isNew also holds all the definitions together to what one listing may take.
func (r *replay) isNew(section record.Section, definition record.JSON) bool {
	digest := string(section) + catalog.Digest(definition)
	if r.known[digest] {
		return false
	}
	r.known[digest] = true
	if r.size += int64(len(definition)); r.size > 2*r.limits.MessageBytes {
		r.err = limit.Exceeded(limit.MessageFlag, "its definitions add up to more than twice the limit of %s for one message", limit.Size(r.limits.MessageBytes))
	}
	return r.err == nil
}

// addPage keeps every definition that a client was ever shown, so that a server
// cannot hide one by taking it back.
func (r *replay) addPage(section record.Section, result record.JSON) {
	r.complete[section] = r.complete[section] || result.Get("nextCursor").Text() == ""
	r.addEntries(section, catalog.Listed(result, section))
}

// addShown reports whether a read was of an app's page or a skill's file, which belong to the catalog.
func (r *replay) addShown(exchange *capture.Exchange) bool {
	section, uri := record.SkillFiles, exchange.Name()
	if catalog.IsPageURI(uri) {
		section = record.AppPages
	}
	if section == record.SkillFiles && len(r.record.Skills) == 0 || !slices.Contains(catalog.Readable(&r.record.Catalog, section), uri) {
		return false
	}
	entries := catalog.Contents(section, uri, exchange.Result)
	r.addEntries(section, slices.Values(entries))
	return len(entries) > 0
}

func (r *replay) addEntries(section record.Section, entries iter.Seq[record.JSON]) {
	pageStart := len(*r.record.List(section))
	for entry := range entries {
		if !r.isNew(section, entry) {
			continue
		}
		entry = record.JSON(strings.Clone(string(entry)))
		name, list, quota := nameOf(section, entry), r.record.List(section), r.quota
		if place, listed := r.places[name]; !listed {
			r.places[name] = len(*list)
		} else if place < pageStart {
			list, quota = r.variants.List(section), r.variantQuota
		}
		if r.err = quota.Take(section, entry); r.err != nil {
			return
		}
		*list = append(*list, entry)
	}
}

func nameOf(section record.Section, entry record.JSON) entryName {
	var holder record.Catalog
	*holder.List(section) = []record.JSON{entry}
	return entryName{section, holder.Item(section, 0).Name}
}

func (r *replay) finishCatalog() {
	rec := r.record
	if !r.greeted {
		rec.Partial = append(rec.Partial, record.Instructions)
	}
	var unlisted []string
	// A client reads a file or a page only when it needs it.
	if !r.greeted || len(rec.Skills)+len(catalog.Readable(&rec.Catalog, record.AppPages)) > 0 {
		rec.Partial = append(rec.Partial, record.SkillFiles, record.AppPages)
	}
	for _, section := range catalog.Lists() {
		offered := !r.greeted || section == record.Tools || catalog.Declared(rec.Server.Capabilities, section)
		if offered && !r.complete[section] {
			rec.Partial = append(rec.Partial, section)
			if r.greeted || section == record.Tools {
				unlisted = append(unlisted, string(section))
			}
		}
	}
	if len(unlisted) > 0 {
		rec.Gaps = append(rec.Gaps, record.Gap{Family: record.FamilyDesc, Reason: "the capture holds no full list of " + strings.Join(unlisted, ", ")})
	}
	rec.Measures, rec.ToolBytes = catalog.Measure(&rec.Catalog), catalog.ToolBytes(&rec.Catalog)
	catalog.Compact(&rec.Catalog)

	later, changed := record.Catalog{Instructions: cmp.Or(r.variants.Instructions, rec.Instructions)}, r.variants.Instructions != ""
	for _, section := range record.Sections() {
		list := slices.Clone(*rec.List(section))
		for _, variant := range *r.variants.List(section) {
			changed = true
			name := nameOf(section, variant)
			if place, first := r.places[name]; first {
				list[place] = variant.Compact()
				delete(r.places, name)
			} else {
				list = append(list, variant.Compact())
			}
		}
		*later.List(section) = list
	}
	if changed {
		rec.Relisted = &later
	}
}

// clone frees a value from the line that it was read in.
func clone(value record.JSON) record.JSON { return record.JSON(strings.Clone(string(value.Compact()))) }
