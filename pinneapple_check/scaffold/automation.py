"""A first workflow and a first pre-commit configuration."""

import json
from collections.abc import Collection

PLACEHOLDER = "OWNER/pinneapple-check@main"


def workflow(folder: str, action: str, extras: Collection[str] = ()) -> str:
    """`folder` holds the configuration, and is given from the repository's root."""
    # A JSON string is a YAML string. In a workflow, only an expression can spell the start of one.
    where = json.dumps(folder, ensure_ascii=False).replace("${{", "${{ '${{' }}")
    needed = f"extras: {','.join(sorted(extras))}" if extras else "# extras: onnx,xgboost,vtk"
    return f"""\
name: Physics

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  # security-events: write  # for upload-sarif
  # actions: read  # for upload-sarif in a private repository

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          lfs: true  # or files in Git LFS are only pointers
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      # - run: pip install -r requirements.txt  # what your models import
      - uses: {json.dumps(action)}
        with:
          working-directory: {where}
          {needed}  # for the formats that you use
          # upload-sarif: true  # needs code scanning
"""


HOOK = """\
  - repo: local
    hooks:
      # It runs in the environment that is active when you commit, where your models' packages are.
      - id: pinneapple-check
        name: pinneapple check
        entry: pinneapple-check --
        language: system
        require_serial: true
        verbose: true
"""
