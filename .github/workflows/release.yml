# docs/releasing.md names the settings that switch each registry on.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  licences:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2

  build:
    strategy:
      matrix:
        include:
          # The oldest runners, so that the binaries start on older systems too.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-14, target: aarch64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      # Smaller and quicker to load, for minutes on one core that `cargo install` spares its users.
      CARGO_PROFILE_RELEASE_LTO: fat
      CARGO_PROFILE_RELEASE_CODEGEN_UNITS: 1
      # So that Windows needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo install --locked --path crates/sneck --root built --no-track
      - run: cargo install --locked --path crates/sneck-team --root built --no-track
        if: runner.os == 'Linux'
      - name: The tag is the version
        run: test "$(built/bin/sneck --version)" = "sneck ${GITHUB_REF_NAME#v}"
      - run: built/bin/sneck demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: built/bin

  package:
    needs: [licences, build]
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: binaries
      - run: chmod +x binaries/*/*
      - run: scripts/try-packages binaries/x86_64-unknown-linux-gnu/sneck
      - run: |
          python3 -m venv tools
          . tools/bin/activate
          pip install -r packaging/requirements.txt
          scripts/package.py binaries release --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release

  github:
    needs: package
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes sneck* pypi/*
        env:
          GH_TOKEN: ${{ github.token }}

  pypi:
    needs: github
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-latest
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: pypi

  npm:
    needs: github
    if: vars.PUBLISH_TO_NPM == 'true'
    runs-on: ubuntu-latest
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Publish the binaries, then the package that needs them
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#https:}:_authToken" "$NPM_TOKEN"
          for package in ./npm/sneck-[a-z]*.tgz ./npm/sneck-[0-9]*.tgz; do
            npm publish --provenance --access public "$package"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}

  homebrew:
    needs: github
    if: vars.HOMEBREW_TAP != ''
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.HOMEBREW_TAP }}
          token: ${{ secrets.HOMEBREW_TAP_TOKEN }}
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: ${{ runner.temp }}/release
      - run: |
          install -D -m 644 "$RUNNER_TEMP/release/sneck.rb" Formula/sneck.rb
          git add Formula
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit -m "Update sneck to $GITHUB_REF_NAME"
          git push
