name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  # What .ci/run leaves out to stay short. Each target gets a machine of its own.
  wider:
    strategy:
      fail-fast: false
      matrix:
        target: [wide, matrix, chaos, fuzz, lint-release dist]
    runs-on: ubuntu-latest
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
