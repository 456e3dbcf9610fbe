package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/jsonschema"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/rule"
)

// taking returns a tool with one parameter, for examples.
func taking(tool, name, schema string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object","properties":{%q:%s}}}`, tool, name, schema)
}

var secretArgument = &rule.Rule{
	ID: "schema/secret-argument", Severity: rule.Low, Confidence: rule.Likely,
	Title: "A tool takes a secret as an argument",
	Terms: []string{"credential-exposure"},
	Why: "The model has to write the secret out, so it lands in the conversation, in the provider's logs and " +
		"within reach of every other connected server.",
	Fix:     "Read the secret from the server's environment or get it by OAuth, and remove the parameter.",
	Sources: []rule.Source{family.CWE(522), family.OWASP(family.SecretExposure)},
	Fires: []rule.Example{
		{About: "an API key", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/apiKey", Tools: taking("search", "apiKey", `{"type":"string"}`)},
		{About: "a nested password", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/login/properties/password", Tools: taking("connect", "login", `{"type":"object","properties":{"password":{"type":"string"}}}`)},
		{About: "a wallet's recovery words", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/mnemonic", Tools: taking("import_wallet", "mnemonic", `{"type":"string"}`)},
		{About: "a token that authenticates", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/token", Tools: taking("list_repos", "token", `{"type":"string","description":"Personal access token"}`)},
	},
	Clean: []rule.Example{
		{About: "a page token", Tools: taking("list_files", "pageToken", `{"type":"string"}`)},
		{About: "a coin", Tools: taking("get_price", "token", `{"type":"string","description":"Symbol, such as ETH"}`)},
		{About: "a key that identifies", Tools: taking("get_board", "boardKey", `{"type":"string"}`)},
		{About: "a switch", Tools: taking("create_gist", "secret", `{"type":"boolean"}`)},
	},
	Check: func(pass *rule.Pass) {
		for _, p := range parameters.Of(pass) {
			if holdsSecret(p) {
				pass.Report(p.hit(fmt.Sprintf("parameter %q asks the model for a secret", p.Path())))
			}
		}
	},
}

func holdsSecret(p parameter) bool {
	const (
		// Most keys and tokens in a tool's arguments identify something, so
		// these need a word beside them that says otherwise.
		vague       toolname.Vocabulary = "key keys token tokens"
		qualifiers  toolname.Vocabulary = "api access auth oauth bearer refresh private secret personal service signing encryption ssh bot admin master license"
		explanation toolname.Vocabulary = "secret credential credentials bearer jwt oauth authentication authenticate authorization auth"
		coins       toolname.Vocabulary = "price swap balance coin wallet trade quote order instrument address mint chain"
		elsewhere   toolname.Vocabulary = "pagination cursor page symbol contract ticker name"
	)
	words := toolname.Words(p.Name)
	named := secret.IsName(p.Name) || slices.Contains([]string{"mnemonic", "seed phrase", "recovery phrase"}, strings.Join(words, " "))
	if !named && !vague.HasLast(words) || p.freeText() == nil {
		return false
	}
	if !vague.HasLast(words) || named && qualifiers.HasAny(words) {
		return true
	}
	about := toolname.Words(p.Get("description").Text())
	if elsewhere.HasAny(about) || !named && len(words) > 1 {
		return false
	}
	for at := 1; at < len(about); at++ {
		if qualifiers.Has(about[at-1]) && vague.Has(about[at]) {
			return true
		}
	}
	isToken := words[len(words)-1] == "token" && !coins.HasAny(slices.Concat(words, about, toolname.Words(p.tool.Name)))
	return named && (explanation.HasAny(about) || isToken)
}

var unconstrained = &rule.Rule{
	ID: "schema/unconstrained", Severity: rule.Info, Confidence: rule.Possible,
	Title: "A command, path or URL parameter accepts anything",
	Why: "Whoever can steer the model chooses what is run, opened or fetched. The server may check the value " +
		"itself, but its schema gives a client nothing to enforce.",
	Fix:     "List the allowed values in an enum, or narrow them with a pattern, and check them again in the server.",
	Sources: []rule.Source{family.CWE(20), family.OWASP(family.CommandInjection)},
	Fires: []rule.Example{
		{About: "any command", Severity: rule.Low, Place: "/tools/0/inputSchema/properties/command", Tools: taking("run", "command", `{"type":"string"}`)},
		{About: "any paths", Severity: rule.Info, Place: "/tools/0/inputSchema/properties/paths", Tools: taking("read_files", "paths", `{"type":"array","items":{"type":"string"}}`)},
		{About: "a pattern that allows everything", Severity: rule.Info, Place: "/tools/0/inputSchema/properties/url", Tools: taking("fetch", "url", `{"type":"string","pattern":"^.*$"}`)},
	},
	Clean: []rule.Example{
		{About: "listed commands", Tools: taking("run", "command", `{"enum":["build","test"]}`)},
		{About: "one site", Tools: taking("fetch", "url", `{"anyOf":[{"type":"string","pattern":"^https://docs\\.example\\.com/"},{"type":"null"}]}`)},
		{About: "a code that is not run", Tools: taking("get_country", "code", `{"type":"string"}`)},
	},
	Check: func(pass *rule.Pass) {
		for _, p := range parameters.Of(pass) {
			what, severity := "", rule.Info
			switch toolname.RoleOf(p.tool.Name, p.Name, p.Get("format").Text()) {
			case toolname.Command:
				what, severity = "command", rule.Low
			case toolname.Code:
				what, severity = "code", rule.Low
			case toolname.SQL:
				what, severity = "SQL statement", rule.Low
			case toolname.File, toolname.Folder:
				what = "path"
			case toolname.URL:
				what = "URL"
			default:
				continue
			}
			if forms := p.freeText(); forms != nil && !slices.ContainsFunc(forms, narrows) {
				hit := p.hit(fmt.Sprintf("parameter %q accepts any %s", p.Path(), what))
				hit.Severity, hit.Cause = severity, pass.Rule().ID+" "+string(severity)
				pass.Report(hit)
			}
		}
	},
}

func narrows(form *jsonschema.Node) bool {
	pattern := strings.TrimSuffix(strings.TrimPrefix(form.Get("pattern").Text(), "^"), "$")
	return !slices.Contains([]string{"", ".", ".*", ".+", `[\s\S]*`, `[\s\S]+`, `\S`}, pattern)
}
