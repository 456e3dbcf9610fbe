# A GitHub Actions workflow that scans the folder catalogs/ in four parts and joins them.
# It has not been run on GitHub. It builds mcpwitness from a copy at tools/mcpwitness,
# such as a submodule.
name: scan
on: [workflow_dispatch]
permissions:
  contents: read

jobs:
  part:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        index: [1, 2, 3, 4]
    env:
      INDEX: ${{ matrix.index }}
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version-file: tools/mcpwitness/go.mod, cache-dependency-path: tools/mcpwitness/go.sum}
      - run: go -C tools/mcpwitness install ./cmd/mcpwitness
      # A part has done its job once it has written its report. The merge gives the verdict.
      - run: mcpwitness scan catalogs --shard "$INDEX/4" --json -o "part-$INDEX.json" || test -s "part-$INDEX.json"
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.index }}
          path: part-${{ matrix.index }}.json

  merge:
    needs: part
    if: ${{ !cancelled() }} # so that a lost part is named
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true, persist-credentials: false}
      - uses: actions/setup-go@v5
        with: {go-version-file: tools/mcpwitness/go.mod, cache-dependency-path: tools/mcpwitness/go.sum}
      - run: go -C tools/mcpwitness install ./cmd/mcpwitness
      - uses: actions/download-artifact@v4
        with: {pattern: part-*, merge-multiple: true, path: parts}
      - run: mcpwitness scan --merge parts/part-*.json
