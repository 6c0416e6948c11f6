version: "2"

linters:
  default: standard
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
          files: ["**/toolset/*.go", "**/probe/check/*.go", "**/probe/hygiene/*.go", "!$test"]
          deny:
            - { pkg: os, desc: judging does no I/O }
            - { pkg: github.com/mcplookout/lookout/probe$, desc: judging reads only the observation }
            - { pkg: github.com/mcplookout/lookout/internal/store, desc: judging reads only the observation }
            - { pkg: github.com/mcplookout/lookout/internal/netguard, desc: judging does no I/O }
        verification-stands-alone:
          files: ["**/attest/*.go", "**/keys/*.go", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/probe, desc: a verifier needs no probe }
            - { pkg: github.com/mcplookout/lookout/internal/store, desc: a verifier needs no database }
        store-looks-down:
          files: ["**/store/*.go", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/internal/report, desc: imports run from cmd downwards }
            - { pkg: github.com/mcplookout/lookout/internal/schedule, desc: imports run from cmd downwards }
            - { pkg: github.com/mcplookout/lookout/internal/score, desc: the archive knows no model }
            - { pkg: github.com/mcplookout/lookout/internal/server, desc: imports run from cmd downwards }
            - { pkg: github.com/mcplookout/lookout/internal/tools$, desc: imports run from cmd downwards }
        facts-hold-no-score:
          files: ["**/internal/record/*.go", "**/internal/report/*.go", "**/probe/**", "!$test"]
          deny:
            - { pkg: github.com/mcplookout/lookout/internal/score, desc: scores are a separate layer }
            - { pkg: github.com/mcplookout/lookout/internal/server, desc: imports run from cmd downwards }
            - { pkg: github.com/mcplookout/lookout/internal/tools$, desc: imports run from cmd downwards }
  exclusions:
    presets: [comments, std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
