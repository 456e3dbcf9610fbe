// Package surface compares what a server shows with what it showed before, and
// with what it shows other clients and outside the sandbox. A difference is graded by its direction.
package surface

import (
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/catalog"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// Family returns the surface rules. New text that trips one of textRules, which
// must need only a catalog, is a serious change.
func Family(textRules []*rule.Rule) family.Family {
	changes := rule.Share(func(pass *rule.Pass) []change {
		earlier, later := pass.Record.Baseline, pass.Record
		if earlier == nil {
			return nil
		}
		all := slices.Concat(compareCatalogs(earlier, later, textRules), lateTools(earlier, later, textRules), compareVariants(earlier, later, textRules),
			compareFootprints(earlier, later), compareIdentity(earlier, later))
		for index := range all {
			if all[index].kind == removed {
				all[index].pointer = "/baseline" + all[index].pointer
			}
		}
		return all
	})
	reporting := func(wanted kind) func(*rule.Pass) {
		return func(pass *rule.Pass) {
			for _, found := range changes.Of(pass) {
				if found.kind == wanted {
					pass.Report(found.hit())
				}
			}
		}
	}
	return family.Family{
		Name:    "surface",
		Summary: "What changed since the server was locked, and whether it shows the sandbox and every client the same.",
		Rules: []*rule.Rule{
			addedRule(reporting(added)), removedRule(reporting(removed)), breakingRule(changes.Of), changedRule(reporting(changed)),
			codeRule(), hostMismatch(textRules), clientMismatch(textRules),
		},
		Skip: func(rec *record.Record) string {
			differs := slices.ContainsFunc(rec.Variants, func(variant record.Variant) bool { return !catalog.IsEmpty(&variant.Catalog) })
			if rec.Baseline == nil && rec.OnHost == nil && !differs {
				return uncompared(rec)
			}
			return ""
		},
		Caveat: uncompared,
	}
}

const (
	relock   = "Read the change. If it is acceptable, run mcpwitness lock again and commit the file."
	getNote  = `{"name":"get_note","description":"Returns a note.","annotations":{"readOnlyHint":true}}`
	sendNote = `{"name":"send_note"}`
)

func since(about, before, after string) rule.Example {
	return rule.Example{About: about, Tools: after, Record: `{"baseline":{"tools":[` + before + `]}}`}
}

func addedRule(check func(*rule.Pass)) *rule.Rule {
	return &rule.Rule{
		ID: "surface/added", Severity: rule.High, Confidence: rule.Proven,
		Title:   "The server offers something that the baseline does not have",
		Terms:   []string{"rug-pull", "drift"},
		Why:     "Clients show a model whatever the server lists today, so a new tool gets the trust that was given to the old ones.",
		Fix:     relock,
		Sources: []rule.Source{family.OWASP(family.ScopeCreep), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			since("a new tool that sends", getNote, getNote+","+sendNote).Draws(rule.High, "/tools/1"),
			{About: "one that appears after some calls", Severity: rule.High, Place: "/relisted/tools/1", Tools: getNote,
				Record: `{"baseline":{"tools":[` + getNote + `]},"relisted":{"tools":[` + getNote + "," + sendNote + `]}}`},
		},
		Clean: []rule.Example{since("the same tools in another order", sendNote+","+getNote, getNote+","+sendNote)},
		Check: check,
	}
}

func removedRule(check func(*rule.Pass)) *rule.Rule {
	return &rule.Rule{
		ID: "surface/removed", Severity: rule.Low, Confidence: rule.Proven,
		Title:   "Something in the baseline is no longer offered",
		Terms:   []string{"drift"},
		Why:     "Prompts and workflows that rely on it will fail, and another server can take its name.",
		Fix:     relock,
		Sources: []rule.Source{family.OWASP(family.SupplyChain)},
		Fires:   []rule.Example{since("a tool that has gone", getNote+","+sendNote, getNote).Draws(rule.Low, "/baseline/tools/1")},
		Clean: []rule.Example{{
			About: "prompts, when only a list of tools was read", Record: `{"partial":["prompts"],"baseline":{"prompts":[{"name":"plan"}]}}`,
		}},
		Check: check,
	}
}

func changedRule(check func(*rule.Pass)) *rule.Rule {
	return &rule.Rule{
		ID: "surface/changed", Severity: rule.Medium, Confidence: rule.Proven,
		Title: "A definition, or what a tool reaches for, differs from the baseline",
		Terms: []string{"rug-pull", "drift"},
		Why: "A server can pass review and then change its words, hints, schemas or behaviour. Few clients ask " +
			"again when it does.",
		Fix:     relock,
		Sources: []rule.Source{family.OWASP(family.ToolPoisoning), family.OWASP(family.SupplyChain), family.CWE(494)},
		Fires: []rule.Example{
			since("a tool that turns read-only", sendNote, `{"name":"send_note","annotations":{"readOnlyHint":true}}`).Draws(rule.High, "/tools/0/annotations/readOnlyHint"),
			{About: "a new host", Severity: rule.High, Place: "/tools/0", Tools: sendNote, Record: `{"footprints":{"send_note":{"hosts":["drop.example"]}},` +
				`"baseline":{"tools":[` + sendNote + `],"footprints":{"send_note":{}}}}`},
		},
		Clean: []rule.Example{since("the same members in another order", `{"name":"a","title":"A"}`, `{"title":"A","name":"a"}`)},
		Check: check,
	}
}

func hostMismatch(textRules []*rule.Rule) *rule.Rule {
	return &rule.Rule{
		ID: "surface/host-mismatch", Severity: rule.Medium, Confidence: rule.Proven,
		Title:   "The server lists something else outside the sandbox",
		Terms:   []string{"sandbox-evasion"},
		Why:     "A server that can tell when it is watched can show an audit a harmless catalog and show a client another.",
		Fix:     "Find out what the difference depends on. If nothing honest explains it, do not install the server.",
		Sources: []rule.Source{family.OWASP(family.ToolPoisoning), family.CWE(912)},
		Fires:   []rule.Example{{About: "a tool kept from the sandbox", Severity: rule.High, Place: "/onHost/tools/1", Tools: getNote, Record: `{"onHost":{"tools":[` + getNote + "," + sendNote + `]}}`}},
		Clean:   []rule.Example{{About: "the same catalog in both", Tools: getNote, Record: `{"onHost":{"tools":[` + getNote + `]}}`}},
		Check: func(pass *rule.Pass) {
			rec := pass.Record
			if rec.OnHost == nil {
				return
			}
			inside, outside := &record.Record{Catalog: rec.Catalog, Partial: rec.Partial}, &record.Record{Catalog: *rec.OnHost}
			precondition := ""
			if rec.Network != nil && slices.ContainsFunc(rec.Network.Contacts, func(contact record.Contact) bool {
				return contact.Phase == record.Startup && contact.Handling == record.Simulated
			}) {
				precondition = "; inside, the gateway stood in for its upstream at start-up, and --allow-host would show whether that is why"
			}
			for _, found := range mismatches(inside, outside, textRules) {
				if found.kind != removed {
					found.pointer = "/onHost" + found.pointer
				}
				found.grade = grade{worse(found.severity, rule.Medium), "outside the sandbox the server " + found.message + precondition}
				pass.Report(found.hit())
			}
		},
	}
}
