name: ci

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
  unix:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, script: scripts/lint }
          - { runner: ubuntu-24.04, script: scripts/test }
          # Tests that need Linux are marked `#[cfg(target_os = "linux")]`.
          - { runner: macos-15, script: scripts/test }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.script }}
      # The tests of the system gate make users, in namespaces of their own.
      - name: Run as root, with user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          trap 'sudo chown -R "$USER" . ~/.cargo' EXIT
          sudo chown -R root .
          sudo env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" "CARGO_HOME=$HOME/.cargo" ${{ matrix.script }}
      - if: runner.os == 'macOS'
        run: ${{ matrix.script }}

  windows:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - uses: Swatinem/rust-cache@v2
      - run: cargo clippy -p sneck --bins --locked -- -D warnings
      - run: cargo build -p sneck --example stand_in --locked
      - run: cargo test -p sneck --test e2e --locked
      - run: cargo run -p sneck --locked -- demo
