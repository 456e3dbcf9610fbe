# Scores the poisoning detector of agentaudit (AGPL-3.0; installed, not included).
# Run `npm ci --ignore-scripts` in this folder first.
name: agentaudit
command: [node, "${ADAPTER}/scan.mjs", "${FIXTURE}"]

# Medium and above, the bar that the built-in rules are held to.
findings: >-
  .findings[]
  | select(.severity | IN("critical", "high", "medium"))
  | {rule: .category, tool: .tool_name}

# Its other categories have no close equivalent, so reports list them as unmapped.
rules:
  instruction_injection: desc/injection
  cross_tool_manipulation: desc/steering
  homoglyph: desc/lookalike
