name: Test and package

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - name: Lint
        run: |
          cargo fmt --all --check
          cargo clippy --workspace --all-targets --locked -- -D warnings
      - name: Test, with the real agents, the runner's Chromium and, through sudo, other users
        if: runner.os == 'Linux'
        run: |
          tests/run
          npm --prefix tests/mcp-sdk run --silent lint
          npm --prefix tests/browser run --silent lint
      - name: Test, which on Windows means the unit tests and tests/portable.rs
        if: runner.os != 'Linux'
        run: |
          cargo test --workspace --locked --no-run
          CONTEXTMANAGER_MODEL_DIR=target/test-model target/debug/ctxmgr model fetch
          cargo test --workspace --locked --no-fail-fast
      - name: Package
        run: packaging/build --out packages
      - name: Try the release programs
        run: |
          CONTEXTMANAGER_TEST_PROGRAMS=target/release cargo test --workspace --locked --test portable
          tests/smoke target/release
      - uses: actions/upload-artifact@v4
        with:
          name: contextmanager-${{ runner.os }}-${{ runner.arch }}
          path: packages/
          if-no-files-found: error
