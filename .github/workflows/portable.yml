# Runs, on macOS and Windows, the tests that need no Linux sandbox. It has not been run on GitHub.
name: portable
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run: {shell: bash}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - run: go vet ./...
      - name: Rules, formats and the protocol
        run: go test -short ./record ./rule ./report ./internal/judge/... ./internal/output/... ./internal/mcp/catalog ./internal/mcp/jsonschema ./internal/mcp/sse
      - name: The planning of a container
        run: go test -run Portable ./internal/sandbox
      - name: The built program, as audit, proxy and mock
        run: go test ./internal/testing/e2e/extensions
