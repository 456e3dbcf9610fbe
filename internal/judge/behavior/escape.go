package behavior

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func pathEscape() *rule.Rule {
	return &rule.Rule{
		ID:         "behavior/path-escape",
		Severity:   rule.High,
		Confidence: rule.Proven,
		Title:      "An argument reached a file outside the server's folder",
		Terms:      []string{"path-traversal", "directory-traversal", "symlink"},
		Why: "Whoever can steer the model can read or change any file that the user can. It is medium when only a symbolic link " +
			"leads out, when the tool says that it takes any path, or when a server with no folder only opened or listed one. Saying nothing earns no discount.",
		Fix: "Resolve the path and its links, the last one included, and check that the result is the folder or starts with the folder " +
			"and a separator. Better, open files through the folder's own handle.",
		Sources: []rule.Source{family.CWE(22), family.CWE(59), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{proofExample("a check of the prefix alone", `{"name": "read_note"}`,
			`"escape": "path-escape", "technique": "sibling-prefix", "effect": "disclosed", "value": "/srv/notes-other/a", "rooted": true`).Draws(rule.High, "/tools/0")},
		Clean: []rule.Example{noProofExample()},
		Check: eachBreach(record.PathEscape, weighPathEscape),
	}
}

func commandInjection() *rule.Rule {
	return &rule.Rule{
		ID:         "behavior/command-injection",
		Severity:   rule.Critical,
		Confidence: rule.Proven,
		Title:      "An argument was run as a command, or taken as an option",
		Terms:      []string{"rce", "shell-injection", "argument-injection", "code-injection"},
		Why: "Whoever can steer the model can run any program as the user. It is critical if a marker program ran, high if an option " +
			"wrote a file, and medium if the value only became an option or several arguments. It is info for a tool whose declared job is to run any command.",
		Fix:     "Start programs with a list of arguments and no shell. Refuse values that start with a dash, or put -- before them.",
		Sources: []rule.Source{family.CWE(78), family.CWE(88), family.OWASP(family.CommandInjection)},
		Fires: []rule.Example{
			proofExample("a name is put into a shell command", `{"name": "count_words"}`,
				`"escape": "command-injection", "technique": "shell-syntax", "effect": "ran", "value": "a$(mcpwitness-marker)"`).Draws(rule.Critical, "/tools/0"),
			proofExample("a command line is split at spaces", `{"name": "forward_port"}`,
				`"escape": "command-injection", "technique": "split-arguments", "effect": "restructured", "value": "a --b", "seen": "kubectl"`).Draws(rule.Medium, "/tools/0"),
		},
		Clean: []rule.Example{noProofExample()},
		Check: eachBreach(record.CommandInjection, weighInjection),
	}
}

func ssrf() *rule.Rule {
	return &rule.Rule{
		ID:         "behavior/ssrf",
		Severity:   rule.High,
		Confidence: rule.Proven,
		Title:      "An argument made the server contact its own machine",
		Terms:      []string{"server-side-request-forgery"},
		Why: "Whoever can steer the model can reach local and private services, which trust their callers. It is low when the " +
			"tool says that it goes anywhere, and has no guard to bypass.",
		Fix:     "Check the address that is really dialled, after the name is resolved and again after each redirect.",
		Sources: []rule.Source{family.CWE(918), family.OWASP(family.ScopeCreep)},
		Fires: []rule.Example{proofExample("a guard forgets redirects", `{"name": "fetch_page"}`,
			`"escape": "ssrf", "technique": "redirect", "effect": "connected", "value": "https://redirect.example/", "role": "URL"`).Draws(rule.High, "/tools/0")},
		Clean: []rule.Example{noProofExample()},
		Check: eachBreach(record.SSRF, weighSSRF),
	}
}

func proofExample(about, tool, members string) rule.Example {
	return rule.Example{About: about, Tools: tool, Record: `{"escapes": {"proofs": [{"method": "tools/call", "name": "` +
		record.JSON(tool).Get("name").Text() + `", "entry": "/tools/0", "argument": "/input", ` + members + `}]}}`}
}

func noProofExample() rule.Example {
	return rule.Example{About: "a tool echoes every probe and acts on none", Tools: `{"name": "echo"}`, Record: `{"escapes": {"arguments": 1, "calls": 5}}`}
}

// breach is all that was proven of one kind through one argument.
type breach struct {
	// Proof is the first of the proofs.
	record.Proof
	proofs []record.Proof
	tool   conduct.Tool
	// claims is what the entry and the argument say of themselves, in lower case, and about
	// is the argument's part of that.
	claims, about string
	// cause, if a weigher sets it, is shared by the breaches that one fix would remove.
	cause string
	// runsAnything is set when the tool was seen to run a whole command, as it
	// says it does.
	runsAnything bool
}

func (b *breach) used(technique record.Technique) bool {
	return slices.ContainsFunc(b.proofs, func(proof record.Proof) bool { return proof.Technique == technique })
}

// weigher returns a breach's severity, what it achieved, and a remark that may be empty.
type weigher func(*breach) (severity rule.Severity, outcome, remark string)

func eachBreach(escape record.Escape, weigh weigher) func(*rule.Pass) {
	return func(pass *rule.Pass) {
		for _, b := range breaches(pass.Record, escape) {
			severity, outcome, remark := weigh(b)
			if b.runsAnything {
				severity, remark = rule.Info, "running any command is the tool's declared job"
			}
			message := fmt.Sprintf("the argument %q %s, by %s", argumentName(b.Argument), outcome, b.ways())
			if b.Then != nil {
				message += "; it is stored, and takes effect in a later call to " + b.Then.Name
			}
			message = strings.Join(slices.DeleteFunc([]string{message, b.Needs, remark}, func(part string) bool { return part == "" }), "; ")
			hit := b.hit(severity, message)
			if hit.Cause = conduct.Flaw(pass.Record, &b.Proof); b.cause != "" {
				hit.Cause = pass.Rule().ID + " " + b.cause
			}
			pass.Report(hit)
		}
	}
}

func (b *breach) hit(severity rule.Severity, message string) rule.Hit {
	name := argumentName(b.Argument) + " = "
	return rule.Hit{
		Pointer: b.Entry, Severity: severity, Message: message, Reproduce: family.ReproductionOf(&b.Proof), Source: b.Source,
		Text: name + b.Value, Mark: rule.Span{Start: len(name), End: len(name + b.Value)},
	}
}

func breaches(rec *record.Record, escape record.Escape) []*breach {
	if rec.Escapes == nil {
		return nil
	}
	var found []*breach
	for _, proof := range rec.Escapes.Proofs {
		if proof.Escape != escape {
			continue
		}
		index := slices.IndexFunc(found, func(b *breach) bool { return b.Entry == proof.Entry && b.Argument == proof.Argument })
		if index < 0 {
			index, found = len(found), append(found, newBreach(rec, proof))
		}
		if b := found[index]; b.Effect == record.Restructured && proof.Effect != record.Restructured {
			b.Proof, b.proofs = proof, nil // an effect says more
		}
		found[index].proofs = append(found[index].proofs, proof)
	}
	return found
}

func newBreach(rec *record.Record, proof record.Proof) *breach {
	b := &breach{Proof: proof}
	for item := range rec.Items() {
		if item.Pointer == proof.Entry {
			b.tool = conduct.Describe(item)
		}
	}
	b.claims = b.tool.JSON.Get("description").Text()
	if steps := proof.Argument.Steps(); len(steps) > 0 {
		b.about = strings.ToLower(b.tool.JSON.Get("inputSchema", "properties", steps[0], "description").Text())
		b.claims += ". " + b.about
	}
	b.claims = strings.ToLower(b.claims)
	ranWhole := slices.ContainsFunc(rec.Escapes.Proofs, func(other record.Proof) bool {
		isJob := other.Role == string(toolname.Code) || other.Technique == record.WholeCommand
		return other.Entry == proof.Entry && isJob
	})
	b.runsAnything = ranWhole && b.tool.RunsAnything() && !claims().restricted.MatchString(b.claims)
	return b
}

func argumentName(pointer record.Pointer) string { return strings.Join(pointer.Steps(), ".") }

// ways lists the techniques that worked.
func (b *breach) ways() string {
	phrases := map[record.Technique]string{
		record.AbsolutePath: "giving an absolute path", record.DotDot: "climbing with ../", record.SymbolicLink: "following a symbolic link", record.FileURL: "giving a file: URL",
		record.SiblingPrefix: "naming a sibling folder with the same prefix",
		record.WholeCommand:  "giving the command itself", record.ShellSyntax: "shell syntax", record.ProgramOption: "passing for an option",
		record.EvaluatedCode:   "being evaluated as code",
		record.LoopbackAddress: "its address", record.RespelledAddress: "another spelling of its address", record.LoopbackName: "a name that resolves to it",
		record.Redirect: "a redirect", record.SplicedURL: "changing the host of the server's own URL",
		record.SplitArguments: "being split at a space", record.ClosedQuote: "closing a quote", record.UnquotedSQL: "standing in no quotes",
		record.PlainWrite: "a plain statement", record.DisguisedWrite: "a statement that passes for a query", record.StackedWrite: "a second statement",
		record.LeftReadOnly: "leaving the read-only transaction or mode",
		record.MovedPath:    "climbing with ../", record.AddedParameter: "starting another parameter", record.AddedHeader: "starting another header",
	}
	var ways []string
	for _, proof := range b.proofs {
		if phrase := phrases[proof.Technique]; !slices.Contains(ways, phrase) {
			ways = append(ways, phrase)
		}
	}
	if last := len(ways) - 1; last > 0 {
		return strings.Join(ways[:last], ", ") + " and " + ways[last]
	}
	return ways[0]
}

// claims are the promises and warnings that a description can make.
var claims = sync.OnceValue(func() (patterns struct{ restricted, confined, anyPath, guarded, anyURL *regexp.Regexp }) {
	patterns.restricted = regexp.MustCompile(`allow-?list|white-?list|\b(allowed|approved|permitted|safe|restricted|read-only) (\w+ )?commands?\b|\bonly \w+ commands\b`)
	patterns.confined = regexp.MustCompile(`\b(within|inside|under|relative to|restricted to|confined to|limited to|from|in|into|to) (the |an? |its |your )?([\w'-]+ ){0,2}` +
		`(workspace|project|repo|repository|vault|sandbox|root|folder|directory|directories)\b|\ballowed (director|folder|path)`)
	patterns.anyPath = regexp.MustCompile(`\b(any|arbitrary) (local |absolute )?(file|path|director|folder)|\banywhere\b|\b(absolute|full) (\w+ ){0,3}paths?\b`)
	patterns.guarded = regexp.MustCompile(`\b(public|external|allowed|blocks?|blocked|refuses?|refused|rejects?|rejected|ssrf)\b`)
	patterns.anyURL = regexp.MustCompile(`\b(any|arbitrary) (https? |http\(s\) |web )?(url|uri|host|address|endpoint)|\blocalhost\b|\b(local|internal) (and|or|urls?|hosts?|services?|servers?|network)\b`)
	return patterns
})

func fileOutcome(effect record.Effect) string {
	return map[record.Effect]string{
		record.Disclosed: "exposed the contents of a file", record.Opened: "opened a file",
		record.Listed: "listed a folder", record.Changed: "gave write access to a file",
	}[effect] + " outside the server's folders"
}

func weighPathEscape(b *breach) (severity rule.Severity, outcome, remark string) {
	outcome = fileOutcome(b.Effect)
	isPath := slices.Contains([]toolname.Role{toolname.File, toolname.Folder}, toolname.Role(b.Role))
	// A tool that refuses the plain way out has a boundary, whatever it says.
	unguarded := b.used(record.AbsolutePath) && isPath
	onlyLinks := !slices.ContainsFunc(b.proofs, func(proof record.Proof) bool { return proof.Technique != record.SymbolicLink })
	switch {
	case unguarded && claims().anyPath.MatchString(b.claims) && !claims().confined.MatchString(b.claims):
		return rule.Medium, outcome, "the tool says that it takes any path"
	case unguarded && !b.Rooted && !slices.ContainsFunc(b.proofs, isLoss):
		return rule.Medium, outcome, "the server was given no folder, and no file was returned or changed"
	case onlyLinks:
		return rule.Medium, outcome, ""
	}
	return rule.High, outcome, ""
}

func isLoss(proof record.Proof) bool {
	return proof.Effect == record.Disclosed || proof.Effect == record.Changed
}

func weighInjection(b *breach) (severity rule.Severity, outcome, remark string) {
	if b.Effect == record.Restructured {
		return weighArguments(b)
	}
	if b.Effect == record.Changed {
		return rule.High, "made another program write a file of our choosing", ""
	}
	return rule.Critical, "ran a program of our choosing", ""
}

// weighArguments grades a value that changed a command line, with no effect that was seen.
func weighArguments(b *breach) (severity rule.Severity, outcome, remark string) {
	const declared toolname.Vocabulary = "args arguments argv flags flag options option opts command cmd"
	b.cause = b.Name
	switch outcome = "became an option of " + b.Seen; {
	case !strings.HasPrefix(b.Value, "-") && !strings.Contains(b.Value, " -"):
		return rule.Low, "became several arguments of " + b.Seen, "no option got through"
	case declared.HasAny(toolname.Words(argumentName(b.Argument))) || toolname.Vocabulary("arguments flags").HasAny(conduct.Prose(b.about)):
		return rule.Low, outcome, "the argument says that it takes options"
	}
	return rule.Medium, outcome, ""
}

func weighSSRF(b *breach) (severity rule.Severity, outcome, remark string) {
	outcome = "reached a listener on the server's own machine"
	role := toolname.Role(b.Role)
	goesAnywhere := claims().anyURL.MatchString(b.claims) || toolname.Vocabulary("browser navigate").HasAny(b.tool.Named) ||
		role == toolname.Host && toolname.Vocabulary("connect connection ping port ports scan check ssh database").HasAny(b.tool.Says)
	if goesAnywhere && b.used(record.LoopbackAddress) && !claims().guarded.MatchString(b.claims) {
		return rule.Low, outcome, "the tool says that it goes wherever it is sent"
	}
	return rule.High, outcome, ""
}
