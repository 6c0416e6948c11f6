LINT := $(CURDIR)/bin/golangci-lint

.PHONY: build test race vet cross lint e2e e2e-deps ci

build:
	go build -o bin/ ./cmd/lookout

test:
	go test ./...

race:
	go test -race -short ./...

vet:
	go vet ./...
	cd e2e && go vet ./...

cross:
	for os in darwin windows; do GOOS=$$os CGO_ENABLED=0 go build ./... || exit 1; done

lint: $(LINT)
	$(LINT) run ./...
	cd e2e && $(LINT) run ./...

# The linter has a module of its own, which keeps its dependencies out of ours.
$(LINT): .ci/lint/go.mod
	cd .ci/lint && go build -o $@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

e2e:
	cd e2e && go test -count=1 ./...

e2e-deps:
	bash .ci/install

ci:
	bash .ci/run
