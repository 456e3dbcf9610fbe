# Audits this repository's server against its lock on each pull request, and sends the findings to code scanning.
# It has not been run on GitHub. Replace your-org/mcpwitness@COMMIT with your copy and a commit of it.
name: audit
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 2, persist-credentials: false} # the parent is the base, which has the settings
      - run: npm ci --ignore-scripts
      - id: audit
        uses: your-org/mcpwitness@COMMIT
        with:
          settings: mcpwitness.yaml
          target: notes
          baseline: mcpwitness.lock # without it, a tool that was removed or changed passes
      - if: ${{ !cancelled() && steps.audit.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.audit.outputs.sarif }}
          category: mcpwitness
      - if: ${{ !cancelled() && steps.audit.outputs.reports != '' }}
        uses: actions/upload-artifact@v4
        with:
          name: mcpwitness
          path: ${{ steps.audit.outputs.reports }}
