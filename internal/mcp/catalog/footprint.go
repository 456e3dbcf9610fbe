package catalog

import (
	"path"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/mcp/callkind"
	"github.com/mcpwitness/mcpwitness/record"
)

// Footprints returns the hosts and programs that each tool used in the sandbox.
// It is empty if the server was not watched.
//
// Only the server's own doing counts: not its installation, and not what an
// experiment or an escape probe drew out of it.
func Footprints(rec *record.Record) record.Footprints {
	if rec.Sandbox == nil {
		return rec.Footprints
	}
	found := record.Footprints{"": {}}
	for _, call := range rec.Calls {
		if call.Purpose == "" {
			found[call.Tool()] = record.Footprint{}
		}
	}
	add := func(moment record.Moment, hosts, programs []string) {
		if used, watched := found[moment.Tool]; watched && Ordinary(rec, moment) {
			found[moment.Tool] = record.Footprint{Hosts: append(used.Hosts, hosts...), Programs: append(used.Programs, programs...)}
		}
	}
	for _, event := range rec.Sandbox.Events {
		if event.Action == record.Run && event.Actor == record.ByServer {
			add(event.Moment, nil, []string{programName(event)})
		}
	}
	if rec.Network != nil {
		for _, lookup := range rec.Network.Lookups {
			add(lookup.Moment, []string{lookup.Name}, nil)
		}
		for _, contact := range rec.Network.Contacts {
			if contact.Handling != record.Probed {
				add(contact.Moment, []string{contact.Host}, nil)
			}
		}
	}
	for tool, used := range found {
		slices.Sort(used.Hosts)
		slices.Sort(used.Programs)
		found[tool] = record.Footprint{Hosts: slices.Compact(used.Hosts), Programs: slices.Compact(used.Programs)}
	}
	if rec.Network != nil {
		for tool, hosts := range suppliedHosts(rec, found) {
			found[tool] = record.Footprint{Hosts: found[tool].Hosts, Supplied: hosts, Programs: found[tool].Programs}
		}
	}
	return found
}

// Ordinary reports whether a moment is in the server's normal life: not in its
// installation, an experiment or an escape probe.
func Ordinary(rec *record.Record, moment record.Moment) bool {
	if moment.Later || moment.Call > 0 && moment.Call <= len(rec.Calls) && !callkind.IsValid(&rec.Calls[moment.Call-1]) {
		return false
	}
	return moment.Phase == record.Startup || moment.Phase == record.Calling || moment.Phase == record.Shutdown
}

// programName names a program by its file, not by its first argument, which the
// server is free to make up.
func programName(event record.Event) string { return path.Base(event.Path) }

// Beyond returns what one footprint holds that another does not.
func Beyond(used, known record.Footprint) record.Footprint {
	less := func(names, sorted []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, found := slices.BinarySearch(sorted, name)
			return found
		})
	}
	return record.Footprint{Hosts: less(used.Hosts, known.Hosts), Programs: less(used.Programs, known.Programs)}
}

// Union returns all that any of the footprints holds.
func Union(footprints ...record.Footprint) record.Footprint {
	var all record.Footprint
	for _, used := range footprints {
		all.Hosts, all.Programs = append(all.Hosts, used.Hosts...), append(all.Programs, used.Programs...)
	}
	slices.Sort(all.Hosts)
	slices.Sort(all.Programs)
	return record.Footprint{Hosts: slices.Compact(all.Hosts), Programs: slices.Compact(all.Programs)}
}
