# Scores mcpvuln, a scanner of source code (installed, not included). In this folder, first run:
#   python3 -m venv .venv && .venv/bin/pip install mcpvuln==0.3.0
# It uses no network without --narrative or --threat-intel.
name: mcpvuln
command: ["${ADAPTER}/.venv/bin/mcpvuln", "${DIR}", --quiet, --fail-on, none, --json, "${OUTPUT}"]
output: findings.json
findings: '.findings[] | select(.informational | not) | .category'

# These are the names of the cases in ../servers.
rules:
  command_injection: shell-injection
