package family

import (
	"fmt"

	"github.com/mcpwitness/mcpwitness/record"
	"github.com/mcpwitness/mcpwitness/rule"
)

// CWE cites an entry of the Common Weakness Enumeration.
func CWE(id int) rule.Source {
	return rule.Source{Name: fmt.Sprintf("CWE-%d", id), URL: fmt.Sprintf("https://cwe.mitre.org/data/definitions/%d.html", id)}
}

// Spec cites a section of the MCP specification. The page is its path within a
// revision, such as "server/tools".
func Spec(revision record.Revision, page, section string) rule.Source {
	return rule.Source{
		Name: fmt.Sprintf("MCP %s, %s", revision, section),
		URL:  fmt.Sprintf("https://modelcontextprotocol.io/specification/%s/%s", revision, page),
	}
}

// Risk is an entry of the OWASP MCP Top 10, 2025 edition.
type Risk string

// The risks.
const (
	SecretExposure   Risk = "MCP01 Token Mismanagement and Secret Exposure"
	ScopeCreep       Risk = "MCP02 Privilege Escalation via Scope Creep"
	ToolPoisoning    Risk = "MCP03 Tool Poisoning"
	SupplyChain      Risk = "MCP04 Software Supply Chain Attacks and Dependency Tampering"
	CommandInjection Risk = "MCP05 Command Injection and Execution"
	PromptInjection  Risk = "MCP06 Prompt Injection via Contextual Payloads"
	WeakAuth         Risk = "MCP07 Insufficient Authentication and Authorization"
	NoAuditTrail     Risk = "MCP08 Lack of Audit and Telemetry"
	ShadowServers    Risk = "MCP09 Shadow MCP Servers"
	OverSharing      Risk = "MCP10 Context Injection and Over-Sharing"
)

// OWASP cites an entry of the OWASP MCP Top 10.
func OWASP(risk Risk) rule.Source {
	return rule.Source{Name: "OWASP " + string(risk), URL: "https://owasp.org/www-project-mcp-top-10/"}
}
