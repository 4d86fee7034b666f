# Runs the loops that are due. Add a pipeline schedule, in UTC, for each of these:
[[- range .Crons]]
#   [[.]]
[[- end]]
#
# Set the variable PAWL_URL to the address of a release archive for Linux on amd64, and GITLAB_TOKEN and your model's key
# as masked variables. The image needs your project's toolchain.
pawl:
  image: buildpack-deps:stable
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "web"
  resource_group: pawl
  timeout: 3h
  variables:
    GIT_DEPTH: "0"
    PAWL_HOME: /var/lib/pawl
  cache:
    key: pawl
    paths: [.pawl-state]
    when: always
  script:
    - curl -fsSL "${PAWL_URL:?set this variable to the address of a release archive}" | tar -xz -C /usr/local/bin pawl
    - mkdir -p .pawl-state "$PAWL_HOME/state" && cp -a .pawl-state/. "$PAWL_HOME/state"
    - 'printf "forges: {%s: {kind: gitlab, token_env: GITLAB_TOKEN}}\n" "$CI_SERVER_HOST" > "$PAWL_HOME/config.yaml"'
    - git remote set-url origin "$CI_PROJECT_URL.git"
    # It stops in time for the ledger to be saved, and the next run goes on.
    - timeout --foreground 165m pawl serve --once --throwaway
  after_script:
    - rm -rf .pawl-state && mkdir .pawl-state && cd "$PAWL_HOME/state" && cp -a --parents ledger.db* repos/*/git "$CI_PROJECT_DIR/.pawl-state"
