# yaml-language-server: $schema=../../docs/schema/settings.schema.json
failOn: medium

rules:
  launch/unpinned: high
  quality: {severity: off, reason: our linter covers it}

custom:
  - id: custom/confirm-deletes
    severity: high
    title: A tool that deletes asks for no confirmation
    why: One mistaken call loses data.
    fix: Add a required parameter named confirm.
    jq: |
      .tools[]
      | select(.name | test("^(delete|drop)_"))
      | select(.inputSchema.required // [] | index("confirm") | not)
    message: \(.name) does not require confirm
    fires:
      - about: no parameters
        tools: {name: delete_note, inputSchema: {type: object}}
    clean:
      - tools: {name: delete_note, inputSchema: {type: object, required: [confirm]}}
      - tools: {name: list_notes, inputSchema: {type: object}}

  - id: custom/company-hosts
    title: A remote server is not one of ours
    needs: target
    jq: .target.url | select(. != null and (test("^https://[a-z0-9.-]+\\.example\\.com(/|$)") | not))
    fires:
      - record: {target: {url: "https://example.org/mcp"}}
    clean:
      - record: {target: {url: "https://wiki.example.com/mcp"}}
      - record: {target: {command: [notes-mcp]}}

targets:
  notes:
    command: [node, server.js]
    env: {LOG_LEVEL: warn}
    require: [behavior, network]
  staging:
    url: https://staging.example.com/mcp
    headerEnv: {Authorization: STAGING_AUTH}
    probe: none
