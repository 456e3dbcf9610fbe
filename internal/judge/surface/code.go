package surface

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/output/display"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func codeRule() *rule.Rule {
	example := func(about, locked, running string) rule.Example {
		const start = `"code":{"platform":"linux/amd64","own":"notes@1.0.0",`
		return rule.Example{About: about, Record: `{"baseline":{` + start + locked + `}},` + start + running + `}}`}
	}
	const locked = `"parts":{"notes@1.0.0":"a","zod@3.0.0":"b"}`
	return &rule.Rule{
		ID: "surface/code", Severity: rule.High, Confidence: rule.Proven,
		Title: "The server's code is not the code that was locked",
		Terms: []string{"rug-pull", "tampering", "supply-chain"},
		Why: "A server can keep every definition and still do something else. It is high if files differ under the same version, " +
			"medium for other releases, and low for a project's own working tree.",
		Fix:     "Install the locked release again. If you meant the change, run mcpwitness lock --review and commit the file.",
		Sources: []rule.Source{family.CWE(494), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			example("a dependency was edited in place", locked, `"parts":{"notes@1.0.0":"a","zod@3.0.0":"c"}`).Draws(rule.High, "/code"),
			example("a dependency was updated", locked, `"parts":{"notes@1.0.0":"a","zod@3.0.1":"c"}`).Draws(rule.Medium, "/code"),
			example("the author is at work", `"workingTree":true,`+locked, `"workingTree":true,"parts":{"notes@1.0.0":"c"}`).Draws(rule.Low, "/code"),
		},
		Clean: []rule.Example{example("the same files", locked, locked)},
		Check: func(pass *rule.Pass) {
			if rec := pass.Record; rec.Baseline != nil {
				if change, severity := CompareCode(rec.Baseline.Code, rec.Code); change != "" {
					pass.Report(rule.Hit{Pointer: "/code", Severity: severity, Message: change, Text: rec.Code.Digest})
				}
			}
		},
	}
}

// CompareCode says how the code that runs differs from the locked code. It says nothing if they
// are the same, or if either is nil. Between platforms, only the server's own package is compared.
func CompareCode(locked, running *record.Code) (change string, severity rule.Severity) {
	if locked == nil || running == nil {
		return "", ""
	}
	var edited, others []string
	for _, name := range slices.Sorted(maps.Keys(running.Parts)) {
		switch was, known := locked.Parts[name]; {
		case locked.Platform != running.Platform && name != running.Own:
		case !known:
			others = append(others, display.Name(name))
		case was != running.Parts[name]:
			edited = append(edited, display.Name(name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(locked.Parts)) {
		if _, kept := running.Parts[name]; !kept && len(others) == 0 && locked.Platform == running.Platform {
			edited = append(edited, display.Name(name)) // Node would look for it in the folders above
		}
	}
	switch {
	case packageName(locked.Own) != packageName(running.Own):
		change, severity = "the server is "+article(running.Own)+", and the lock is of "+article(locked.Own), rule.High
	case len(edited) > 0:
		change, severity = "the files of "+article(display.List(edited, 4))+" differ from those that were locked", rule.High
	case len(others) > 0:
		change, severity = "the lock does not have "+display.List(others, 4), rule.Medium
	default:
		return "", ""
	}
	if locked.WorkingTree {
		severity = rule.Low
	}
	return change, severity
}

// packageName takes the version from the name of a part.
func packageName(part string) string {
	if at := strings.LastIndexByte(part, '@'); at > 0 {
		return part[:at]
	}
	return part
}

// article makes "the program" of a part that is no release.
func article(part string) string {
	if first, _, _ := strings.Cut(part, ","); !strings.Contains(first, "@") {
		part = "the " + part
	}
	return display.Name(part)
}
