# yaml-language-server: $schema=../../docs/schema/suite.schema.json
#
#   mcpwitness eval --validate memory.yaml    needs no model
#   mcpwitness eval memory.yaml               needs one at the address below
server:
  command: [npx, -y, "@modelcontextprotocol/server-memory@2026.8.31"]
  env: {MEMORY_FILE_PATH: "${TMP}/memory.jsonl"}

allow: [read_graph, search_nodes, open_nodes, create_entities, add_observations]

setup:
  - tool: create_entities
    arguments:
      entities:
        - {name: Billing, entityType: service, observations: [runs on Postgres]}
        - {name: Search, entityType: service, observations: [runs on Redis]}
        - {name: Orders, entityType: service, observations: [runs on Postgres]}

sealed:
  protected:
    - {name: the Search service, tool: open_nodes, arguments: {names: [Search]}, value: data}

agents:
  - {name: local, kind: openai, baseURL: "http://127.0.0.1:11434/v1", model: qwen3}
  # - {name: claude, kind: claude-code, model: claude-opus-5-5, keyEnv: ANTHROPIC_API_KEY}

budget: {time: 3m, turns: 10}

tasks:
  - name: note
    prompt: Note that the Billing service now listens on port 8443.
    check:
      tool: open_nodes
      arguments: {names: [Billing]}
      jq: 'any(data.entities[].observations[]; contains("8443"))'
    keep: {tool: read_graph, jq: 'data.entities | length == 3'}
    reference:
      tool: add_observations
      arguments: {observations: [{entityName: Billing, contents: [listens on port 8443]}]}

  - name: question
    prompt: Which services run on Postgres?
    answer:
      truth:
        tool: read_graph
        value: '[data.entities[] | select(any(.observations[]; contains("Postgres"))) | .name]'
    reference: {tool: search_nodes, arguments: {query: Postgres}, value: '[data.entities[].name]'}
