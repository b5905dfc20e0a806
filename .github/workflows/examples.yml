name: Examples

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  action:
    name: The action, on examples/
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install what the examples' models import
        run: python -m pip install ase colour-science ht NeuralFoil torch xgboost-cpu
      # Some examples are there to show a finding, so the next step is the gate.
      - uses: ./
        id: physics
        with:
          paths: examples
          args: --exit-zero
      - name: Expect findings, and no target that could not be checked
        env:
          REPORT: ${{ steps.physics.outputs.json }}
        run: |
          jq --exit-status '[.checks[] | select(.status == "fail") | .rule]
            | any(. == "PC303") and all(startswith("PC0") | not)' "$REPORT"
