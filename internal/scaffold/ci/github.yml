# Runs the loops that are due. When their schedules change, remove this file and run `pawl init --ci github` again.
#
# 1. Attach an archive of Pawl for Linux on amd64 to a release of this repository. In a clone of Pawl, run:
#      CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build ./cmd/pawl && tar -czf pawl.tar.gz pawl
#      gh release create pawl pawl.tar.gz --repo OWNER/NAME --prerelease --notes 'For the Pawl workflow'
#    Set the variable PAWL_SHA256 to the output of `shasum -a 256 pawl.tar.gz`.
#    If you host such an archive elsewhere, set the variable PAWL_URL to its address instead.
# 2. Set your model's key as a secret.
# 3. Set the secret PAWL_CACHE_KEY to the output of `openssl rand -hex 32`. It encrypts the ledger in the cache,
#    which the workflow of any pull request can read.
# 4. Set the secret PAWL_FORGE_TOKEN to a token of your own. The built-in token's pull requests start no checks by
#    themselves, and it can open none until you turn on "Allow GitHub Actions to create and approve pull requests"
#    under Settings > Actions > General.
#    To use a GitHub App instead, set the variable PAWL_APP_ID, and the secret PAWL_APP_KEY to its private key.
name: Pawl
on:
  workflow_dispatch:
    inputs:
      command:
        description: What to do. serve runs what is due.
        type: choice
        options: [serve, resume, approve, unpause]
        default: serve
      target:
        description: The run to resume or approve, or the loop to unpause
        type: string
      new_ledger:
        description: Start a new ledger if the cache has none that decrypts, as on the first run
        type: boolean
        default: false
  schedule:
[[- range .Crons]]
    - cron: "[[.]]"
[[- end]]
concurrency:
  group: pawl
  cancel-in-progress: false
permissions:
  contents: write
  issues: write
  pull-requests: write
  # Pawl reads the logs of failed jobs, and runs a flaky one again.
  actions: write
  checks: read
  statuses: read
jobs:
  loops:
    # Another branch would have a cache, and so a ledger, of its own.
    if: github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Install the sandbox
        run: |
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          sudo sysctl -qew kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install Pawl
        shell: bash
        env:
          PAWL_URL: ${{ vars.PAWL_URL }}
          PAWL_SHA256: ${{ vars.PAWL_SHA256 }}
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          get() { curl -fsSL --retry 3 -H "Authorization: Bearer $GITHUB_TOKEN" "$@"; }
          download_own_copy() {
            asset=$(get "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/releases/tags/pawl" |
              jq -er '.assets[] | select(.name == "pawl.tar.gz") | .url') &&
              get -H 'Accept: application/octet-stream' "$asset"
          }
          bin=$(mktemp -d "$RUNNER_TEMP/pawl.XXXXXX")
          [[script "install.sh" 10]]
          echo "$bin" >> "$GITHUB_PATH"
      - name: Tell Pawl about this server
        shell: bash
        env:
          PAWL_APP_ID: ${{ vars.PAWL_APP_ID }}
        run: |
          config=${XDG_CONFIG_HOME:-$HOME/.config}/pawl server=$GITHUB_SERVER_URL kind=github
          login='token_env: GITHUB_TOKEN'
          if [ -n "$PAWL_APP_ID" ]; then login="app_id: '$PAWL_APP_ID', app_key_env: PAWL_APP_KEY"; fi
          [[script "forge.sh" 10]]
      - uses: actions/cache/restore@v4
        with:
          path: ~/pawl-state.gpg
          key: pawl-encrypted-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: pawl-encrypted-
      - name: Decrypt the ledger
        id: decrypt
        shell: bash
        env:
          PAWL_CACHE_KEY: ${{ secrets.PAWL_CACHE_KEY }}
          PAWL_NEW_LEDGER: ${{ inputs.new_ledger }}
        run: |
          state=~/.local/state/pawl cache=~/pawl-state.gpg warning='::warning::'
          accept='run this workflow with new_ledger' scheduled=false
          if [ "$GITHUB_EVENT_NAME $GITHUB_RUN_ATTEMPT" = 'schedule 1' ]; then scheduled=true; fi
          [[script "decrypt.sh" 10]]
      - name: Run Pawl
        shell: bash
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          GITHUB_TOKEN: ${{ secrets.PAWL_FORGE_TOKEN || github.token }}
          PAWL_APP_KEY: ${{ secrets.PAWL_APP_KEY }}
          # The inputs reach the script only as variables, so that they cannot add commands to it.
          PAWL_COMMAND: ${{ inputs.command }}
          PAWL_TARGET: ${{ inputs.target }}
        run: |
          [[script "run.sh" 10]]
      - name: Encrypt the ledger
        id: encrypt
        if: always() && steps.decrypt.outcome == 'success'
        shell: bash
        env:
          PAWL_CACHE_KEY: ${{ secrets.PAWL_CACHE_KEY }}
        run: |
          state=~/.local/state/pawl cache=~/pawl-state.gpg
          [[script "encrypt.sh" 10]]
      - uses: actions/cache/save@v4
        if: always() && steps.encrypt.outcome == 'success'
        with:
          path: ~/pawl-state.gpg
          key: pawl-encrypted-${{ github.run_id }}-${{ github.run_attempt }}
