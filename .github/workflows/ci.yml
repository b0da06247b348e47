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
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: debian:12
      # Some tests make mounts of their own, and the sanitizers turn address randomisation off.
      options: --init --privileged
    steps:
      - name: Install what the next steps need
        run: apt-get update && apt-get install --yes --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install micromamba, with which the tests get Kubernetes
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/hotconf
          key: build-${{ github.sha }}
          restore-keys: build-
      - name: Test, also under ASan and UBSan, then measure and lint
        run: .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: docker build --file deploy/Containerfile --tag hotconf .
      - name: Check the quick start with the image
        run: docker run --rm --read-only --volume "$PWD/examples/quickstart:/example:ro" hotconf check -c /example/agent.yaml
