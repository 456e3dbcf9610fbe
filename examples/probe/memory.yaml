# The reference memory server loses writes that it has acknowledged:
#
#   mcpwitness probe examples/probe/memory.yaml
#
# npx fetches the server, which runs on this machine. --sandbox confines it, and
# takes longer, because each trial then installs it again.
$schema: ../../docs/schema/probe.schema.json
server:
  command: [npx, -y, "@modelcontextprotocol/server-memory@2026.8.31"]
  env: {MEMORY_FILE_PATH: "${TMP}/memory.jsonl"}
probes:
  - name: concurrent creates
    kind: lost-update
    writers: 20
    write:
      tool: create_entities
      arguments:
        entities: [{name: "${ID}", entityType: probe, observations: []}]
    read: {tool: read_graph}
