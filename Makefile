GOLANGCI_LINT := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
GORELEASER    := github.com/goreleaser/goreleaser/v2@v2.17.0

# A tool is installed once for each version, and never enters go.mod.
tool = bin/tools/$(subst /,_,$(1))

.PHONY: build demo demo-fix test test-kernels test-live lint cross bench docs prices share dist clean

# While the linker's own output stays in Linux's cache, a run of it maps up to 5 MiB more than a run of a copy.
build:
	@CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/linked/agentctl ./cmd/agentctl
	@install bin/linked/agentctl bin/agentctl

demo: build
	@bin/agentctl demo calculate

demo-fix: build
	@bin/agentctl demo fix

# The race detector needs a C compiler, without which Go turns cgo off.
test:
	go test $(if $(filter 1,$(shell go env CGO_ENABLED)),-race) ./...

# Under emulation this takes some minutes for each kernel.
test-kernels:
	scripts/kernels/run.sh

test-live:
	scripts/cluster-setup.sh
	dir=$$(scripts/live-setup.sh) && PATH=$$dir/toolchains/bin:$$PATH JAVA_HOME=$$dir/toolchains/lib/jvm CGO_ENABLED=0 \
		go test -tags live -run Live -count=1 -p 1 -timeout 4h -v ./...

lint: $(call tool,$(GOLANGCI_LINT))
	$</golangci-lint run

cross:
	for os in linux darwin windows; do CGO_ENABLED=0 GOOS=$$os go build -o /dev/null ./cmd/agentctl || exit; done

bench:
	go test -run '^$$' -bench . -p 1 -timeout 30m ./...

docs:
	go test ./internal/cli -run TestReferenceIsCurrent -update
	go test ./pkg/llm/catalog -run TestVendorsPageIsCurrent -update
	go test ./cmd/agentctl -run TestRecordDemo -update

# LITELLM may also be a file.
LITELLM ?= https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json
prices:
	go run ./pkg/llm/catalog/internal/generate $(LITELLM) pkg/llm/catalog/models.tsv
	go test ./pkg/llm/catalog

share: build
	mkdir -p bin/share/completions bin/share/man
	for shell in bash zsh fish; do bin/agentctl completion $$shell >bin/share/completions/agentctl.$$shell || exit; done
	go run -tags manpages ./cmd/agentctl bin/share/man

dist: $(call tool,$(GORELEASER)) share
	$</goreleaser release --snapshot --clean

$(call tool,$(GOLANGCI_LINT)):
	GOBIN=$(CURDIR)/$@ go install $(GOLANGCI_LINT)

$(call tool,$(GORELEASER)):
	GOBIN=$(CURDIR)/$@ go install $(GORELEASER)

clean:
	rm -rf bin dist
