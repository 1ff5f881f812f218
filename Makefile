# `make help` lists the targets. hack/tools.sh provides the programs that each one needs.
SHELL := bash
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PKGS ?= ./...
BENCH ?= Goals|Interfaces
SOAK ?= 30m
SEED ?= 1
TEST_TOOLS := tmux git ttyd chromium prometheus promtool systemd-analyze claude codex gemini

export THE_LOOP_TOOLS := $(CURDIR)/.tools/bin
export PATH := $(THE_LOOP_TOOLS):$(PATH)
export CGO_ENABLED := 0
# The linter caches findings by content but with their paths. Those from another checkout would
# escape the exclusions, which go by path, so each checkout has a cache of its own.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

# The tests build and start the binary, which Go's test cache cannot see, so nothing is taken from it.
GO_TEST = go test -count=1 -timeout 20m $(TESTFLAGS) $(PKGS)

.PHONY: build demo test test-race test-tmux-3.6a test-tools chaos bench soak lint generate dist clean help

build: ## Build bin/the-loop
	go build -ldflags '-X main.version=$(VERSION)' -o bin/the-loop ./cmd/the-loop

demo: build ## Show the main job in a throwaway home; needs only Go, tmux and git
	@hack/tools.sh tmux git
	bin/the-loop demo

test: test-tools ## Run the tests; narrow them with PKGS=./internal/store TESTFLAGS='-run Queue'
	$(GO_TEST)

test-race: test-tools ## Run the tests, and the daemon that they start, under the race detector
	CGO_ENABLED=1 GOFLAGS=-race $(GO_TEST)

test-tmux-3.6a: test-tools ## Run the tests on tmux 3.6a
	@hack/tools.sh tmux-3.6a
	PATH="$$(dirname "$$(readlink "$$THE_LOOP_TOOLS/tmux-3.6a")"):$$PATH" $(GO_TEST)

test-tools:
	@hack/tools.sh $(TEST_TOOLS) || { [ "$$CI" != true ] && echo "The tests that need them will be skipped."; }

chaos: ## Send 2,000 events to 20 sessions through 200 kills, and count what arrives
	@hack/tools.sh tmux git
	go test -count=1 -timeout 30m -v ./test/chaos -events 2000 -sessions 20 -kills 200 -seed $(SEED)

bench: ## Measure each speed goal, then each interface; narrow it with BENCH=Goals or BENCH=Interfaces
	@hack/tools.sh tmux git ttyd supervisord claude
	cd test/bench && go test -timeout 30m -run '^$$' -bench '$(BENCH)' -benchtime 1x

soak: ## Run steady events and kills for SOAK=30m, and fail if the daemon grows
	@hack/tools.sh tmux git
	cd test/bench && go test -timeout 0 -run '^$$' -bench Soak -benchtime 1x -soak $(SOAK)

lint: ## Run the linters, which also hold the import directions
	@hack/tools.sh golangci-lint
	golangci-lint run $(PKGS)

generate: ## Rewrite the generated files
	go generate ./...

dist: ## Build the release archives and their checksums in dist/
	go run ./hack/dist -version '$(VERSION)'

clean: ## Remove what was built; .tools/ stays
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9.-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
