# Runs the loops that are due. Add a pipeline schedule, in UTC, for each of these:
[[- range .Crons]]
#   [[.]]
[[- end]]
#
# Set the variable PAWL_URL to the address of a release archive for Linux on amd64, and GITLAB_TOKEN and your model's key
# as masked variables. The image needs your project's toolchain, and gpg.
# Set the masked and protected variable PAWL_CACHE_KEY to the output of `openssl rand -hex 32`. It encrypts the ledger
# in the cache, which other jobs can read.
pawl:
  image: buildpack-deps:stable
  rules:
    # Another branch may have a cache, and so a ledger, of its own.
    - if: ($CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web") && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: pawl
  timeout: 3h
  variables:
    GIT_DEPTH: "0"
    PAWL_HOME: /var/lib/pawl
  cache:
    key: pawl-encrypted
    paths: [.pawl-state.gpg]
    when: always
  script:
    - curl -fsSL "${PAWL_URL:?set this variable to the address of a release archive}" | tar -xz -C /usr/local/bin pawl
    - mkdir -p "$PAWL_HOME"
    - |
      state=$PAWL_HOME/state cache=$CI_PROJECT_DIR/.pawl-state.gpg warning='WARNING: '
      accept='run a pipeline with the variable PAWL_NEW_LEDGER=true' scheduled=false
      if [ "$CI_PIPELINE_SOURCE" = schedule ]; then scheduled=true; fi
      [[script "decrypt.sh" 6]]
    - 'printf "forges: {%s: {kind: gitlab, token_env: GITLAB_TOKEN}}\n" "$CI_SERVER_HOST" > "$PAWL_HOME/config.yaml"'
    - git remote set-url origin "$CI_PROJECT_URL.git"
    # It stops in time for the ledger to be saved, and the next run goes on.
    - env -u PAWL_CACHE_KEY timeout --foreground 165m pawl serve --once --throwaway
  after_script:
    - |
      state=$PAWL_HOME/state cache=$CI_PROJECT_DIR/.pawl-state.gpg
      [[script "encrypt.sh" 6]]
