- id: mcpwitness
  name: mcpwitness scan
  description: Checks the MCP servers that a project configures. It starts nothing and connects to nothing.
  language: golang
  entry: mcpwitness scan
  # Only files that exist to list servers: a scan that finds none is not a pass.
  files: '(^|/)(\.?mcp\.json|mcp[-_]config\.json|\.continue/mcpServers/[^/]+\.(json|ya?ml))$|\.mcpb$'
  require_serial: true

- id: mcpwitness-rules
  name: mcpwitness rules test
  description: Runs the custom rules in mcpwitness.yaml on their examples.
  language: golang
  entry: mcpwitness rules test
  files: '^\.?mcpwitness\.ya?ml$'
  pass_filenames: false

- id: mcpwitness-lock
  name: mcpwitness lock --check
  description: Starts the server that args names, lists it, and fails if its catalog differs from mcpwitness.lock.
  language: golang
  entry: mcpwitness lock --check
  always_run: true
  pass_filenames: false
