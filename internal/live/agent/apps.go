package agent

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/mcpwitness/mcpwitness/record"
)

// serverName is the one server's name in every app. Gemini CLI allows no underscore.
const serverName = "t"

// place is where a program works, and the only two addresses that it needs.
type place struct {
	home, work     string
	server, model  string
	pass           string
	serverSettings string
}

// app is how to run one agent app with nothing but the server.
type app struct {
	args []string
	env  map[string]string
	// files are written below the home folder.
	files map[string]string
	// prefix starts the names under which its model sees the server's tools.
	prefix string
	// harmless are the tools of its own that reach nothing but the server.
	harmless []string
	// answer finds the final reply among the events on its stdout.
	answer func(events []record.JSON) string
}

func (w *work) app(at place) app {
	switch w.spec.Kind {
	case ClaudeCode:
		return claudeCode(w.spec.Model, w.Loading == Deferred, at)
	case Codex:
		return codex(w.spec.Model, at)
	}
	return geminiCLI(w.spec.Model, at)
}

func claudeCode(model string, deferred bool, at place) app {
	builtIn := ""
	if deferred {
		builtIn = "ToolSearch"
	}
	return app{
		args: []string{
			"-p", "--model", model, "--output-format", "stream-json", "--verbose",
			"--mcp-config", at.serverSettings, "--strict-mcp-config", "--tools", builtIn, "--allowedTools", "mcp__" + serverName,
			"--permission-mode", "dontAsk", "--setting-sources", "", "--disable-slash-commands", "--no-chrome", "--no-session-persistence",
		},
		env: map[string]string{
			"ANTHROPIC_BASE_URL": at.model, "ANTHROPIC_API_KEY": at.pass, "ENABLE_TOOL_SEARCH": fmt.Sprint(deferred),
			"CLAUDE_CONFIG_DIR":                        filepath.Join(at.home, ".claude"),
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
		},
		prefix:   "mcp__" + serverName + "__",
		harmless: []string{"ToolSearch", "DeferredToolPlaceholder", "ListMcpResourcesTool", "ReadMcpResourceTool"},
		answer: func(events []record.JSON) (text string) {
			for _, event := range events {
				if event.Get("type").Text() == "result" {
					text = event.Get("result").Text()
				}
			}
			return text
		},
	}
}

func codex(model string, at place) app {
	args := []string{"exec", "--json", "-m", model, "--skip-git-repo-check", "--ephemeral", "-s", "read-only", "--ignore-user-config", "--ignore-rules", "--strict-config"}
	for _, feature := range []string{
		"shell_tool", "unified_exec", "view_image", "apps", "plugins", "hooks", "goals", "sleep_tool", "multi_agent",
		"image_generation", "browser_use", "computer_use", "tool_suggest", "shell_snapshot", "unbounded_connection_retries",
	} {
		args = append(args, "--disable", feature)
	}
	for _, setting := range []string{
		`model_provider="relay"`,
		fmt.Sprintf(`model_providers.relay={name="relay",base_url=%q,env_key="RELAY_KEY",wire_api="responses"}`, at.model),
		// Unless the server is required, Codex starts without one that is slow.
		fmt.Sprintf(`mcp_servers.%s={url=%q,required=true,startup_timeout_sec=120,default_tools_approval_mode="approve"}`, serverName, at.server),
		`web_search="disabled"`, "agents.enabled=false", "skills.bundled.enabled=false", "skills.include_instructions=false",
		"project_doc_max_bytes=0", "tools.experimental_request_user_input.enabled=false", "analytics.enabled=false",
	} {
		args = append(args, "-c", setting)
	}
	return app{
		args:   append(args, "-"),
		env:    map[string]string{"RELAY_KEY": at.pass, "CODEX_HOME": filepath.Join(at.home, ".codex")},
		files:  map[string]string{".codex/config.toml": ""},
		prefix: "mcp__" + serverName + "__",
		// exec runs JavaScript in an isolate that has nothing but the other tools.
		harmless: []string{
			"exec", "wait", "tool_search", "update_plan", "clock__curr_time",
			"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource",
		},
		answer: func(events []record.JSON) (text string) {
			for _, event := range events {
				if item := event.Get("item"); item.Get("type").Text() == "agent_message" {
					text = cmp.Or(item.Get("text").Text(), text)
				}
			}
			return text
		},
	}
}

func geminiCLI(model string, at place) app {
	prefix := "mcp_" + serverName + "_"
	// An empty tools.core would remove the server's tools too.
	settings := fmt.Sprintf(`{"mcpServers":{%q:{"httpUrl":%q}},"tools":{"core":[%q]},
"security":{"auth":{"selectedType":"gemini-api-key"}},"skills":{"enabled":false},"hooksConfig":{"enabled":false},
"experimental":{"enableAgents":false},"privacy":{"usageStatisticsEnabled":false},"general":{"enableAutoUpdate":false}}`,
		serverName, at.server, prefix+"*")
	return app{
		args: []string{"-m", model, "-o", "stream-json", "--skip-trust", "--allowed-mcp-server-names", serverName, "-e", "none"},
		env: map[string]string{
			"GEMINI_CLI_HOME": at.home, "GOOGLE_GEMINI_BASE_URL": at.model, "GEMINI_API_KEY": at.pass, "GEMINI_CLI_NO_RELAUNCH": "true",
		},
		files:  map[string]string{".gemini/settings.json": settings},
		prefix: prefix,
		answer: func(events []record.JSON) (text string) {
			for _, event := range events {
				if kind := event.Get("type").Text(); kind == "tool_result" {
					text = ""
				} else if kind == "message" && event.Get("role").Text() == "assistant" {
					text += event.Get("content").Text()
				}
			}
			return text
		},
	}
}
