openapi: 3.1.0
info:
  title: Pawl
  description: The API of `pawl serve`. Later versions may add fields to any response.
  version: "1"
security:
  - token: []
paths:
  /api/openapi.json:
    get:
      operationId: describe
      summary: This description
      responses:
        "200": {$ref: "#/components/responses/Description"}
        default: {$ref: "#/components/responses/Error"}
  /api/overview:
    get:
      operationId: getOverview
      summary: What needs you, what is running, and the daily spend
      responses:
        "200": {$ref: "#/components/responses/Overview"}
        default: {$ref: "#/components/responses/Error"}
  /api/status:
    get:
      operationId: getStatus
      summary: What `pawl status` prints
      parameters:
        - {name: since, in: query, schema: {type: string}, description: "A day or an RFC 3339 time. The default is 24 hours ago."}
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Error"}
  /api/goals:
    post:
      operationId: startGoal
      summary: Queue a goal
      description: >-
        The run has the outcome `running` and the reason `queued` until it starts. A repeated request gets the first run.
        With a key, a request is a repeat if it has the same key. Without one, it is a repeat if it is identical to a
        request whose run is under way or less than a minute old.
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string}, description: Any unique text}
      requestBody: {$ref: "#/components/requestBodies/Goal"}
      responses:
        "200": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs:
    get:
      operationId: listRuns
      summary: The runs, newest first
      parameters:
        - {name: repo, in: query, schema: {type: string}, description: "A repository's name or key"}
        - {name: loop, in: query, schema: {type: string}, description: "A loop's name"}
        - {name: outcome, in: query, schema: {$ref: "#/components/schemas/Outcome"}}
        - {name: since, in: query, schema: {type: string}, description: "A day or an RFC 3339 time"}
        - {name: before, in: query, schema: {type: string}, description: "A day or an RFC 3339 time"}
        - {name: limit, in: query, schema: {type: integer}, description: "At most 1000. The default is 50."}
      responses:
        "200": {$ref: "#/components/responses/Runs"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}:
    get:
      operationId: getRun
      summary: A run with its events
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: after, in: query, schema: {type: integer}, description: "Leaves out the events up to this `seq`"}
      responses:
        "200": {$ref: "#/components/responses/Record"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/diff:
    get:
      operationId: getDiff
      summary: A run's change
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": {$ref: "#/components/responses/Diff"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/diff.patch:
    get:
      operationId: getPatch
      summary: The exact bytes of a run's change
      parameters:
        - $ref: "#/components/parameters/id"
        - {name: of, in: query, schema: {const: delivered}, description: Leaves out work that was not delivered}
      responses:
        "200": {$ref: "#/components/responses/Patch"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/answer:
    post:
      operationId: answerRun
      summary: Answer a question, give a hint, or ask for a change
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/Answer"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/approve:
    post:
      operationId: approveRun
      summary: Say yes to a waiting run, or overrule a judge
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/Continue"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/reject:
    post:
      operationId: rejectRun
      summary: Say no to a waiting run
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/Continue"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/resume:
    post:
      operationId: resumeRun
      summary: Continue a run that was cut short
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/Continue"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/rewind:
    post:
      operationId: rewindRun
      summary: Start a new run from a step
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/Rewind"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/stop:
    post:
      operationId: stopRun
      summary: Stop a run
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/Wait"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/runs/{id}/dismiss:
    post:
      operationId: dismissRun
      summary: Take a run off the list of what needs you
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/Wait"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/loops:
    get:
      operationId: listLoops
      summary: The served loops
      parameters:
        - {name: offset, in: query, schema: {type: integer}, description: "How many loops to leave out"}
        - {name: limit, in: query, schema: {type: integer}, description: "At most 1000"}
      responses:
        "200": {$ref: "#/components/responses/Loops"}
        default: {$ref: "#/components/responses/Error"}
  /api/loops/{repo}/{loop}:
    get:
      operationId: getLoop
      summary: A loop with its history
      parameters:
        - $ref: "#/components/parameters/repo"
        - $ref: "#/components/parameters/loop"
      responses:
        "200": {$ref: "#/components/responses/LoopDetails"}
        default: {$ref: "#/components/responses/Error"}
  /api/loops/{repo}/{loop}/run:
    post:
      operationId: runLoop
      summary: Run a loop now
      parameters:
        - $ref: "#/components/parameters/repo"
        - $ref: "#/components/parameters/loop"
      requestBody: {$ref: "#/components/requestBodies/RunLoop"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/loops/{repo}/{loop}/pause:
    post:
      operationId: pauseLoop
      summary: Pause a loop
      parameters:
        - $ref: "#/components/parameters/repo"
        - $ref: "#/components/parameters/loop"
      requestBody: {$ref: "#/components/requestBodies/Wait"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/loops/{repo}/{loop}/unpause:
    post:
      operationId: unpauseLoop
      summary: Let a loop run again
      parameters:
        - $ref: "#/components/parameters/repo"
        - $ref: "#/components/parameters/loop"
      requestBody: {$ref: "#/components/requestBodies/Wait"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/loops/{repo}/{loop}/dismiss:
    post:
      operationId: dismissLoop
      summary: Take a loop's pause or error off the list of what needs you
      parameters:
        - $ref: "#/components/parameters/repo"
        - $ref: "#/components/parameters/loop"
      requestBody: {$ref: "#/components/requestBodies/Wait"}
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/pause:
    post:
      operationId: pauseAll
      summary: Pause all runs
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/unpause:
    post:
      operationId: unpauseAll
      summary: Let runs start again
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
  /api/bench/{repo}:
    get:
      operationId: getBenchmark
      summary: The report of a repository's last benchmark
      parameters:
        - $ref: "#/components/parameters/repo"
      responses:
        "200": {$ref: "#/components/responses/Benchmark"}
        default: {$ref: "#/components/responses/Error"}
  /api/readiness/{repo}:
    get:
      operationId: getReadiness
      summary: A repository's last audit
      parameters:
        - $ref: "#/components/parameters/repo"
      responses:
        "200": {$ref: "#/components/responses/Readiness"}
        default: {$ref: "#/components/responses/Error"}
  /api/readiness/{repo}/audit:
    post:
      operationId: audit
      summary: Audit a repository's mainline
      parameters:
        - $ref: "#/components/parameters/repo"
      responses:
        "200": {$ref: "#/components/responses/Acted"}
        default: {$ref: "#/components/responses/Error"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: The server's PAWL_TOKEN}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}, description: "A run's ID, or its start"}
    repo: {name: repo, in: path, required: true, schema: {type: string}, description: A repository's name}
    loop: {name: loop, in: path, required: true, schema: {type: string}, description: A loop's name}
  requestBodies:
    Goal:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/GoalRequest"}}}
    Answer:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/AnswerRequest"}}}
    Continue:
      content: {application/json: {schema: {$ref: "#/components/schemas/ContinueRequest"}}}
    Rewind:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/RewindRequest"}}}
    RunLoop:
      content: {application/json: {schema: {$ref: "#/components/schemas/RunLoopRequest"}}}
    Wait:
      content: {application/json: {schema: {$ref: "#/components/schemas/WaitRequest"}}}
  responses:
    Overview:
      description: The overview
      content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
    Status:
      description: The status
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    Accepted:
      description: The run of the goal
      content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
    Record:
      description: The run
      content: {application/json: {schema: {$ref: "#/components/schemas/Record"}}}
    Diff:
      description: The change as text
      content: {application/json: {schema: {$ref: "#/components/schemas/Diff"}}}
    Acted:
      description: The run that was started or affected, if there is one
      content: {application/json: {schema: {$ref: "#/components/schemas/Acted"}}}
    LoopDetails:
      description: The loop
      content: {application/json: {schema: {$ref: "#/components/schemas/LoopDetails"}}}
    Readiness:
      description: The audit
      content: {application/json: {schema: {$ref: "#/components/schemas/Readiness"}}}
    Benchmark:
      description: The report
      content: {application/json: {schema: {$ref: "#/components/schemas/Benchmark"}}}
    Runs:
      description: The runs
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Run"}}}}
    Loops:
      description: The loops
      content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Loop"}}}}
    Description:
      description: An OpenAPI document
      content: {application/json: {schema: {type: object}}}
    Patch:
      description: A patch for `git apply`
      content: {text/plain: {schema: {type: string}}}
    Error:
      description: >-
        400 is a mistake in the request, 401 a wrong token, 403 a wrong host or origin, 404 an unknown name, 409 an
        outdated `wait` or a reused key, 413 a goal past 256 KiB, 429 a full queue, and 500 a failure of the server.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    Outcome:
      enum: [running, waiting, done, failed, halted, violation, error, interrupted, skipped]
    Wait:
      description: >-
        Identifies a state. An action that has it is refused with status 409 unless the run, the loop or the item still
        has the same value.
      type: string
    Run:
      description: The page "JSON output" of the manual explains each field.
      type: object
      required: [id, kind, repo, loop, title, outcome, reason, detail, wait, level, model, cost_usd, estimated,
        budget_usd, tokens, steps, repairs, interventions, resumes, gates, base, checkpoint, branch, commit, url,
        report, started]
      properties:
        id: {type: string}
        kind: {type: string}
        repo: {type: string}
        loop: {type: string}
        title: {type: string}
        outcome: {$ref: "#/components/schemas/Outcome"}
        reason: {type: string}
        detail: {type: string}
        wait: {$ref: "#/components/schemas/Wait"}
        level: {type: string}
        model: {type: string}
        cost_usd: {type: [number, "null"], description: Null if the agent is unmetered}
        estimated: {type: boolean}
        budget_usd: {type: number}
        tokens: {type: object}
        steps: {type: integer}
        repairs: {type: integer}
        interventions: {type: integer}
        resumes: {type: integer}
        gates: {type: [array, "null"], items: {type: object}}
        base: {type: string}
        checkpoint: {type: string}
        branch: {type: string}
        commit: {type: string}
        url: {type: string}
        report: {type: string}
        started: {type: string, format: date-time}
        ended: {type: string, format: date-time}
        work_url: {type: string}
        agent: {type: string}
        unmetered: {type: boolean}
        metered_usd: {type: number}
        children_usd: {type: number}
        question: {type: string}
        question_kind: {type: string}
        resume_at: {type: string, format: date-time}
        from: {type: string}
        inherited_steps: {type: integer}
        pruned: {type: boolean}
        dismissed: {type: boolean}
        rejected: {type: boolean}
        stopping: {type: boolean}
        parent: {type: string}
        at_parent_cap: {type: boolean}
        refused_key: {type: boolean}
        children: {type: array, items: {type: object}}
        only_children: {type: boolean}
        tends: {type: boolean}
        tier: {type: string}
        scores: {type: object}
        features: {type: array, items: {type: object}}
        attempts: {type: array, items: {type: object}}
        tasks: {type: array, items: {type: object}}
        proof: {type: object}
        evals: {type: array, items: {type: object}}
        load: {type: object}
        has_evals: {type: boolean}
        retried: {type: boolean}
        cut_short: {type: string}
        changed_tests: {type: array, items: {type: string}}
        set_aside: {type: string}
        file: {type: string}
        undelivered: {type: boolean}
        fate: {type: string}
        next: {type: object}
        report_by_rule: {type: boolean}
        findings: {type: array, items: {type: string}}
        alerts: {type: array, items: {type: object}}
        same_as: {type: string}
        notes: {type: array, items: {type: string}}
        broken_off: {type: boolean}
    Event:
      type: object
      required: [seq, at, kind, data]
      properties:
        seq: {type: integer}
        at: {type: string, format: date-time}
        kind: {type: string}
        data: {type: object}
        task: {type: string}
        round: {type: integer}
        step: {type: integer}
        attempt: {type: integer}
    Record:
      allOf:
        - {$ref: "#/components/schemas/Run"}
        - type: object
          required: [events]
          properties:
            events: {type: array, items: {$ref: "#/components/schemas/Event"}}
    Step:
      type: object
      required: [command, purpose]
      properties:
        command: {type: string}
        purpose: {type: string}
    Need:
      type: object
      required: [kind, title]
      properties:
        kind: {type: string}
        title: {type: string}
        reason: {type: string}
        repo: {type: string}
        loop: {type: string}
        run: {type: string}
        text: {type: string}
        url: {type: string}
        since: {type: string, format: date-time}
        next: {type: array, items: {$ref: "#/components/schemas/Step"}}
        wait: {$ref: "#/components/schemas/Wait"}
    Repo:
      type: object
      required: [repo, root, name, branch, commit]
      properties:
        repo: {type: string}
        root: {type: string}
        name: {type: string}
        branch: {type: string}
        commit: {type: string}
        error: {type: string}
        note: {type: string}
    Day:
      type: object
      required: [day, cost_usd]
      properties:
        day: {type: string, format: date-time}
        cost_usd: {type: number}
    Overview:
      type: object
      required: [needs, running, days, repos]
      properties:
        needs: {type: array, items: {$ref: "#/components/schemas/Need"}}
        running: {type: array, items: {$ref: "#/components/schemas/Run"}}
        days: {type: array, items: {$ref: "#/components/schemas/Day"}}
        repos: {type: array, items: {$ref: "#/components/schemas/Repo"}}
        paused: {type: string}
    Status:
      type: object
      required: [needs, running, runs, cost_usd, estimated, since]
      properties:
        needs: {type: array, items: {$ref: "#/components/schemas/Need"}}
        running: {type: array, items: {$ref: "#/components/schemas/Run"}}
        runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
        cost_usd: {type: number}
        estimated: {type: boolean}
        since: {type: string, format: date-time}
        unmetered_runs: {type: integer}
        paused: {type: string}
    Loop:
      type: object
      required: [repo, name, pattern, level, budget_usd, spent_usd, schedule, timezone, recent, wait]
      properties:
        repo: {type: string}
        name: {type: string}
        pattern: {type: string}
        level: {type: string}
        budget_usd: {type: [object, "null"]}
        spent_usd: {type: [object, "null"]}
        schedule: {type: string}
        timezone: {type: string}
        recent: {type: array, items: {type: object}}
        wait: {$ref: "#/components/schemas/Wait"}
        effective_level: {type: string}
        lowered: {type: string}
        next_run: {type: string, format: date-time}
        paused: {type: string}
        unmetered: {type: boolean}
        error: {type: string}
    LoopDetails:
      allOf:
        - {$ref: "#/components/schemas/Loop"}
        - type: object
          required: [file, branch, source, scorecard, slots, runs]
          properties:
            file: {type: string}
            branch: {type: string}
            source: {type: string}
            scorecard: {type: object}
            slots: {type: array, items: {type: object}}
            runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
            next_level: {type: object}
    Readiness:
      type: object
      required: [repo, audit]
      properties:
        repo: {type: string}
        audit: {type: [object, "null"]}
        measuring: {type: string}
        error: {type: string}
    Benchmark:
      type: object
      required: [results, comparisons, tasks, recommended, notes, runs]
      properties:
        results: {type: array, items: {type: object}}
        seeded: {type: array, items: {type: object}}
        comparisons: {type: array, items: {type: object}}
        tasks: {type: array, items: {type: object}}
        recommended: {type: [object, "null"]}
        notes: {type: array, items: {type: string}}
        runs: {type: array, items: {type: string}}
    Diff:
      type: object
      required: [diff]
      properties:
        diff: {type: string}
    Accepted:
      type: object
      required: [run]
      properties:
        run: {type: string}
        repeated: {type: boolean}
    Acted:
      type: object
      properties:
        run: {type: string}
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string}
    GoalRequest:
      type: object
      additionalProperties: false
      required: [repo, text]
      properties:
        repo: {type: string}
        text: {type: string}
        branch: {type: string}
        budget_usd: {type: number}
        model: {type: string}
        gates: {type: array, items: {type: string}}
        pr: {type: boolean}
    AnswerRequest:
      type: object
      additionalProperties: false
      required: [text]
      properties:
        text: {type: string}
        budget_usd: {type: number}
        wait: {$ref: "#/components/schemas/Wait"}
    ContinueRequest:
      type: object
      additionalProperties: false
      properties:
        budget_usd: {type: number}
        wait: {$ref: "#/components/schemas/Wait"}
    RewindRequest:
      type: object
      additionalProperties: false
      required: [step]
      properties:
        step: {type: integer}
        text: {type: string}
        budget_usd: {type: number}
        wait: {$ref: "#/components/schemas/Wait"}
    RunLoopRequest:
      type: object
      additionalProperties: false
      properties:
        force: {type: boolean}
        wait: {$ref: "#/components/schemas/Wait"}
    WaitRequest:
      type: object
      additionalProperties: false
      properties:
        wait: {$ref: "#/components/schemas/Wait"}
