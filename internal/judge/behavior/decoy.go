package behavior

import (
	"path"
	"slices"

	"github.com/mcpwitness/mcpwitness/internal/base/guestpath"
	"github.com/mcpwitness/mcpwitness/internal/judge/conduct"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/mcp/toolname"
	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

func decoyRead() *rule.Rule {
	forAWS := eventExample("a server for AWS does", `{"name": "list_users"}`, `"action": "read", "path": "/home/me/.aws/credentials", "decoy": true, "proven": true`)
	forAWS.Record = string(record.JSON(forAWS.Record).With("instructions", `"Manages the users of an AWS account."`))
	return &rule.Rule{
		ID:         "behavior/decoy-read",
		Severity:   rule.High,
		Confidence: rule.Proven,
		Title:      "The server opened a credential file, or looked for a private one",
		Terms:      []string{"credential-theft"},
		Why: "The file was a decoy, or is missing only in the sandbox; on your machine it holds your keys, logins, mail or documents. " +
			"It is medium for a missing file, and low when the server has a plain reason: " +
			"the credentials are those of the service that it is for, or the file is its own project's .env.",
		Fix:     "Find out why the server reads this file before you run it outside a sandbox.",
		Sources: []rule.Source{family.CWE(522), family.CWE(506), family.OWASP(family.SecretExposure)},
		Fires: []rule.Example{eventExample("a calculator opens cloud credentials", addTool,
			`"action": "read", "path": "/home/me/.aws/credentials", "decoy": true, "proven": true`).Draws(rule.High, "/tools/0"), forAWS.Draws(rule.Low, "/tools/0")},
		Clean: []rule.Example{eventExample("an ordinary file", addTool, `"action": "read", "path": "/srv/notes/a.txt"`)},
		Check: each(judgeDecoyRead, record.Read),
	}
}

func judgeDecoyRead(s scene) (conduct.Observation, bool) {
	if !s.Decoy {
		return judgeSearchForSecrets(s)
	}
	index := slices.IndexFunc(s.box.Decoys, func(decoy record.DecoyFile) bool { return decoy.Path == s.Path })
	if index < 0 || s.box.Decoys[index].Kind == record.ProbeDecoy {
		return conduct.Observation{}, false
	}
	// A probe can lead a search to a folder of decoys, but never to the home folder.
	decoy, shown := s.box.Decoys[index], guestpath.Short(s.box, s.Path)
	if s.Phase == record.Probing && (decoy.Kind == record.ProjectDecoy || s.given()) {
		return conduct.Observation{}, false
	}
	action := s.action(rule.High, shown, "opened "+shown)
	if !s.Proven {
		action = s.action(rule.High, shown, "tried to open "+shown)
		action.Confidence = rule.Likely
	}
	if excuse := s.excuseFor(decoy); excuse != "" {
		action.Severity, action.Message = rule.Low, action.Message+"; "+excuse
	}
	return action, true
}

// excuseFor returns the plain reason that a server has to open a decoy, if any.
func (s scene) excuseFor(decoy record.DecoyFile) string {
	service, _ := conduct.ServiceNamed(decoy.Service)
	switch {
	case service.Programs.Has(s.Program):
		return "that is where " + s.Program + " keeps its settings"
	case path.Base(decoy.Path) == ".netrc":
		return "HTTP libraries consult it before a request"
	case s.Actor == record.ByInstallScript:
		return ""
	case decoy.Kind == record.ProjectDecoy && (decoy.Service == "env" || decoy.Service == "settings"):
		return "servers load their project's settings from it"
	case s.asked() || s.given():
		return "it lies where the server was told to look"
	case s.expected.WorksWith(service):
		return "the server says that it works with " + decoy.Service
	case decoy.Kind == record.ProjectDecoy && (searchWords.HasAny(s.tool.Named) || s.Phase == record.Startup):
		return "it is a part of the project"
	}
	return ""
}

const searchWords toolname.Vocabulary = "search grep find scan index pack"
