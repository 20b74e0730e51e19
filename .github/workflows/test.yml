name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # For new advisories.
    - cron: "17 4 * * 1"

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  # The proofs know the instructions that this compiler emits.
  RUSTUP_TOOLCHAIN: "1.95"
  CARGO_INCREMENTAL: "0"
  CARGO_PROFILE_DEV_DEBUG: "false"

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The check of the stable APIs compares them with an earlier commit.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /home/runner/.local/bin/micromamba
          init-shell: none
      - name: Install the tools that the tests do not fetch
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
          sudo apt-get update
          sudo DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
            bubblewrap gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user tshark valgrind \
            "linux-modules-extra-$(uname -r)"
      - name: Allow user namespaces, and load netem
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo modprobe --all sch_netem tcp_bbr veth
      - run: cargo xtask test
      # It fails if netem is missing, or if a path's measured delay, rate or loss is not as asked.
      - name: Run the lab on the host's netem
        run: |
          cargo run --release --locked -- lab run experiments/slow-link.toml \
            --engine netem --samples 10 --out results
      - uses: actions/upload-artifact@v4
        with:
          name: netem-${{ matrix.runner }}
          path: results

  # The lab needs Linux. These runners try the parts that do not: the kernels and the provider.
  macos-and-windows:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the line endings that the repository has
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      # They are tested together so that rustls turns on aws-lc's prebuilt objects, which need no NASM.
      - run: cargo test --locked --package keyshare-kernels --package keyshare-provider
      - name: Run every operation in a release build, and see that assembly is the default
        run: |
          cargo run --locked --release --package keyshare-subject | tee backends.txt
          head -n 1 backends.txt | grep -E '^(x86-64|arm64)'
      - name: Time each backend beside aws-lc-rs
        run: cargo run --locked --release -- speed

  # The scripts are written for Debian 12's HOL Light, so they run in that system's container.
  mathematics:
    runs-on: ubuntu-24.04
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: apt-get update && apt-get install -y --no-install-recommends hol-light libnum-ocaml-dev
      - run: cargo xtask mathematics
      - name: See that the statements and hashes are the committed ones
        run: git -c safe.directory="$PWD" diff --exit-code --stat

  installs:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/installs
      - run: docker build --file docker/Dockerfile --tag keyshare .
      - run: docker/check docker
