# Copy to .github/workflows/. It expects Lookout's repository as a submodule in .github/lookout.
name: MCP servers

on:
  pull_request:
  schedule:
    # A server can change while the repository does not.
    - cron: "17 6 * * *"

permissions:
  contents: read
  security-events: write

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          persist-credentials: false
      - id: lookout
        uses: ./.github/lookout
        with:
          sarif-file: lookout.sarif
      - if: ${{ !cancelled() && hashFiles('lookout.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: lookout.sarif
          category: lookout
