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
    timeout-minutes: 90
    # The tests expect Debian 12. Their throwaway systems need a privileged container, and a cache that is not
    # on the container's own overlay, which a volume provides.
    container:
      image: debian:12
      options: --privileged --volume /root/.cache --volume /tmp
    defaults:
      run:
        shell: bash
    env:
      XDG_CACHE_HOME: /root/.cache
      KEYPRINT_DATA: /root/.cache/keyprint-data
    steps:
      - name: Install git
        run: apt-get update && apt-get install --yes ca-certificates curl git

      # The upgrade tests build earlier releases from the history.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache: false

      # The data sets are not in the repository, and without them .ci/run fails. docs/evaluation.md names their
      # sources. Pack them into one .tar.gz, and set the repository's variable KEYPRINT_DATA_URL to its address.
      - name: Fetch the typing data
        env:
          DATA_URL: ${{ vars.KEYPRINT_DATA_URL }}
        run: |
          mkdir -p "$KEYPRINT_DATA"
          curl --fail --silent --show-error --location "${DATA_URL:?set the variable KEYPRINT_DATA_URL}" |
            tar -C "$KEYPRINT_DATA" -xz

      - name: Run every check
        run: |
          git config --global --add safe.directory '*'
          .ci/run
