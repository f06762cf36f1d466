name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - if: runner.os == 'Linux'
        name: Install what the tests drive, and allow the sandbox its user namespace
        run: |
          sudo apt-get update
          sudo apt-get install -y faketime fish jq sqlite3 strace tmux zsh
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os == 'macOS'
        run: brew install bash fish sqlite tmux
      - if: runner.os == 'Windows'
        name: Name a second drive
        run: echo "OOPS_TEST_OTHER_VOLUME=$RUNNER_TEMP" >> "$GITHUB_ENV"
      - run: cargo fmt --all --check
      - run: cargo clippy --locked --workspace --all-targets -- -D warnings
      - run: PWSH_BIN=$(command -v pwsh) cargo test --locked --no-fail-fast

  build:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix:
        # The older Ubuntu, so that the Debian package runs on an older glibc. The tarball is static.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - name: Check that the tag is the version
        run: grep -F "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - if: runner.os != 'Windows'
        run: make dist
      - if: runner.os == 'Linux'
        run: make deb
      - if: runner.os == 'Windows'
        run: |
          cargo build --locked --profile dist
          packaging/notices > NOTICES
          7z a "dist/oops-toolkit-${GITHUB_REF_NAME#v}-windows-x86_64.zip" ./target/dist/*.exe README.md LICENSE-* NOTICES
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: dist/*
          if-no-files-found: error

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum oops-toolkit* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes oops-toolkit* SHA256SUMS
