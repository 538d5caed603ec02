ADDRESS ?= terraform.local/local/rabbitmq
VERSION ?= 0.2.0

BINARY   := terraform-provider-rabbitmq
PLATFORM := $(shell go env GOOS)_$(shell go env GOARCH)
LAB      := go run ./internal/lab/cmd/lab

export CHECKPOINT_DISABLE := 1

# $(call tool,NAME,VERSION) is the program on PATH, or else conda-forge's.
tool = "$$(command -v $(1) || echo "$$($(LAB) tool $(1) $(2))/$(1)")"

.PHONY: build install lint lint-release generate docs-check test test-race test-nodes testacc wide matrix chaos bench fuzz
.PHONY: demo demo-clean lab-clean dist release

build:
	go build -ldflags '-X main.address=$(ADDRESS) -X main.version=$(VERSION)' -o $(BINARY) .

# A lock file pins the checksum of the plugin's directory, so a rebuilt binary
# would break every init. That directory gets a launcher that never changes.
BUILD_DIR  := .terraform.d/builds/$(ADDRESS)/$(VERSION)
PLUGIN_DIR := .terraform.d/plugins/$(ADDRESS)/$(VERSION)/$(PLATFORM)

install: build
	install -d "$$HOME/$(BUILD_DIR)" "$$HOME/$(PLUGIN_DIR)"
	install $(BINARY) "$$HOME/$(BUILD_DIR)"
	printf '#!/bin/sh\nexec "$$HOME/%s" "$$@"\n' '$(BUILD_DIR)/$(BINARY)' >"$$HOME/$(PLUGIN_DIR)/$(BINARY)"
	chmod +x "$$HOME/$(PLUGIN_DIR)/$(BINARY)"

# locate.sh is checked as a part of host.sh.
SCRIPTS = .ci/run $(shell find examples internal -name '.?*' -prune -o -name '*.sh' ! -name locate.sh -print)

lint:
	go vet ./...
	$(call tool,golangci-lint,2.12.2) run ./...
	$(call tool,shellcheck,0.11.0) --shell=sh --external-sources --check-sourced --source-path=SCRIPTDIR $(SCRIPTS)

# goreleaser's check needs a Git remote.
lint-release:
	$(call tool,actionlint,1.7.12)
	$(call tool,goreleaser,2.11.2) check

# tfplugindocs takes the terraform on PATH, which must know actions (1.14).
tfplugindocs = cli="$$(RABBITMQ_CLUSTER_TEST_CLI= $(LAB) terraform)" && \
	PATH="$$(dirname "$$cli"):$$PATH" TF_CLI_CONFIG_FILE=/dev/null \
	go -C tools tool tfplugindocs generate --provider-dir .. --provider-name rabbitmq

generate:
	$(tfplugindocs)

# Generates over a copy, since docs/ also has pages that are not generated.
docs-check:
	rm -rf dist/docs && mkdir -p dist && cp -R docs dist/docs
	$(tfplugindocs) --rendered-website-dir dist/docs >/dev/null
	@diff -ru docs dist/docs || { echo 'docs/ is stale: run make generate' >&2; exit 1; }

# Each test runs once. Those that need nodes or tools are in NODE_PACKAGES or are
# named TestAcc. TF_ACC is set for the rest too, so a misnamed one still runs.
NODE_PACKAGES  := ./internal/acceptance ./internal/lab
OTHER_PACKAGES = $(filter-out $(shell go list $(NODE_PACKAGES)),$(shell go list ./...))

test: test-race test-nodes

# Vetting would analyse every dependency again, for the race build.
test-race:
	TF_ACC=1 go test -race -vet=off -skip '^TestAcc' $(OTHER_PACKAGES)

test-nodes:
	TF_ACC=1 go test -p 1 -timeout 28m -run '^TestAcc' $(OTHER_PACKAGES)
	TF_ACC=1 go test -p 1 -timeout 28m $(NODE_PACKAGES)

ACCEPTANCE := TF_ACC=1 go test -v -timeout 3h ./internal/acceptance

testacc:
	$(ACCEPTANCE) $(TESTARGS)

wide:
	RABBITMQ_CLUSTER_TEST_WIDE=1 TF_ACC=1 go test -v -p 1 -timeout 4h ./... $(TESTARGS)

matrix:
	RABBITMQ_CLUSTER_TEST_MATRIX=1 $(ACCEPTANCE) -run TestMatrix $(TESTARGS)

chaos:
	RABBITMQ_CLUSTER_TEST_CHAOS=1 $(ACCEPTANCE) -timeout 8h -run TestChaos $(TESTARGS)

bench:
	go test ./internal/plan -run '^$$' -bench . $(TESTARGS)
	$(ACCEPTANCE) -run '^$$' -bench . -benchtime 1x $(TESTARGS)

FUZZTIME ?= 20s

fuzz:
	set -e; for package in ./internal/rabbitmq ./internal/transport; do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

demo: install
	@$(LAB) demo

demo-clean:
	$(LAB) demo-clean

lab-clean:
	$(LAB) clean

dist:
	ADDRESS=$(ADDRESS) VERSION=$(VERSION) $(call tool,goreleaser,2.11.2) release --snapshot --clean --skip=sign

# Needs a tag, GITHUB_TOKEN and GPG_FINGERPRINT.
release:
	ADDRESS=$(ADDRESS) $(call tool,goreleaser,2.11.2) release --clean
