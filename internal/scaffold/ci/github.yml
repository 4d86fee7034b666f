# Runs the loops that are due. When their schedules change, remove this file and run `pawl init --ci github` again.
#
# Set the variable PAWL_URL to the address of a release archive for Linux on amd64, and your model's key as a secret.
# Pull requests that are opened with the built-in token start no checks by themselves: set the secret PAWL_FORGE_TOKEN to one of your own.
# Set the secret PAWL_CACHE_KEY to the output of `openssl rand -hex 32`. It encrypts the ledger in the cache,
# which the workflow of any pull request can read.
name: Pawl
on:
  workflow_dispatch:
    inputs:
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
      - name: Install Pawl and its sandbox
        env:
          PAWL_URL: ${{ vars.PAWL_URL }}
        run: |
          curl -fsSL "${PAWL_URL:?set this variable to the address of a release archive}" | sudo tar -xz -C /usr/local/bin pawl
          sudo apt-get update -q
          sudo apt-get install -qy bubblewrap
          sudo sysctl -qew kernel.apparmor_restrict_unprivileged_userns=0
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
      - name: Run what is due
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          GITHUB_TOKEN: ${{ secrets.PAWL_FORGE_TOKEN || github.token }}
        # It stops in time for the ledger to be saved, and the next run goes on.
        run: timeout --foreground 165m pawl serve --once --throwaway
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
