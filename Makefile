# Every target but race compiles as a release does, so that the dependencies are compiled once.
export CGO_ENABLED := 0
export GOFLAGS := $(filter-out -trimpath,$(shell go env GOFLAGS)) -trimpath

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
FUZZTIME ?= 1m
SOAKTIME ?= 15m
# The packages that share most state between goroutines. The others add many minutes under the detector.
CONCURRENT := ./probe \
	./probe/x402/unpaid ./keys/ring ./store ./store/ledger ./score/enrich ./server/claim ./watch ./watch/alert ./watch/record \
	./internal/contain ./internal/limit

.PHONY: build docs dist test test-all race vet lint e2e e2e-deps fuzz soak bench bench-check bench-packages ci

build:
	go build -o bin/ ./cmd/lookout

dist:
	go run ./cmd/dist $(PLATFORMS)

# Writes the generated pages, and the output that the README and the guides show.
docs:
	UPDATE_DOCS=true go test -count=1 -run '^TestDocs' ./cmd/lookout ./client/config ./probe/... ./score/model
	cd e2e && CI=true UPDATE_DOCS=true go test -count=1 -run '^TestDocs' ./manual

# Many tests wait, so more packages run at once than there are cores. Vetting has its own target.
test:
	go test $(TOOLS) -p 4 -vet=off ./...

# Also the tests that are too slow for CI.
# It needs Node 22 or later, and the Debian packages dbus and gnome-keyring.
test-all: race
	cd e2e/clients && npm ci --ignore-scripts --no-audit --no-fund
	cd e2e/login && npm ci --ignore-scripts --no-audit --no-fund
	GOBIN=$(CURDIR)/bin go install github.com/ethereum/go-ethereum/cmd/geth@v1.17.10
	CI=true TEST_ALL=true go test -timeout 0 ./...
	cd e2e && CI=true TEST_ALL=true go test -count=1 -timeout 0 ./...

race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race $(CONCURRENT)
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race ./server -run 'Client|Connections|Flood|Bodies|Hangs'

# The compiler and the linter otherwise spend a third of their time collecting garbage. Tests must not inherit this.
vet lint: export GOGC := 400
test e2e: TOOLS := -toolexec 'env GOGC=400'

# The linter's cache holds findings by absolute path, so one that checkouts share reports another's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

vet:
	go vet ./...
	cd e2e && go vet ./...

lint:
	golangci-lint run ./...
	cd e2e && golangci-lint run ./...

# The suites that are left out run in test-all.
e2e:
	cd e2e && go test $(TOOLS) -p 4 -vet=off -count=1 $$(go list ./... | grep -vE '/(faults|ledger|limits)$$')

fuzz:
	bash .ci/fuzz $(FUZZTIME)

# A benchmark that skips prints nothing, so these three fail without their prerequisites.
soak:
	cd e2e && CI=true go test ./soak -run '^$$' -bench . -benchtime 1x -timeout 0 -duration $(SOAKTIME)

# The inspector needs Node 22.19 or later, and is too large for e2e-deps.
bench-check:
	cd e2e && npm ci --no-audit --no-fund
	cd e2e/servers/inspector && npm ci --ignore-scripts --no-audit --no-fund
	cd e2e && CI=true go test ./servers -run - -bench Inspector -benchtime 11x

# It fetches vendors' packages from your npm registry.
bench-packages:
	cd e2e && CI=true go test ./packages -run - -bench . -benchtime 1x -timeout 0

e2e-deps:
	bash .ci/install

bench:
	cd e2e && CI=true go test ./bench -run '^$$' -bench . -benchtime 1x -timeout 0

ci:
	bash .ci/run
