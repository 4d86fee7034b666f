export CGO_ENABLED = 0

LINT_VERSION = v2.15.0
LINT = .cache/golangci-lint-$(LINT_VERSION)/golangci-lint
MODEL_DIR ?= $(CURDIR)/.cache/model

.PHONY: build test lint bench soak test-model

build:
	go build -trimpath -o bin/pawl ./cmd/pawl

# The fixed seed makes the property tests repeatable.
test:
	RAPID_SEED=1 go test -timeout 20m ./...

lint: $(LINT)
	go vet ./...
	$(LINT) run

$(LINT):
	GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

bench:
	go test -p 1 ./cmd/pawl ./internal/pattern/deps -run '^$$' -bench . -benchtime 10x

soak:
	PAWL_TEST_KILLS=1000 go test ./cmd/pawl -run Kill -count 1 -timeout 120m -v

test-model:
	scripts/small-model $(MODEL_DIR)
	PAWL_TEST_MODEL=$(MODEL_DIR) go test ./cmd/pawl -run RealModel -count 1 -timeout 60m -v
