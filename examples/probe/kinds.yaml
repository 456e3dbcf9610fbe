# A probe of each kind, on a small server that makes one mistake if FAULT names it:
#
#   FAULT=none mcpwitness probe examples/probe/kinds.yaml
#   FAULT=stale-read mcpwitness probe examples/probe/kinds.yaml --name stale-read
#
# Each probe is named after the mistake that it finds.
$schema: ../../docs/schema/probe.schema.json
server:
  command: [node, labels.js]
  env: {STORE: "${TMP}/labels.log", FAULT: "${env:FAULT}"}
probes:
  - name: lost-update
    kind: lost-update
    processes: 2
    write: {tool: add_label, arguments: {label: "${ID}"}}
    read: {tool: list_labels}

  - name: write-back
    kind: lost-update
    before:
      - tool: get_note
        save: {text: data.text, version: data.version}
    write: {tool: put_note, arguments: {text: "${text} ${ID}", version: "${version}"}}
    read: {tool: get_note}

  - name: stale-read
    kind: stale-read
    write: {tool: add_label, arguments: {label: "${ID}"}}
    read: {tool: list_labels}

  - name: duplicate-on-retry
    kind: duplicate-on-retry
    write: {tool: add_label, arguments: {label: "${ID}"}}
    read: {tool: list_labels}

  - name: partial-failure
    kind: partial-failure
    seed: {tool: add_labels, arguments: {labels: ["${ID}"]}}
    write: {tool: add_labels, arguments: {labels: ["${ID}", ""]}}
    read: {tool: list_labels}

  - name: ignored-parameter
    kind: ignored-parameter
    write: {tool: add_label, arguments: {label: "${ID}"}}

  - name: annotation
    kind: annotation
    seed: {tool: add_label, arguments: {label: "${ID}"}}
    write: {tool: has_label, arguments: {label: "${ID}"}}
    read: {tool: list_labels}

  - name: destructive
    kind: annotation
    seed: {tool: add_label, arguments: {label: "${ID}"}}
    write: {tool: add_label, arguments: {label: "${ID}"}}
    read: {tool: list_labels}

  - name: steps
    kind: steps
    steps:
      - {tool: add_label, arguments: {label: "${ID}"}}
      - {tool: remove_label, arguments: {label: "${ID}"}}
      - {name: the label is gone, tool: list_labels, jq: 'data | index("${ID}") == null'}
