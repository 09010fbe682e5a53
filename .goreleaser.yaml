# `make dist` writes the completions and man pages, and then runs this.
version: 2
project_name: agentctl

builds:
  - main: ./cmd/agentctl
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X agentctl/internal/version.release={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - CHANGELOG.md
      - docs/*.md
      - examples
      - src: pkg/llm/catalog/LICENSE.models
        strip_parent: true
      - src: bin/share/completions/*
        dst: completions
        strip_parent: true
      - src: bin/share/man/*.1
        dst: man
        strip_parent: true

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The agentctl project
    description: Run a tool-using LLM agent from scripts and CI
    section: utils
    recommends: [ca-certificates]
    contents:
      - src: README.md
        dst: /usr/share/doc/agentctl/README.md
      - src: CHANGELOG.md
        dst: /usr/share/doc/agentctl/CHANGELOG.md
      - src: docs/*.md
        dst: /usr/share/doc/agentctl/docs/
      - src: examples
        dst: /usr/share/doc/agentctl/examples
        type: tree
      - src: pkg/llm/catalog/LICENSE.models
        dst: /usr/share/doc/agentctl/LICENSE.models
      - src: bin/share/man/*.1
        dst: /usr/share/man/man1/
      - src: bin/share/completions/agentctl.bash
        dst: /usr/share/bash-completion/completions/agentctl
      - src: bin/share/completions/agentctl.zsh
        dst: /usr/share/zsh/vendor-completions/_agentctl
      - src: bin/share/completions/agentctl.fish
        dst: /usr/share/fish/vendor_completions.d/agentctl.fish

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-snapshot" # without a remote, GoReleaser knows no commit

changelog:
  disable: true

release:
  disable: true
