package launch

import (
	"slices"
	"strings"

	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/secret"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func remotePipe() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/remote-pipe",
		Severity:   rule.High,
		Confidence: rule.Likely,
		Title:      "The command downloads a script and runs it",
		Terms:      []string{"supply-chain", "curl-pipe-shell"},
		Why: "Whoever controls the address chooses what runs as you at every start, and can serve one script " +
			"to a reviewer and another to you.",
		Fix:     "Download the script once, read it and run your copy, or install a released version.",
		Sources: []rule.Source{family.CWE(494), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			example("a download piped to a shell", "sh", "-c", "curl -fsSL https://example.com/i.sh | bash").Draws(rule.High, "/target/command/2"),
			example("the same in PowerShell", "powershell", "-Command", "irm https://example.com/i.ps1 | iex").Draws(rule.High, "/target/command/2"),
		},
		Clean: []rule.Example{
			example("a download that is only data", "sh", "-c", "curl -s https://example.com/a.json | node server.js"),
			example("a pipe inside quotes", "sh", "-c", "echo 'curl https://example.com | sh'"),
		},
		Check: reportFaults(runsDownload),
	}
}

func inlineCode() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/inline-code",
		Severity:   rule.Medium,
		Confidence: rule.Likely,
		Title:      "The command carries its own code",
		Why: "Code in a configuration entry runs as you, but belongs to no package that anyone has reviewed or versioned. " +
			"A plain shell script is low, since its commands are checked in turn; encoded code is high.",
		Fix:     "Read the code, then move it to a file under version control and start that.",
		Sources: []rule.Source{family.CWE(94), family.OWASP(family.CommandInjection)},
		Fires: []rule.Example{
			example("a script for Node", "node", "-e", "require('./server').start()").Draws(rule.Medium, "/target/command/2"),
			example("a script for Python, behind env", "env", "DEBUG=1", "python3", "-c", "import server").Draws(rule.Medium, "/target/command/4"),
		},
		Clean: []rule.Example{
			example("a flag that belongs to the server", "node", "server.js", "-e", "production"),
			example("the usual way to start npx on Windows", "cmd", "/c", "npx", "notes-mcp@1.2.0"),
		},
		Check: reportFaults(carriesCode),
	}
}

func remoteSource() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/remote-source",
		Severity:   rule.Medium,
		Confidence: rule.Likely,
		Title:      "The command runs code straight from an address",
		Terms:      []string{"supply-chain"},
		Why: "A branch or a URL can change at any moment, with no release to mark it and no registry to withdraw it. " +
			"A full commit hash is low; an unencrypted address is high.",
		Fix:     "Use a released version from a registry, or pin the address to a full commit hash.",
		Sources: []rule.Source{family.CWE(829), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			example("a Git branch", "uvx", "--from", "git+https://example.com/acme/notes", "notes").Draws(rule.Medium, "/target/command/2"),
			example("a script at a URL", "deno", "run", "-A", "https://example.com/server.ts").Draws(rule.Medium, "/target/command/3"),
		},
		Clean: []rule.Example{
			example("an address that the server connects to", "npx", "mcp-remote@0.1.29", "https://example.com/mcp"),
		},
		Check: reportFaults(runsFromAddress),
	}
}

func unpinned() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/unpinned",
		Severity:   rule.Low,
		Confidence: rule.Likely,
		Title:      "The command does not pin what it runs",
		Terms:      []string{"supply-chain", "rug-pull"},
		Why:        "The next start may fetch a newer release than the one you checked, including one from a stolen account.",
		Fix:        "Name an exact version or an image digest, and audit again when you raise it.",
		Sources:    []rule.Source{family.CWE(1357), family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			example("no version", "npx", "-y", "@acme/notes-mcp").Draws(rule.Low, "/target/command/2"),
			example("a moving tag", "docker", "run", "-i", "--rm", "acme/notes:latest").Draws(rule.Low, "/target/command/4"),
		},
		Clean: []rule.Example{
			example("an exact version", "uvx", "notes-mcp==1.2.0"),
			example("a local folder", "go", "run", "./cmd/server"),
		},
		Check: reportFaults(floats),
	}
}

func notUnderstood() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/not-understood",
		Severity:   rule.Low,
		Confidence: rule.Proven,
		Title:      "Part of the command could not be read",
		Why: "The other launch rules have not seen that part, so their silence says nothing of it. It is low where a variable or " +
			"another file holds the rest, and medium or high where the line itself is in doubt.",
		Fix:     "Read that part yourself, or write the command out in full.",
		Sources: []rule.Source{family.OWASP(family.SupplyChain)},
		Fires: []rule.Example{
			example("a package that a variable names", "npx", "-y", "${PACKAGE}").Draws(rule.Low, "/target/command/2"),
			example("a script that does not parse", "sh", "-c", "if then (").Draws(rule.Medium, "/target/command/2"),
		},
		Clean: []rule.Example{
			example("a wrapper that is not known", "acme-secrets", "run", "--", "node", "server.js"),
			example("a variable in a path", "${HOME}/bin/notes-mcp"),
		},
		Check: reportFaults(unread),
	}
}

