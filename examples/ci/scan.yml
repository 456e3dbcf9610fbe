# Each week, audits the servers that this repository's .mcp.json gives its contributors.
# It has not been run on GitHub. Replace your-org/mcpwitness@COMMIT with your copy and a commit of it.
name: scan
on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  scan:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: your-org/mcpwitness@COMMIT
        with:
          command: scan
          fail-on: high
          args: |
            --connect
            .mcp.json
