version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gochecknoinits
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 35
    staticcheck:
      # Naming an embedded field is often the clearer way.
      checks: [all, -QF1008]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down the list in docs/architecture.md. Each rule names
      # all of Pawl that a package may import.
      rules:
        run:
          files: ["**/internal/run/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        leaves:
          files: ["**/internal/text/**", "**/internal/disk/**", "**/internal/glob/**", "**/internal/secret/**", "**/internal/crash/**", "**/internal/shell/**", "!$test"]
          list-mode: lax
          deny: &upward [{pkg: pawl/, desc: imports point down}]
        ledger:
          files: ["**/internal/ledger/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash, pawl/internal/ledger$, pawl/internal/run$, pawl/internal/secret]
          deny: *upward
        # Its doc comment says why it imports so little.
        inside:
          files: ["**/internal/sandbox/inside/*.go"]
          list-mode: strict
          allow: [cmp, encoding/gob, encoding/json, errors, fmt, maps, math$, os, runtime$, slices, strconv, strings, sync, syscall, time, unsafe,
            github.com/landlock-lsm/go-landlock, golang.org/x/sys/unix]
        sandbox:
          files: ["**/internal/sandbox/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk, pawl/internal/sandbox/inside, pawl/internal/text]
          deny: *upward
        git:
          files: ["**/internal/git/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash, pawl/internal/disk, pawl/internal/run$, pawl/internal/secret, pawl/internal/text]
          deny: *upward
        toolchain:
          files: ["**/internal/toolchain/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/secret, pawl/internal/disk, pawl/internal/run$, pawl/internal/text]
          deny: *upward
        workspace:
          files: ["**/internal/workspace/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash, pawl/internal/disk, pawl/internal/git, pawl/internal/proxy, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/shell, pawl/internal/text, pawl/internal/toolchain]
          deny: *upward
        meter:
          files: ["**/internal/meter/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/ledger, pawl/internal/run$]
          deny: *upward
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/model, pawl/internal/run$, pawl/internal/text]
          deny: *upward
        config:
          files: ["**/internal/config/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk, pawl/internal/glob, pawl/internal/meter, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/text]
          deny: *upward
        verify:
          files: ["**/internal/verify/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/git, pawl/internal/glob, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/shell, pawl/internal/text, pawl/internal/toolchain, pawl/internal/workspace]
          deny: *upward
        tool:
          files: ["**/internal/tool/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/secret, pawl/internal/disk, pawl/internal/glob, pawl/internal/model$, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/text]
          deny: *upward
        skill:
          files: ["**/internal/skill/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk, pawl/internal/run$, pawl/internal/text]
          deny: *upward
        guide:
          files: ["**/internal/guide/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/text]
          deny: *upward
        identity:
          files: ["**/internal/identity/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/git$, pawl/internal/run$]
          deny: *upward
        mcp:
          files: ["**/internal/mcp/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/model$, pawl/internal/proxy, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/text, pawl/internal/tool$]
          deny: *upward
        proxy:
          files: ["**/internal/proxy/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$]
          deny: *upward
        gateway:
          files: ["**/internal/gateway/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/meter, pawl/internal/model$, pawl/internal/model/retry, pawl/internal/run$]
          deny: *upward
        external:
          files: ["**/internal/agent/external/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/agent$, pawl/internal/disk, pawl/internal/gateway, pawl/internal/meter, pawl/internal/model$, pawl/internal/model/retry, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/secret, pawl/internal/text, pawl/internal/workspace]
          deny: *upward
        agent:
          files: ["**/internal/agent/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash, pawl/internal/meter, pawl/internal/model$, pawl/internal/model/retry, pawl/internal/run$, pawl/internal/text, pawl/internal/tool$]
          deny: *upward
        forge:
          files: ["**/internal/forge/**", "!**/forgetest/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash, pawl/internal/forge$, pawl/internal/run$, pawl/internal/text]
          deny: *upward
        deliver:
          files: ["**/internal/deliver/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/forge$, pawl/internal/git$, pawl/internal/ledger, pawl/internal/run$, pawl/internal/secret, pawl/internal/text]
          deny: *upward
        pattern:
          files: ["**/internal/pattern/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/deliver, pawl/internal/disk, pawl/internal/forge$, pawl/internal/git, pawl/internal/glob, pawl/internal/pattern, pawl/internal/proxy, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/shell, pawl/internal/text, pawl/internal/toolchain, pawl/internal/workspace]
          deny: *upward
        stats:
          files: ["**/internal/stats/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$, pawl/internal/text]
          deny: *upward
        readiness:
          files: ["**/internal/readiness/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk, pawl/internal/git, pawl/internal/glob, pawl/internal/ledger, pawl/internal/pattern/deps/lockfile, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/secret, pawl/internal/stats, pawl/internal/text, pawl/internal/toolchain, pawl/internal/verify, pawl/internal/workspace]
          deny: *upward
        runner:
          files: ["**/internal/runner/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash, pawl/internal/secret, pawl/internal/agent, pawl/internal/config, pawl/internal/gateway, pawl/internal/guide, pawl/internal/mcp, pawl/internal/skill, pawl/internal/stats, pawl/internal/deliver, pawl/internal/disk, pawl/internal/forge$, pawl/internal/git, pawl/internal/glob, pawl/internal/ledger, pawl/internal/meter, pawl/internal/model$, pawl/internal/model/retry, pawl/internal/pattern$, pawl/internal/readiness, pawl/internal/run$, pawl/internal/sandbox, pawl/internal/text, pawl/internal/tool$, pawl/internal/toolchain, pawl/internal/verify, pawl/internal/workspace]
          deny: *upward
        telemetry:
          files: ["**/internal/telemetry/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$]
          deny: *upward
        notify:
          files: ["**/internal/notify/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config, pawl/internal/ledger, pawl/internal/run$, pawl/internal/text]
          deny: *upward
        schedule:
          files: ["**/internal/schedule/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/ledger, pawl/internal/run$]
          deny: *upward
        web:
          files: ["**/internal/web/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/app, pawl/internal/ledger, pawl/internal/run$, pawl/internal/secret, pawl/internal/stats, pawl/internal/text, pawl/internal/tool$]
          deny: *upward
        fleet:
          files: ["**/internal/fleet/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/app, pawl/internal/config, pawl/internal/git$, pawl/internal/ledger, pawl/internal/run$, pawl/internal/runner]
          deny: *upward
        cli:
          files: ["**/internal/cli/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/app, pawl/internal/config, pawl/internal/readiness, pawl/internal/stats, pawl/internal/run$, pawl/internal/text, pawl/internal/tool$, pawl/internal/toolchain, pawl/internal/web]
          deny: *upward
        app:
          files: ["**/internal/app/**", "!$test"]
          list-mode: lax
          deny: [{pkg: pawl/internal/cli, desc: imports point down}, {pkg: pawl/internal/web, desc: imports point down}]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests' own listeners and processes end with the test.
      - path: _test\.go
        linters: [noctx]
      # One comment on the interface serves these one-line methods.
      - path: internal/run/data\.go
        text: exported method \w+\.Kind should have comment

formatters:
  enable: [gofumpt, goimports]
  settings:
    gofumpt:
      module-path: pawl
    goimports:
      local-prefixes: [pawl/]