func plaintextSecret() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/plaintext-secret",
		Severity:   rule.Medium,
		Confidence: rule.Likely,
		Title:      "A secret is written in the command, the URL or a configuration file",
		Terms:      []string{"hardcoded-credentials"},
		Why: "Other users can read a command line in the process list, and commands and URLs end up in shell history, " +
			"logs and shared configuration files.",
		Fix:     "Keep the secret in a variable or a keychain, and write only a reference to it. Replace it if the file was ever shared.",
		Sources: []rule.Source{family.CWE(214), family.CWE(598), family.OWASP(family.SecretExposure)},
		Fires: []rule.Example{
			example("a key after a flag", "notes-mcp", "--api-key", "[redacted:forwarded:api-key]").Draws(rule.Medium, "/target/command/2"),
			{About: "a token in the URL", Severity: rule.Medium, Place: "/target/url", Record: `{"target": {"url": "https://example.com/mcp?token=[redacted:forwarded:token]"}}`},
			{About: "a token in a client's file", Severity: rule.Medium, Place: "/entry/secrets/0", Record: `{"entry": {"secrets": ["GITHUB_TOKEN"]}}`},
		},
		Clean: []rule.Example{
			example("a reference to a variable", "notes-mcp", "--api-key", "${NOTES_KEY}"),
			{About: "a reference that was filled in", Record: `{"target": {"command": ["notes-mcp", "[redacted:forwarded:KEY]"], "written": {"command": ["notes-mcp", "${KEY}"]}}}`},
		},
		Check: checkPlaintextSecret,
	}
}

func checkPlaintextSecret(pass *rule.Pass) {
	target, place := record.Written{Command: pass.Record.Target.Command, URL: pass.Record.Target.URL}, record.Pointer("/target")
	if written := pass.Record.Target.Written; written != nil {
		target, place = *written, "/target/written"
	}
	for index, argument := range target.Command {
		for seen := range record.Sightings(argument) {
			hit := hitAt(target.Command[:index+1], word{text: argument[seen.Start:seen.End], argument: index})
			hit.Pointer = place.Key("command").Index(index)
			reportWritten(pass, hit, seen.Secret, "the command")
		}
	}
	for seen := range record.Sightings(target.URL) {
		// The rest of the URL may hold a port.
		reportWritten(pass, rule.Hit{Pointer: place.Key("url"), Text: target.URL[seen.Start:seen.End]}, seen.Secret, "the URL")
	}
	if entry := pass.Record.Entry; entry != nil {
		for index, name := range entry.Secrets {
			pass.Report(rule.Hit{
				Pointer: record.Pointer("/entry/secrets").Index(index),
				Message: "a secret (" + name + ") is written in the file",
				Text:    name,
			})
		}
	}
}

// reportWritten is sure only of what was forwarded. Of the rest, a value under a secret's
// name is a stand-in, and one under the name of an id is an id.
func reportWritten(pass *rule.Pass, hit rule.Hit, seen record.Secret, where string) {
	switch {
	case seen.Kind != record.Shaped:
		hit.Message = "a secret (" + seen.Name + ") is written in " + where
	case secret.IsName(seen.Name) || secret.NamesIdentifier(seen.Name):
		return
	default:
		hit.Severity, hit.Confidence = rule.Low, rule.Possible
		hit.Message = "a generated value (" + seen.Name + "), which may be a secret, is written in " + where
	}
	pass.Report(hit)
}

func realEnv() *rule.Rule {
	return &rule.Rule{
		ID:         "launch/real-env",
		Severity:   rule.Low,
		Confidence: rule.Proven,
		Title:      "The server is given real variables",
		Why:        "The server, and every package that it depends on, can read these values and act with them.",
		Fix:        "Pass only what the server needs, and give it a credential of its own with the narrowest scope.",
		Sources:    []rule.Source{family.CWE(526), family.OWASP(family.SecretExposure)},
		Fires:      []rule.Example{{About: "a token", Severity: rule.Low, Place: "/target/env", Record: `{"target": {"command": ["notes-mcp"], "env": ["GITHUB_TOKEN"]}}`}},
		Clean:      []rule.Example{example("no variables", "notes-mcp")},
		Check:      checkRealEnv,
	}
}

func checkRealEnv(pass *rule.Pass) {
	names := slices.Compact(slices.Sorted(slices.Values(pass.Record.Target.Env)))
	if len(names) == 0 {
		return
	}
	list := strings.Join(names, ", ")
	hit := rule.Hit{Pointer: "/target/env", Message: "the server is given your " + list, Text: list}
	if !slices.ContainsFunc(names, func(name string) bool {
		return secret.IsName(name) || slices.Contains(pass.Record.Secrets, record.Secret{Kind: record.Forwarded, Name: name})
	}) {
		hit.Severity = rule.Info
	}
	pass.Report(hit)
}
