# Runs the sandbox's conformance suite under Seatbelt, which only a Mac can do.
name: macOS
on:
  workflow_dispatch:
  pull_request:
    paths: [internal/sandbox/**, .github/workflows/macos.yml]
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  sandbox:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      # The runner sets CI, so a sandbox that does not start fails the tests instead of skipping them.
      - run: go test -v ./internal/sandbox/...
        env:
          CGO_ENABLED: "0"
