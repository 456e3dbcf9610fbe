# `goreleaser release --clean` on a tag fills dist/. .ci/release builds a snapshot and tries it.
version: 2
project_name: mcpwitness

before:
  hooks:
    - .ci/licences build/THIRD_PARTY_LICENSES

builds:
  - &build
    id: linux
    main: ./cmd/mcpwitness
    goos: [linux]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/mcpwitness/mcpwitness/internal/base/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post: ['cp "{{ .Path }}" build/mcpwitness-linux-{{ .Arch }}']
  - <<: *build
    id: desktop
    goos: [darwin, windows]
    hooks: {}

archives:
  - &archive
    id: linux
    ids: [linux]
    formats: [tar.gz]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    builds_info: &program {owner: root, group: root, mode: 0755, mtime: "{{ .CommitDate }}"}
    files:
      - &manual {src: "{LICENSE,README.md,CHANGELOG.md,CONTRIBUTING.md,SECURITY.md}", info: &text {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}}
      - &docs {src: docs, info: *text}
      - &licences {src: build/THIRD_PARTY_LICENSES, strip_parent: true, info: *text}
  - <<: *archive
    id: desktop
    ids: [desktop]
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - *manual
      - *docs
      - *licences
      # There the sandbox is a container, and this is its observer.
      - {src: "build/mcpwitness-linux-{{ .Arch }}", strip_parent: true, info: *program}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: 0.0.0-{{ .ShortCommit }}

changelog:
  disable: true

release:
  disable: true
