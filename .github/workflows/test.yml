name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        part: ["", wheel]
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - id: python
        uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # For llama-server and Ollama, which scripts/test takes from conda-forge.
      - uses: mamba-org/setup-micromamba@v3
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      # llama.cpp is compiled for the runner's own processor, so each kind has a cache of its own.
      - id: processor
        run: echo "kind=$(grep -m 1 ^flags /proc/cpuinfo | sha256sum | cut -c 1-12)" >> "$GITHUB_OUTPUT"
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.part }}-${{ steps.processor.outputs.kind }}-${{ hashFiles('.cargo/llama.cmake') }}
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/llmcalc-test
            ~/.cache/huggingface/hub
          key: tools-${{ matrix.part }}-${{ hashFiles('scripts/test', 'tests/requirements.txt') }}-${{ steps.python.outputs.python-version }}
      - run: scripts/test ${{ matrix.part }}
        env:
          LLMCALC_TEST_STRICT: "1"
