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
    - lll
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
    lll:
      line-length: 120
    staticcheck:
      # Naming an embedded field is often the clearer way.
      checks: [all, -QF1008]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down the tables in docs/architecture.md. Each rule lists
      # all of Pawl's packages that a package may import.
      rules:
        run:
          files: ["**/internal/run/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd]
        leaves:
          files: ["**/internal/text/**", "**/internal/disk/**", "**/internal/glob/**", "**/internal/secret/**",
            "**/internal/crash/**", "**/internal/shell/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/text$]
          deny: &upward [{pkg: pawl/, desc: imports point down}]
        # The package's doc comment says why it imports so little.
        inside:
          files: ["**/internal/sandbox/inside/*.go"]
          list-mode: strict
          allow: [cmp, encoding/gob, encoding/json, errors, fmt, maps, math$, os, runtime$, slices, strconv, strings,
            sync, syscall, time, unsafe, github.com/landlock-lsm/go-landlock, golang.org/x/sys/unix]
        fleet:
          files: ["**/internal/fleet/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/app$, pawl/internal/config$, pawl/internal/deliver$, pawl/internal/git$,
            pawl/internal/history$, pawl/internal/intervention$, pawl/internal/journal$, pawl/internal/project$,
            pawl/internal/home$, pawl/internal/job$, pawl/internal/ledger, pawl/internal/lock$, pawl/internal/notify$,
            pawl/internal/provider$, pawl/internal/query$, pawl/internal/run$, pawl/internal/runlog$,
            pawl/internal/cli$, pawl/internal/web$,
            pawl/internal/runner$, pawl/internal/served$, pawl/internal/service$, pawl/internal/text$]
          deny: *upward
        cli:
          files: ["**/internal/cli/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/advice$, pawl/internal/app$, pawl/internal/assist$, pawl/internal/bench$,
            pawl/internal/bench/mining$, pawl/internal/bench/report$, pawl/internal/config$, pawl/internal/diagnosis$,
            pawl/internal/doctor$, pawl/internal/gc$, pawl/internal/home$, pawl/internal/inbox$,
            pawl/internal/intervention$, pawl/internal/job$, pawl/internal/measure$, pawl/internal/mutation$,
            pawl/internal/offer$, pawl/internal/proof$, pawl/internal/query$, pawl/internal/readiness$,
            pawl/internal/remote$, pawl/internal/run$, pawl/internal/runlog$, pawl/internal/scaffold$,
            pawl/internal/service$, pawl/internal/stats$, pawl/internal/text$, pawl/internal/tool$,
            pawl/internal/toolchain$, pawl/internal/web$]
          deny: *upward
        web:
          files: ["**/internal/web/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/bench/report$, pawl/internal/diffview$, pawl/internal/home$,
            pawl/internal/intervention$, pawl/internal/job$, pawl/internal/ledger$, pawl/internal/query$,
            pawl/internal/run$, pawl/internal/runlog$, pawl/internal/secret$, pawl/internal/served$,
            pawl/internal/service$, pawl/internal/stats$, pawl/internal/text$, pawl/internal/tool$]
          deny: *upward
        service:
          files: ["**/internal/service/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/app$, pawl/internal/gc$, pawl/internal/git$, pawl/internal/home$, pawl/internal/inbox$,
            pawl/internal/intervention$, pawl/internal/job$, pawl/internal/ledger$, pawl/internal/measure$,
            pawl/internal/notify$, pawl/internal/provider$, pawl/internal/pulls$, pawl/internal/query$,
            pawl/internal/readiness$, pawl/internal/run$, pawl/internal/runlog$,
            pawl/internal/runner$, pawl/internal/schedule$, pawl/internal/secret$, pawl/internal/served$,
            pawl/internal/telemetry$, pawl/internal/text$, pawl/internal/history$,
            pawl/internal/lock$]
          deny: *upward
        query:
          files: ["**/internal/query/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/advice$, pawl/internal/agent/external$, pawl/internal/bench$,
            pawl/internal/bench/report$, pawl/internal/config$, pawl/internal/disk$, pawl/internal/git$,
            pawl/internal/home$, pawl/internal/inbox$, pawl/internal/intervention$, pawl/internal/job$,
            pawl/internal/ledger$, pawl/internal/project$, pawl/internal/readiness$, pawl/internal/run$,
            pawl/internal/runlog$, pawl/internal/served$, pawl/internal/skill$, pawl/internal/stats$,
            pawl/internal/text$, pawl/internal/toolchain$]
          deny: *upward
        remote:
          files: ["**/internal/remote/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/intervention$, pawl/internal/query$, pawl/internal/run$, pawl/internal/runlog$,
            pawl/internal/job$, pawl/internal/text$]
          deny: *upward
        inbox:
          files: ["**/internal/inbox/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/advice$, pawl/internal/config$, pawl/internal/home$, pawl/internal/ledger$,
            pawl/internal/run$, pawl/internal/served$, pawl/internal/text$]
          deny: *upward
        diffview:
          files: ["**/internal/diffview/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/outline$, pawl/internal/run$, pawl/internal/toolchain$]
          deny: *upward
        doctor:
          files: ["**/internal/doctor/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/diagnosis$, pawl/internal/disk$, pawl/internal/forge$,
            pawl/internal/git$, pawl/internal/glob$, pawl/internal/home$, pawl/internal/job$, pawl/internal/ledger$,
            pawl/internal/offer$, pawl/internal/project$, pawl/internal/provider$, pawl/internal/run$,
            pawl/internal/runner$, pawl/internal/sandbox$, pawl/internal/skill$, pawl/internal/toolchain$,
            pawl/internal/workspace$, pawl/internal/text$]
          deny: *upward
        assist:
          files: ["**/internal/assist/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/home$, pawl/internal/intervention$, pawl/internal/job$,
            pawl/internal/mutation$, pawl/internal/offer$, pawl/internal/probe$, pawl/internal/project$,
            pawl/internal/run$, pawl/internal/runner$, pawl/internal/sandbox$, pawl/internal/scaffold$,
            pawl/internal/text$, pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        scaffold:
          files: ["**/internal/scaffold/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/disk$, pawl/internal/home$, pawl/internal/job$,
            pawl/internal/offer$, pawl/internal/pattern/deps/lockfile$, pawl/internal/project$, pawl/internal/run$,
            pawl/internal/text$]
          deny: *upward
        measure:
          files: ["**/internal/measure/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/bench$, pawl/internal/bench/mining$, pawl/internal/config$, pawl/internal/disk$,
            pawl/internal/git$, pawl/internal/home$, pawl/internal/job$, pawl/internal/journal$, pawl/internal/ledger$,
            pawl/internal/project$, pawl/internal/proof$, pawl/internal/readiness$, pawl/internal/run$,
            pawl/internal/runlog$, pawl/internal/runner$, pawl/internal/secret$, pawl/internal/text$,
            pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        gc:
          files: ["**/internal/gc/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/git$, pawl/internal/home$, pawl/internal/ledger$,
            pawl/internal/run$, pawl/internal/text$, pawl/internal/workspace$]
          deny: *upward
        served:
          files: ["**/internal/served/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/disk$, pawl/internal/git$, pawl/internal/home$,
            pawl/internal/ledger$, pawl/internal/mcplist$, pawl/internal/project$, pawl/internal/run$,
            pawl/internal/subagent$, pawl/internal/text$]
          deny: *upward
        app:
          files: ["**/internal/app/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/deliver$, pawl/internal/disk$, pawl/internal/history$,
            pawl/internal/home$, pawl/internal/intervention$, pawl/internal/job$, pawl/internal/journal$,
            pawl/internal/ledger$, pawl/internal/notify$, pawl/internal/pattern$, pawl/internal/project$,
            pawl/internal/pulls$, pawl/internal/run$, pawl/internal/runlog$,
            pawl/internal/runner$, pawl/internal/tend$, pawl/internal/text$]
          deny: *upward
        job:
          files: ["**/internal/job/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/agent/external$, pawl/internal/bench$, pawl/internal/bench/hidden$,
            pawl/internal/bench/report$, pawl/internal/config$, pawl/internal/deliver$, pawl/internal/disk$,
            pawl/internal/forge$, pawl/internal/git$, pawl/internal/home$, pawl/internal/intervention$,
            pawl/internal/ledger$, pawl/internal/mcp$, pawl/internal/mcplist$, pawl/internal/meter$,
            pawl/internal/modelclient$, pawl/internal/offer$, pawl/internal/pattern, pawl/internal/project$,
            pawl/internal/provider$, pawl/internal/readiness$, pawl/internal/run$, pawl/internal/runlog$,
            pawl/internal/runner$, pawl/internal/sandbox$, pawl/internal/skill$, pawl/internal/subagent$,
            pawl/internal/tend$, pawl/internal/text$, pawl/internal/tool$, pawl/internal/toolchain$,
            pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        offer:
          files: ["**/internal/offer/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/ciconfig$, pawl/internal/run$, pawl/internal/text$, pawl/internal/toolchain$]
          deny: *upward
        ciconfig:
          files: ["**/internal/ciconfig/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/glob$, pawl/internal/text$, pawl/internal/toolchain$]
          deny: *upward
        project:
          files: ["**/internal/project/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/agent/external$, pawl/internal/config$, pawl/internal/disk$, pawl/internal/forge,
            pawl/internal/git$, pawl/internal/home$, pawl/internal/ledger$, pawl/internal/provider$,
            pawl/internal/readiness$, pawl/internal/run$, pawl/internal/runlog$, pawl/internal/sandbox$,
            pawl/internal/secret$, pawl/internal/text$, pawl/internal/toolchain$, pawl/internal/workspace$]
          deny: *upward
        provider:
          files: ["**/internal/provider/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/meter$, pawl/internal/model, pawl/internal/text$,
            pawl/internal/toolchain$]
          deny: *upward
        advice:
          files: ["**/internal/advice/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/intervention$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        intervention:
          files: ["**/internal/intervention/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$, pawl/internal/runlog$, pawl/internal/text$]
          deny: *upward
        runlog:
          files: ["**/internal/runlog/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/ledger$, pawl/internal/run$]
          deny: *upward
        home:
          files: ["**/internal/home/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/disk$, pawl/internal/git$, pawl/internal/identity$,
            pawl/internal/ledger$, pawl/internal/lock$, pawl/internal/model/retry$, pawl/internal/run$,
            pawl/internal/runner$, pawl/internal/secret$, pawl/internal/telemetry$, pawl/internal/text$,
            pawl/internal/toolchain$]
          deny: *upward
        schedule:
          files: ["**/internal/schedule/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/ledger$, pawl/internal/run$]
          deny: *upward
        notify:
          files: ["**/internal/notify/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/config$, pawl/internal/crash$, pawl/internal/ledger$, pawl/internal/run$,
            pawl/internal/text$]
          deny: *upward
        telemetry:
          files: ["**/internal/telemetry/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$]
          deny: *upward
        runner:
          files: ["**/internal/runner/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/attempt$, pawl/internal/autonomy$, pawl/internal/bench/hidden$,
            pawl/internal/bench/trials$, pawl/internal/checkout$, pawl/internal/childrun$, pawl/internal/config$,
            pawl/internal/deliver$, pawl/internal/diagnosis$, pawl/internal/epic$, pawl/internal/forge$,
            pawl/internal/git$, pawl/internal/history$, pawl/internal/journal$, pawl/internal/ledger$,
            pawl/internal/lock$, pawl/internal/model, pawl/internal/pattern$, pawl/internal/pulls$,
            pawl/internal/readiness$, pawl/internal/run$, pawl/internal/secret$, pawl/internal/stats$,
            pawl/internal/task$, pawl/internal/tend$, pawl/internal/text$, pawl/internal/toolchain$,
            pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        pattern-deps:
          files: ["**/internal/pattern/deps/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/deliver$, pawl/internal/disk$, pawl/internal/git$, pawl/internal/glob$,
            pawl/internal/pattern, pawl/internal/proxy$, pawl/internal/run$, pawl/internal/sandbox$,
            pawl/internal/text$, pawl/internal/toolchain$, pawl/internal/workspace$]
          deny: *upward
        pattern-issues:
          files: ["**/internal/pattern/issues/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/deliver$, pawl/internal/forge$, pawl/internal/pattern$, pawl/internal/proof$,
            pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        pattern-todos:
          files: ["**/internal/pattern/todos/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/git$, pawl/internal/glob$, pawl/internal/pattern$, pawl/internal/run$,
            pawl/internal/text$]
          deny: *upward
        pattern-ci:
          files: ["**/internal/pattern/ci/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/pattern$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        pulls:
          files: ["**/internal/pulls/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/checkout$, pawl/internal/deliver$, pawl/internal/forge$, pawl/internal/git$,
            pawl/internal/journal$, pawl/internal/ledger$, pawl/internal/proof$, pawl/internal/protect$,
            pawl/internal/readiness$, pawl/internal/run$, pawl/internal/text$, pawl/internal/verify$]
          deny: *upward
        autonomy:
          files: ["**/internal/autonomy/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/checkout$, pawl/internal/journal$, pawl/internal/ledger$, pawl/internal/readiness$,
            pawl/internal/run$, pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        attempt:
          files: ["**/internal/attempt/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/checkout$, pawl/internal/journal$, pawl/internal/meter$, pawl/internal/probe$,
            pawl/internal/run$, pawl/internal/task$, pawl/internal/text$, pawl/internal/verify$]
          deny: *upward
        epic:
          files: ["**/internal/epic/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/checkout$, pawl/internal/childrun$, pawl/internal/git$, pawl/internal/journal$,
            pawl/internal/ledger$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        bench:
          files: ["**/internal/bench/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/git$, pawl/internal/ledger$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        bench-hidden:
          files: ["**/internal/bench/hidden/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/bench$, pawl/internal/disk$, pawl/internal/git$, pawl/internal/mutation$,
            pawl/internal/probe$, pawl/internal/proof$, pawl/internal/run$, pawl/internal/sandbox$,
            pawl/internal/testresult$, pawl/internal/text$, pawl/internal/toolchain$, pawl/internal/verify$,
            pawl/internal/workspace$]
          deny: *upward
        bench-mining:
          files: ["**/internal/bench/mining/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/bench$, pawl/internal/bench/hidden$, pawl/internal/crash$, pawl/internal/forge$,
            pawl/internal/git$, pawl/internal/mutation$, pawl/internal/probe$, pawl/internal/proof$, pawl/internal/run$,
            pawl/internal/secret$, pawl/internal/text$, pawl/internal/toolchain$, pawl/internal/verify$]
          deny: *upward
        bench-report:
          files: ["**/internal/bench/report/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$, pawl/internal/stats$, pawl/internal/text$]
          deny: *upward
        bench-trials:
          files: ["**/internal/bench/trials/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/bench$, pawl/internal/bench/hidden$, pawl/internal/childrun$, pawl/internal/journal$,
            pawl/internal/ledger$, pawl/internal/run$, pawl/internal/runlog$, pawl/internal/text$,
            pawl/internal/workspace$]
          deny: *upward
        childrun:
          files: ["**/internal/childrun/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/journal$, pawl/internal/ledger$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        tend:
          files: ["**/internal/tend/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/cilog$, pawl/internal/deliver$, pawl/internal/forge$, pawl/internal/pattern$,
            pawl/internal/proof$, pawl/internal/pulls$, pawl/internal/run$, pawl/internal/text$,
            pawl/internal/toolchain$]
          deny: *upward
        cilog:
          files: ["**/internal/cilog/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/secret$, pawl/internal/text$]
          deny: *upward
        history:
          files: ["**/internal/history/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/ledger$, pawl/internal/readiness$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        task:
          files: ["**/internal/task/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/agent, pawl/internal/checklist$, pawl/internal/checkout$, pawl/internal/config$,
            pawl/internal/deliver$, pawl/internal/gateway$, pawl/internal/git$, pawl/internal/instructions$,
            pawl/internal/journal$, pawl/internal/mcp$, pawl/internal/meter$, pawl/internal/modelclient$,
            pawl/internal/pattern$, pawl/internal/proof$, pawl/internal/protect$, pawl/internal/run$,
            pawl/internal/sandbox$, pawl/internal/skill$, pawl/internal/text$, pawl/internal/tool$,
            pawl/internal/toolchain$, pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        pattern:
          files: ["**/internal/pattern/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/deliver$, pawl/internal/git$, pawl/internal/run$, pawl/internal/sandbox$,
            pawl/internal/shell$, pawl/internal/text$, pawl/internal/toolchain$, pawl/internal/workspace$]
          deny: *upward
        checkout:
          files: ["**/internal/checkout/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/diagnosis$, pawl/internal/disk$, pawl/internal/git$,
            pawl/internal/journal$, pawl/internal/ledger$, pawl/internal/run$, pawl/internal/sandbox$,
            pawl/internal/text$, pawl/internal/toolchain$, pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        modelclient:
          files: ["**/internal/modelclient/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/agent$, pawl/internal/journal$, pawl/internal/meter$, pawl/internal/model,
            pawl/internal/run$]
          deny: *upward
        journal:
          files: ["**/internal/journal/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/ledger$, pawl/internal/run$, pawl/internal/secret$]
          deny: *upward
        protect:
          files: ["**/internal/protect/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/glob$, pawl/internal/run$]
          deny: *upward
        lock:
          files: ["**/internal/lock/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$]
          deny: *upward
        readiness:
          files: ["**/internal/readiness/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/glob$, pawl/internal/ledger$, pawl/internal/mutation$,
            pawl/internal/pattern/deps/lockfile$, pawl/internal/probe$, pawl/internal/run$, pawl/internal/sandbox$,
            pawl/internal/secret$, pawl/internal/stats$, pawl/internal/text$, pawl/internal/toolchain$,
            pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        stats:
          files: ["**/internal/stats/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        deliver:
          files: ["**/internal/deliver/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/forge$, pawl/internal/git$, pawl/internal/ledger$, pawl/internal/proof$,
            pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        forge:
          files: ["**/internal/forge/**", "!**/forgetest/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/run$, pawl/internal/text$, pawl/internal/forge]
          deny: *upward
        agent-external:
          files: ["**/internal/agent/external/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/agent$, pawl/internal/disk$, pawl/internal/gateway$, pawl/internal/meter$,
            pawl/internal/model, pawl/internal/run$, pawl/internal/sandbox$, pawl/internal/secret$, pawl/internal/text$,
            pawl/internal/workspace$]
          deny: *upward
        gateway:
          files: ["**/internal/gateway/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/meter$, pawl/internal/model$, pawl/internal/run$]
          deny: *upward
        agent:
          files: ["**/internal/agent/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/meter$, pawl/internal/model, pawl/internal/run$,
            pawl/internal/text$, pawl/internal/tool$]
          deny: *upward
        mcp:
          files: ["**/internal/mcp/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/model$, pawl/internal/proxy$, pawl/internal/run$, pawl/internal/sandbox$,
            pawl/internal/text$, pawl/internal/tool$]
          deny: *upward
        skill:
          files: ["**/internal/skill/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/frontmatter$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        instructions:
          files: ["**/internal/instructions/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/frontmatter$, pawl/internal/glob$, pawl/internal/text$]
          deny: *upward
        tool:
          files: ["**/internal/tool/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/glob$, pawl/internal/model$, pawl/internal/run$,
            pawl/internal/sandbox$, pawl/internal/secret$, pawl/internal/text$]
          deny: *upward
        subagent:
          files: ["**/internal/subagent/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/frontmatter$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        mcplist:
          files: ["**/internal/mcplist/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        diagnosis:
          files: ["**/internal/diagnosis/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$, pawl/internal/text$, pawl/internal/toolchain$]
          deny: *upward
        proof:
          files: ["**/internal/proof/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/git$, pawl/internal/mutation$, pawl/internal/outline$, pawl/internal/probe$,
            pawl/internal/run$, pawl/internal/testresult$, pawl/internal/text$, pawl/internal/toolchain$,
            pawl/internal/verify$]
          deny: *upward
        mutation:
          files: ["**/internal/mutation/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/git$, pawl/internal/glob$, pawl/internal/outline$,
            pawl/internal/probe$, pawl/internal/run$, pawl/internal/testresult$, pawl/internal/text$,
            pawl/internal/toolchain$, pawl/internal/verify$]
          deny: *upward
        probe:
          files: ["**/internal/probe/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/run$, pawl/internal/testresult$, pawl/internal/toolchain$,
            pawl/internal/verify$, pawl/internal/workspace$]
          deny: *upward
        verify:
          files: ["**/internal/verify/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/git$, pawl/internal/glob$, pawl/internal/run$, pawl/internal/sandbox$,
            pawl/internal/shell$, pawl/internal/testresult$, pawl/internal/text$, pawl/internal/toolchain$,
            pawl/internal/workspace$]
          deny: *upward
        testresult:
          files: ["**/internal/testresult/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/glob$, pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        config:
          files: ["**/internal/config/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/checklist$, pawl/internal/disk$, pawl/internal/frontmatter$, pawl/internal/glob$,
            pawl/internal/meter$, pawl/internal/run$, pawl/internal/sandbox$, pawl/internal/text$]
          deny: *upward
        checklist:
          files: ["**/internal/checklist/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$, pawl/internal/text$]
          deny: *upward
        frontmatter:
          files: ["**/internal/frontmatter/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/text$]
          deny: *upward
        model:
          files: ["**/internal/model/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$, pawl/internal/text$, pawl/internal/model]
          deny: *upward
        meter:
          files: ["**/internal/meter/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/ledger$, pawl/internal/run$]
          deny: *upward
        workspace:
          files: ["**/internal/workspace/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/disk$, pawl/internal/git$, pawl/internal/proxy$,
            pawl/internal/run$, pawl/internal/sandbox$, pawl/internal/shell$, pawl/internal/text$,
            pawl/internal/toolchain$]
          deny: *upward
        proxy:
          files: ["**/internal/proxy/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/run$]
          deny: *upward
        toolchain:
          files: ["**/internal/toolchain/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/outline$, pawl/internal/run$, pawl/internal/secret$,
            pawl/internal/text$]
          deny: *upward
        outline:
          files: ["**/internal/outline/*.go", "!$test"]
          list-mode: lax
          deny: *upward
        identity:
          files: ["**/internal/identity/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/git$, pawl/internal/run$]
          deny: *upward
        git:
          files: ["**/internal/git/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/disk$, pawl/internal/run$, pawl/internal/secret$,
            pawl/internal/text$]
          deny: *upward
        sandbox:
          files: ["**/internal/sandbox/*.go", "!$test"]
          list-mode: lax
          allow: [pawl/internal/disk$, pawl/internal/sandbox/inside$, pawl/internal/text$]
          deny: *upward
        ledger:
          files: ["**/internal/ledger/**", "!$test"]
          list-mode: lax
          allow: [pawl/internal/crash$, pawl/internal/run$, pawl/internal/secret$, pawl/internal/text$,
            pawl/internal/ledger]
          deny: *upward
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests' own listeners and processes end with the test.
      - path: _test\.go
        linters: [noctx]
      # One comment on the interface serves these one-line methods.
      - path: internal/run/(data|attempt)\.go
        text: exported method \w+\.Kind should have comment

formatters:
  enable: [gofumpt, goimports]
  settings:
    gofumpt:
      module-path: pawl
    goimports:
      local-prefixes: [pawl/]
