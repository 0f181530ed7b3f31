name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # Debian packages Chromium itself, where Ubuntu has only a snap.
    container: golang:1.26-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update && apt-get install -y --no-install-recommends default-jdk-headless maven python3-venv
      - run: git config --global --add safe.directory "$PWD" && .ci/run
