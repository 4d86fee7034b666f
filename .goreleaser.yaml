# `make release` runs GoReleaser with this configuration. It writes to dist/ and publishes nothing.
version: 2
project_name: pawl

before:
  hooks:
    - make completions

builds:
  - id: pawl
    main: ./cmd/pawl
    binary: pawl
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: &ldflags
      - -s -w
      - -X pawl/internal/cli.releaseVersion={{ .Version }}
      - -X pawl/internal/cli.releaseCommit={{ .FullCommit }}
    mod_timestamp: "{{ .CommitTimestamp }}"
  - id: pawl-fleet
    main: ./cmd/pawl-fleet
    binary: pawl-fleet
    targets: [linux_amd64, linux_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: *ldflags
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - id: pawl
    ids: [pawl]
    name_template: "pawl_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - schemas/*.json
      - {src: bin/completions/*, dst: completions, strip_parent: true}
  - id: pawl-fleet
    ids: [pawl-fleet]
    name_template: "pawl-fleet_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - LICENSE
      - schemas/*.json

nfpms:
  - ids: [pawl]
    formats: [deb]
    file_name_template: "pawl_{{ .Version }}_{{ .Arch }}"
    maintainer: The Pawl project
    license: Apache-2.0
    section: devel
    description: |-
      coding agents on a git repository, under a spend cap
      Pawl runs a coding agent on a private copy of a repository, in a sandbox.
      It runs the tests itself, and delivers a branch only if they pass.
    dependencies: [git]
    recommends: [bubblewrap, ca-certificates]
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: LICENSE, dst: /usr/share/doc/pawl/copyright, file_info: &readable {mode: 0644}}
      - {src: schemas/*.json, dst: /usr/share/pawl/schemas/, file_info: *readable}
      - {src: bin/completions/pawl.bash, dst: /usr/share/bash-completion/completions/pawl, file_info: *readable}
      - {src: bin/completions/pawl.zsh, dst: /usr/share/zsh/vendor-completions/_pawl, file_info: *readable}
      - {src: bin/completions/pawl.fish, dst: /usr/share/fish/vendor_completions.d/pawl.fish, file_info: *readable}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .RawVersion }}-snapshot+{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
