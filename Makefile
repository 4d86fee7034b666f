export CGO_ENABLED = 0
# With the same flags, build, test, lint and release share one cache.
export GOFLAGS += -trimpath

LINT_VERSION = 2.12.2
LINT = .cache/golangci-lint-$(LINT_VERSION)/bin/golangci-lint
MODEL_DIR ?= $(CURDIR)/.cache/model

SERVERS = $(CURDIR)/.cache/servers
GITEA = $(SERVERS)/gitea/bin/gitea
OPENAPI = $(SERVERS)/package/generated/api.github.com.json
GRAPHQL = $(SERVERS)/package/schema.graphql
AXE = $(SERVERS)/axe/node_modules/axe-core/axe.min.js
REDIS = $(SERVERS)/redis/bin/redis-server
MCP = $(SERVERS)/mcp/node_modules/.bin/mcp-server-everything
AGENTS = $(SERVERS)/agents/node_modules/.bin/claude
ACTIONLINT = $(SERVERS)/actionlint/bin/actionlint
FLEET = $(SERVERS)/fleet/bin/temporal
PGBOUNCER = $(SERVERS)/pgbouncer/usr/sbin/pgbouncer
GRADLE = $(SERVERS)/gradle/bin/gradle
NODE_MANAGERS = $(SERVERS)/node-managers/node_modules/pnpm12/pnpm
PYTHON_MANAGERS = $(SERVERS)/python-managers/bin/poetry
PEERS = $(SERVERS)/peers/node_modules/.bin/pi
GORELEASER = $(SERVERS)/goreleaser/bin/goreleaser
# It comes last, so that the machine's own Gradle and JDK win.
export PATH := $(PATH):$(dir $(GRADLE))
export PAWL_TEST_GITEA ?= $(wildcard $(GITEA))
export PAWL_TEST_OPENAPI ?= $(OPENAPI)
export PAWL_TEST_GRAPHQL ?= $(GRAPHQL)
export PAWL_TEST_AXE ?= $(AXE)

.PHONY: build test test-all test-toolchains test-servers lint bench bench-peers bench-chain bench-fleet soak soak-fleet test-model
.PHONY: bench-history bench-ladder linter fuzz race generate prices completions release test-package test-install

build:
	go build -o bin/ ./cmd/pawl ./cmd/pawl-fleet

# The fixed seed makes the property tests repeatable. Tests often wait for other processes, so more of them run at once
# than there are cores. Vetting is left to `make lint`, because here it would go through every library again.
TEST = RAPID_SEED=1 go test -vet=off -short -parallel $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)

# The fleet's tests run by themselves, because Temporal's development server can stall on a machine that is overloaded.
test:
	$(TEST) -timeout 10m ./cmd/pawl-fleet
	$(TEST) -timeout 30m $$(go list ./... | grep -v /cmd/pawl-fleet)

# This adds the integration tests. So does setting CI.
test-all: test-servers
	PAWL_TEST_ALL=1 $(MAKE) test

test-toolchains: $(GRADLE)
	go test -vet=off ./cmd/pawl -run Toolchains -timeout 20m

race:
	CGO_ENABLED=1 PAWL_TEST_ALL=1 $(TEST) -race -p 1 -timeout 90m ./...

FUZZ_TIME ?= 10s

fuzz:
	scripts/fuzz $(FUZZ_TIME)

# Without these, the tests that need them are skipped.
test-servers: $(GITEA) $(OPENAPI) $(GRAPHQL) $(AXE) $(REDIS) $(MCP) $(AGENTS) $(ACTIONLINT) $(FLEET) $(GRADLE) $(NODE_MANAGERS) $(PYTHON_MANAGERS)
test-servers: $(if $(shell command -v apt-get),$(PGBOUNCER))

# conda-forge has no PgBouncer. Debian's packages are only unpacked, which needs no root and starts no service.
$(PGBOUNCER): APT = apt-get -qq -o Dir::State::Lists=$(SERVERS)/pgbouncer/apt -o Dir::Cache=$(SERVERS)/pgbouncer/apt \
	-o APT::Sandbox::User=$$(id -un)
