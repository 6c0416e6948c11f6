name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    # The runner's own user is not root, Ubuntu denies it namespaces, and its Chromium is a snap.
    # So the job is root in Debian, with leave to make the tests' network and mount namespaces.
    container:
      image: golang:1.26-bookworm
      options: --init --shm-size 1g --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt apparmor=unconfined
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: astral-sh/setup-uv@v6
      - uses: golangci/golangci-lint-action@v9
        with:
          version: v2.12.2
          install-only: true
      - name: Trust the checkout, which another user owns
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
        env:
          # ../shared/data is no part of the repository, so the tests that read it are skipped here.
          WITHOUT_TEST_DATA: "true"
