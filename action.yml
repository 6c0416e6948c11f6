name: Lookout
description: Audit a project's MCP servers against lookout.lock, or check one server against a baseline before a release.
branding:
  icon: eye
  color: blue

inputs:
  command:
    description: audit or check.
    default: audit
  working-directory:
    description: The project's folder. Every other path is relative to it.
    default: .
  fail-on:
    description: The value of --fail-on.
  servers:
    description: "audit: the names of the servers to audit, one a line. By default all are."
  configs:
    description: "audit: config files, one a line. By default they are found."
  lock:
    description: "audit: the lock file, if it is not lookout.lock."
  run-commands:
    description: "audit: true starts the locked stdio servers outside the sandbox. Never for a pull request from a stranger."
    default: "false"
  use-credentials:
    description: "audit: true sends each entry's headers and variables to its origin. Never for a pull request from a stranger."
    default: "false"
  policy:
    description: "audit: a file of allowed URLs and packages, from a place that the project cannot edit."
  observatory:
    description: "audit: the URL of an observatory whose signed record is compared."
  sarif-file:
    description: Where to write SARIF for code scanning.
  target:
    description: "check: a URL, a saved tool list, a package such as npm:NAME with its arguments, or a command such as 'node server.js'. A command of one word follows '-- '. Quotes group words, and nothing is expanded."
  env:
    description: "check: variables for a command or package, one NAME or NAME=value a line. NAME alone passes on the step's own."
  baseline:
    description: "check: the tool list of the last release, from lookout check --save."
  headers:
    description: "check: request headers, one 'Name: value' a line."
  profile:
    description: "check: the client profile, bare or full."
  setup-sandbox:
    description: "On Linux, true installs bubblewrap and, if needed, its AppArmor profile and uv. It uses sudo."
    default: "true"
  binary:
    description: The path of a lookout binary. By default one is built from the action's own source.

outputs:
  status:
    description: 0 fine, 1 a finding, 2 could not do the job, or did not compare a server.
    value: ${{ steps.lookout.outputs.status }}

runs:
  using: composite
  steps:
    - if: inputs.binary == ''
      uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - if: runner.os == 'Linux' && inputs.setup-sandbox == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/sandbox.sh"
      env:
        INPUT_LOCK: ${{ inputs.lock }}
        INPUT_TARGET: ${{ inputs.target }}
    - id: lookout
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_SERVERS: ${{ inputs.servers }}
        INPUT_CONFIGS: ${{ inputs.configs }}
        INPUT_LOCK: ${{ inputs.lock }}
        INPUT_RUN_COMMANDS: ${{ inputs.run-commands }}
        INPUT_USE_CREDENTIALS: ${{ inputs.use-credentials }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_OBSERVATORY: ${{ inputs.observatory }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_HEADERS: ${{ inputs.headers }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_BINARY: ${{ inputs.binary }}
