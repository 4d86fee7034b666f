# Runs the loops that are due, with `pawl serve --once`. The image needs your project's toolchain, apt-get, curl and gpg.
#
# 1. Add an archive of Pawl for Linux on amd64 to this project's package registry. In a clone of Pawl, run:
#      CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build ./cmd/pawl && tar -czf pawl.tar.gz pawl
#      curl -f -H "PRIVATE-TOKEN: $GITLAB_TOKEN" -T pawl.tar.gz \
#        https://HOST/api/v4/projects/ID/packages/generic/pawl/latest/pawl.tar.gz
#    Set the variable PAWL_SHA256 to the output of `shasum -a 256 pawl.tar.gz`.
#    If you host such an archive elsewhere, set the variable PAWL_URL to its address instead.
# 2. Set GITLAB_TOKEN and your model's key as masked and protected variables.
# 3. Set the masked and protected variable PAWL_CACHE_KEY to the output of `openssl rand -hex 32`. It encrypts the
#    ledger in the cache, which other jobs can read.
# 4. Add a pipeline schedule, in UTC, for each of these:
[[- range .Crons]]
#      [[.]]
[[- end]]
#    A schedule also runs the branch's other jobs, deployments included. Give Pawl's schedules the variable
#    PAWL_COMMAND=serve, and start the rules of those jobs with: {if: $PAWL_COMMAND, when: never}
#
# To act on a run or a loop, start a pipeline with PAWL_COMMAND set to resume, approve or unpause, and PAWL_TARGET.
pawl:
  stage: [[printf "%q" .Stage]]
  image: buildpack-deps:stable
  # The job neither waits for the pipeline's other jobs, nor takes these settings from its defaults.
  needs: []
  services: []
  before_script: []
  interruptible: false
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
    # The kernel of a hosted runner may be too old for Landlock. bubblewrap needs a privileged runner, as those are.
    - apt-get update -q
    - apt-get install -qy bubblewrap
    - |
      download_own_copy() {
        curl -fsSL --retry 3 --user "gitlab-ci-token:$CI_JOB_TOKEN" \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/packages/generic/pawl/latest/pawl.tar.gz"
      }
      bin=$(mktemp -d)
      [[script "install.sh" 6]]
      export PATH="$bin:$PATH"
    - mkdir -p "$PAWL_HOME"
    - |
      state=$PAWL_HOME/state cache=$CI_PROJECT_DIR/.pawl-state.gpg warning='WARNING: '
      accept='run a pipeline with the variable PAWL_NEW_LEDGER=true' scheduled=false
      if [ "$CI_PIPELINE_SOURCE" = schedule ]; then scheduled=true; fi
      [[script "decrypt.sh" 6]]
    - |
      config=$PAWL_HOME server=$CI_SERVER_URL kind=gitlab login='token_env: GITLAB_TOKEN'
      [[script "forge.sh" 6]]
    - git remote set-url origin "$CI_PROJECT_URL.git"
    - |
      [[script "run.sh" 6]]
  after_script:
    - |
      state=$PAWL_HOME/state cache=$CI_PROJECT_DIR/.pawl-state.gpg
      [[script "encrypt.sh" 6]]
