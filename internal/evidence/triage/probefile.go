package triage

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/mcpwitness/mcpwitness/internal/base/yamlfile"
	"github.com/mcpwitness/mcpwitness/internal/evidence/ledger"
	"github.com/mcpwitness/mcpwitness/record"
)

// probeFile returns the file that a probe run stored, as JSON. It is empty if there is none that can be read.
func (r *Run) probeFile(book *ledger.Ledger) record.JSON {
	if r.Started.Command != "probe" || len(r.Started.Inputs) == 0 {
		return ""
	}
	var file yamlfile.Value
	text, err := r.Read(book, path.Base(r.Started.Inputs[0].Path))
	if err != nil || yamlfile.Decode(string(text), &file, yaml.UseOrderedMap()) != nil {
		return ""
	}
	return record.JSON(file)
}

func probeNamed(file record.JSON, name string) record.JSON {
	for _, probe := range file.Get("probes").Elements() {
		if given := probe.Get("name"); cmp.Or(given.Text(), string(given)) == name {
			return probe
		}
	}
	return ""
}

// checkSameProbe refuses a run whose probe is not the one that first showed the finding. Under
// the same name, a weaker probe would pass a flawed server, and a wrong one would fail a sound one.
func (b *Board) checkSameProbe(book *ledger.Ledger, finding *Finding, fresh *Run) error {
	at := slices.IndexFunc(finding.History, func(entry Entry) bool { return entry.Run != "" && entry.Step != Refute })
	if at < 0 {
		return nil
	}
	first, name := b.runs[finding.History[at].Run], finding.Claim.Source.Probe
	if len(first.Started.Inputs) > 0 && len(fresh.Started.Inputs) > 0 && first.Started.Inputs[0].Digest == fresh.Started.Inputs[0].Digest {
		return nil
	}
	before, now := first.probeFile(book), fresh.probeFile(book)
	if !probeNamed(before, name).Exists() || !now.Exists() {
		return fmt.Errorf("its probe file is not that of run %s, and the two cannot be compared; give the same file", first.Started.Run)
	}
	sameBuild := first.Completed.Target.Digest == fresh.Completed.Target.Digest
	if changed := changedKeys(definition(before, name, sameBuild), definition(now, name, sameBuild)); len(changed) > 0 {
		return fmt.Errorf("%q is not defined as it was in run %s (changed: %s); only the server and the number of trials may differ",
			name, first.Started.Run, strings.Join(changed, ", "))
	}
	return nil
}

// definition returns all in a file that decides what one of its probes can see. Another build
// may need other variables, but on the same build they could only switch the fault off.
func definition(file record.JSON, name string, sameBuild bool) map[string]record.JSON {
	parts := maps.Collect(probeNamed(file, name).Members())
	delete(parts, "trials") // checkProbed counts the attempts
	for _, key := range []string{"setup", "reseed", "sealed"} {
		parts["the file's "+key] = file.Get(key)
	}
	if sameBuild {
		parts["the variables of the same build"] = file.Get("server", "env")
	}
	return parts
}

func changedKeys(before, now map[string]record.JSON) []string {
	keys := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now)))))
	return slices.DeleteFunc(keys, func(key string) bool { return sameValue(before[key], now[key]) })
}

// sameValue passes over the order of members.
func sameValue(a, b record.JSON) bool {
	decode := func(text record.JSON) (value any) {
		_ = json.Unmarshal([]byte(text), &value) // what is absent stays nil
		return value
	}
	return reflect.DeepEqual(decode(a), decode(b))
}
