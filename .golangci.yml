version: "2"

linters:
  default: standard
  disable:
    - govet # make vet runs it
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocyclo:
      min-complexity: 25
    modernize:
      disable: [stringsbuilder] # it flags short strings, in tests above all
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        sql-only-in-store:
          files: ["!**/store/**", "!**/internal/testbed/**", "!$test"]
          deny:
            - { pkg: database/sql, desc: only the store speaks SQL }
        canon-is-a-leaf:
          files: ["**/internal/canon/*.go", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout, desc: canon is a leaf }
        judging-is-pure:
          files: ["**/toolset/*.go", "**/probe/check/*.go", "**/probe/compat/*.go", "**/probe/hygiene/*.go", "**/probe/x402/*.go", "!$test"]
          deny:
            - { pkg: os, desc: judging does no I/O }
            - { pkg: github.com/mcplookout/lookout/probe$, desc: judging reads only the observation }
            - { pkg: github.com/mcplookout/lookout/internal/netguard, desc: judging does no I/O }
        verification-stands-alone:
          files: ["**/attest/*.go", "**/keys/*.go", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/probe, desc: a verifier needs no probe }
        facts-hold-no-score:
          files: ["${base-path}/watch/record/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/score, desc: scores are a separate layer }
        order-tools:
          files: ["${base-path}/tools/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: &order imports run down the list in CONTRIBUTING.md }
        order-client:
          files: ["${base-path}/client/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
        order-watch:
          files: ["${base-path}/watch/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
        order-score:
          files: ["${base-path}/score/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
        order-report:
          files: ["${base-path}/report/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
            - { pkg: github.com/mcplookout/lookout/score, desc: *order }
        order-store:
          files: ["${base-path}/store/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
            - { pkg: github.com/mcplookout/lookout/score, desc: *order }
            - { pkg: github.com/mcplookout/lookout/report, desc: *order }
        order-attest:
          files: ["${base-path}/attest/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
            - { pkg: github.com/mcplookout/lookout/score, desc: *order }
            - { pkg: github.com/mcplookout/lookout/report, desc: *order }
            - { pkg: github.com/mcplookout/lookout/store, desc: *order }
        order-access:
          files: ["${base-path}/access/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
            - { pkg: github.com/mcplookout/lookout/score, desc: *order }
            - { pkg: github.com/mcplookout/lookout/report, desc: *order }
            - { pkg: github.com/mcplookout/lookout/store, desc: *order }
            - { pkg: github.com/mcplookout/lookout/attest, desc: *order }
        order-probe:
          files: ["${base-path}/probe/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
            - { pkg: github.com/mcplookout/lookout/score, desc: *order }
            - { pkg: github.com/mcplookout/lookout/report, desc: *order }
            - { pkg: github.com/mcplookout/lookout/store, desc: *order }
            - { pkg: github.com/mcplookout/lookout/attest, desc: *order }
            - { pkg: github.com/mcplookout/lookout/access, desc: *order }
        order-toolset:
          files: ["${base-path}/toolset/**", "${base-path}/keys/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
            - { pkg: github.com/mcplookout/lookout/score, desc: *order }
            - { pkg: github.com/mcplookout/lookout/report, desc: *order }
            - { pkg: github.com/mcplookout/lookout/store, desc: *order }
            - { pkg: github.com/mcplookout/lookout/attest, desc: *order }
            - { pkg: github.com/mcplookout/lookout/access, desc: *order }
            - { pkg: github.com/mcplookout/lookout/probe, desc: *order }
        order-internal:
          files: ["${base-path}/internal/**", "!${base-path}/internal/testbed/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/server, desc: *order }
            - { pkg: github.com/mcplookout/lookout/tools$, desc: *order }
            - { pkg: github.com/mcplookout/lookout/client, desc: *order }
            - { pkg: github.com/mcplookout/lookout/watch, desc: *order }
            - { pkg: github.com/mcplookout/lookout/score, desc: *order }
            - { pkg: github.com/mcplookout/lookout/report, desc: *order }
            - { pkg: github.com/mcplookout/lookout/store, desc: *order }
            - { pkg: github.com/mcplookout/lookout/attest, desc: *order }
            - { pkg: github.com/mcplookout/lookout/access, desc: *order }
            - { pkg: github.com/mcplookout/lookout/probe, desc: *order }
            - { pkg: github.com/mcplookout/lookout/toolset, desc: *order }
            - { pkg: github.com/mcplookout/lookout/keys, desc: *order }
  exclusions:
    presets: [comments, std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, gci]
  settings:
    gci:
      sections: [standard, default, prefix(github.com/mcplookout/lookout)]
