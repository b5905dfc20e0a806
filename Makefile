PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint rules bench arena

demo: .venv/demo
	@echo "# A published correlation that breaks a relation:"
	$(BIN)/pinneapple check examples/correlation --target zukauskas --exit-zero
	@echo "# One that holds, and a neural surrogate:"
	$(BIN)/pinneapple check examples/correlation --target churchill-bernstein
	$(BIN)/pinneapple check examples/heat-sink
	@echo "# A finite-element result solved with the wrong conductivity, then the right one:"
	$(BIN)/pinneapple check --config examples/heat-plate/faulty.toml --exit-zero
	$(BIN)/pinneapple check examples/heat-plate

test: lint
	$(BIN)/pytest --quiet --numprocesses auto

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the pages that are made from the rules' docstrings.
rules: .venv/dev
	$(BIN)/python rules/generate.py

bench: .venv/dev
	$(BIN)/python -m benchmarks

arena: .venv/dev
	$(PIP) --editable ".[torch]"
	$(BIN)/python -m arena

# pip reads dependency groups from 25.1 on.
.venv/ready:
	$(PYTHON) -m venv .venv
	$(PIP) "pip>=25.1"
	touch $@

.venv/demo: .venv/ready pyproject.toml
	$(PIP) --editable ".[onnx]" --group demo
	touch $@

.venv/dev: .venv/ready pyproject.toml
	$(PIP) --editable ".[all]" --group dev
	touch $@
