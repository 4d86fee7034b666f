# Runs the loops that are due. When their schedules change, remove this file and run `pawl init --ci github` again.
#
# Set the variable PAWL_URL to the address of a release archive for Linux on amd64, and your model's key as a secret.
# Pull requests that are opened with the built-in token start no checks by themselves: set the secret PAWL_FORGE_TOKEN to one of your own.
# The cache holds the ledger, with its transcripts, and any workflow here can read it: also that of a pull request.
name: Pawl
on:
  workflow_dispatch:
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
          path: |
            ~/.local/state/pawl/ledger.db*
            ~/.local/state/pawl/repos/*/git
          key: pawl-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: pawl-
      - name: Run what is due
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          GITHUB_TOKEN: ${{ secrets.PAWL_FORGE_TOKEN || github.token }}
        # It stops in time for the ledger to be saved, and the next run goes on.
        run: timeout --foreground 165m pawl serve --once --throwaway
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: |
            ~/.local/state/pawl/ledger.db*
            ~/.local/state/pawl/repos/*/git
          key: pawl-${{ github.run_id }}-${{ github.run_attempt }}
