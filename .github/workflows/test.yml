name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # For llama-server and Ollama, which scripts/test takes from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      # target/ is not cached: it is compiled for one runner's processor, and the next may differ.
      - run: scripts/test
        env:
          LLMCALC_TEST_STRICT: "1"
