name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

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
    runs-on: ${{ matrix.runner }}
    env:
      NAME: sneck-${{ github.ref_name }}-${{ matrix.target }}
      # Smaller and quicker to load, for minutes on one core that `cargo install` spares its users.
      CARGO_PROFILE_RELEASE_LTO: fat
      CARGO_PROFILE_RELEASE_CODEGEN_UNITS: 1
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo install --locked --path crates/sneck --root "$NAME" --no-track
      - name: Run the demo, and add the manual
        run: |
          sneck="$NAME/bin/sneck"
          "$sneck" demo
          "$sneck" man --out "$NAME/share/man/man1"
          mkdir "$NAME/completions"
          for shell in bash zsh fish; do "$sneck" completions "$shell" > "$NAME/completions/sneck.$shell"; done
          cp LICENSE README.md "$NAME"
          tar czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: "*.tar.gz"

  publish:
    needs: [licences, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