$(PGBOUNCER):
	mkdir -p $(SERVERS)/pgbouncer/apt/partial
	$(APT) update
	cd $(SERVERS)/pgbouncer/apt && $(APT) download pgbouncer \
		$$($(subst apt-get -qq,apt-cache,$(APT)) depends pgbouncer | grep -Eo 'lib(event|c-?ares)[^ >]*' | sort -u)
	for deb in $(SERVERS)/pgbouncer/apt/*.deb; do dpkg-deb -x $$deb $(SERVERS)/pgbouncer || exit; done
	rm -r $(SERVERS)/pgbouncer/apt

# pnpm 12 is a native program, which its install script puts in place.
$(NODE_MANAGERS):
	npm install --silent --ignore-scripts --no-bin-links --prefix $(SERVERS)/node-managers pnpm9@npm:pnpm@9.15.9 \
		pnpm10@npm:pnpm@10.34.10 pnpm12@npm:pnpm@12.31.0 yarn1@npm:yarn@1.22.22 yarn4@npm:@yarnpkg/cli-dist@4.19.0
	cd $(dir $@) && node install.js

$(PYTHON_MANAGERS):
	python3 -m venv $(SERVERS)/python-managers
	$(SERVERS)/python-managers/bin/pip install --quiet uv==0.14.0 pip-tools==7.7.0 poetry==2.5.4

$(GRADLE):
	micromamba create --yes --quiet --prefix $(SERVERS)/gradle --channel conda-forge gradle=9

$(FLEET):
	micromamba create --yes --quiet --prefix $(SERVERS)/fleet --channel conda-forge postgresql temporalio-cli

$(ACTIONLINT):
	micromamba create --yes --quiet --prefix $(SERVERS)/actionlint --channel conda-forge actionlint=1.7

$(AGENTS):
	npm install --silent --prefix $(SERVERS)/agents @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5

$(AXE):
	npm install --silent --ignore-scripts --prefix $(SERVERS)/axe axe-core@4.14.1

$(REDIS):
	micromamba create --yes --quiet --prefix $(SERVERS)/redis --channel conda-forge redis-server

$(MCP):
	npm install --silent --ignore-scripts --prefix $(SERVERS)/mcp @modelcontextprotocol/server-everything@2026.8.31

$(GITEA):
	micromamba create --yes --quiet --prefix $(SERVERS)/gitea --channel conda-forge gitea=1.25

$(OPENAPI):
	mkdir -p $(SERVERS)
	cd $(SERVERS) && tar -xzf "$$(npm pack --silent @octokit/openapi@24)" package/generated/api.github.com.json && rm *.tgz

$(GRAPHQL):
	mkdir -p $(SERVERS)/graphql
	cd $(SERVERS)/graphql && tar -C .. -xzf "$$(npm pack --silent @octokit/graphql-schema@16)" package/schema.graphql
	rm -r $(SERVERS)/graphql

linter: $(LINT)

lint: linter
	go vet ./...
	GOOS=darwin GOARCH=arm64 go vet ./internal/sandbox/...
	$(LINT) run

$(LINT):
	micromamba create --yes --quiet --prefix $(CURDIR)/.cache/golangci-lint-$(LINT_VERSION) --channel conda-forge golangci-lint=$(LINT_VERSION)

# The dashboard's pages are compared with those of the last release.
RELEASED = 3c4f882
BASELINE = $(CURDIR)/.cache/pawl-$(RELEASED)/pawl

$(BASELINE):
	mkdir -p $(dir $@)
	git archive $(RELEASED) | tar -x -C $(dir $@)
	cd $(dir $@) && go build -buildvcs=false -o $@ ./cmd/pawl

bench: $(BASELINE)
	PAWL_TEST_BASELINE=$(BASELINE) go test -timeout 60m -p 1 ./cmd/pawl ./internal/pattern/deps ./internal/ledger ./internal/readiness -run '^$$' -bench . -skip 'Chain|Ladder|Parallel' -benchtime 10x
	go test ./internal/testresult -run '^$$' -bench . -benchtime 1x -timeout 30m
	PAWL_TEST_ALL=1 go test ./internal/tend -run '^$$' -bench . -benchtime 1x -timeout 30m

$(PEERS):
	npm install --silent --prefix $(SERVERS)/peers @anthropic-ai/claude-code@2.1.358 @mariozechner/pi-coding-agent@0.73.1

bench-peers: $(PEERS)
	go test ./bench -run '^$$' -bench . -benchtime 5x -timeout 60m

bench-chain:
	PAWL_TEST_CHART=$(CURDIR)/docs/chain.svg go test ./cmd/pawl -run '^$$' -bench Chain -benchtime 300x -timeout 120m

# REPOS is a directory of clones.
bench-history:
	PAWL_TEST_REPOS=$(REPOS) go test ./cmd/pawl -run '^$$' -bench History -benchtime 1x -timeout 120m -v

bench-ladder:
	PAWL_TEST_CHART=$(CURDIR)/docs/ladder.svg go test ./cmd/pawl -run '^$$' -bench Ladder -benchtime 100x -timeout 60m -v
	go test ./cmd/pawl -run '^$$' -bench Parallel -benchtime 1x

bench-fleet:
	go test ./cmd/pawl-fleet -run '^$$' -bench . -benchtime 1x

soak-fleet:
	PAWL_TEST_SOAK=1 go test ./cmd/pawl-fleet -run Whatever -count 1 -timeout 60m -v

soak:
	PAWL_TEST_KILLS=1000 PAWL_TEST_SOAK=1 go test ./cmd/pawl ./internal/forge -run 'Kill|Conformance|NeverExceed' -count 1 -timeout 120m -v

test-model:
	scripts/small-model $(MODEL_DIR)
	PAWL_TEST_MODEL=$(MODEL_DIR) go test ./cmd/pawl -run RealModel -count 1 -timeout 60m -v

# This rewrites the JSON schemas, and the reference pages of the keys and the commands.
generate:
	go test ./internal/config ./internal/cli -update

# PRICES_FLAGS can name local copies of the sources: see `go run ./scripts/prices -h`.
prices:
	go run ./scripts/prices $(PRICES_FLAGS)
	git --no-pager diff --word-diff --word-diff-regex='[^,{}]+' --unified=0 -- internal/meter/prices.json

completions:
	mkdir -p bin/completions
	for shell in bash zsh fish; do go run ./cmd/pawl completion $$shell > bin/completions/pawl.$$shell || exit; done

$(GORELEASER):
	micromamba create --yes --quiet --prefix $(SERVERS)/goreleaser --channel conda-forge goreleaser=2

# A commit with a version tag is released as that version, and any other commit as a snapshot.
RELEASE_FLAGS ?= $(if $(shell git tag --points-at HEAD --list 'v[0-9]*'),,--snapshot)

# GoReleaser cannot read the commit or the tag of a checkout without a remote, so this command is given a remote.
release: $(GORELEASER)
	n=$${GIT_CONFIG_COUNT:-0}; env GIT_CONFIG_COUNT=$$((n + 1)) GIT_CONFIG_KEY_$$n=remote.origin.url GIT_CONFIG_VALUE_$$n='file://$(CURDIR)' \
		$(GORELEASER) release --clean --parallelism 1 --timeout 2h $(RELEASE_FLAGS)

test-package: $(GORELEASER)
	PAWL_TEST_INSTALL=1 go test -vet=off ./cmd/pawl -run Installed/package -count 1 -timeout 30m -v

test-install: $(GORELEASER)
	PAWL_TEST_INSTALL=1 go test ./cmd/pawl -run Installed -count 1 -timeout 30m -v
