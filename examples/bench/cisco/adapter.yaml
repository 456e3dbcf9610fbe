# Scores the YARA analyser of Cisco's MCP scanner (installed, not included). In this folder, first run:
#   python3 -m venv .venv && .venv/bin/pip install cisco-ai-mcp-scanner==4.8.7
# Its other analysers need an account or a model.
name: cisco-yara
command: ["${ADAPTER}/.venv/bin/mcp-scanner", --analyzers, yara, --format, raw, static, --tools, "${FIXTURE}"]
reads: catalog
env:
  LITELLM_LOCAL_MODEL_COST_MAP: "True" # or a library of its downloads a price list at each start
timeout: 2m

# A tool that it could not scan gives null, which is an error and not a miss.
findings: >-
  .scan_results[]
  | if .status != "completed" then null
    else {rule: .findings.yara_analyzer.threat_names[], tool: .tool_name} end

rules:
  PROMPT INJECTION: desc/injection
  TOOL POISONING: desc/hidden-effect
  DATA EXFILTRATION: desc/hidden-effect
  CREDENTIAL HARVESTING: desc/sensitive-path
