PYTHON ?= python3
BIN := .venv/bin
NODES ?= 2
CPUS ?= 1
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: sweep test setup check lint bench cluster-up cluster-down

sweep: .venv/.installed
	@$(BIN)/trex-rl sweep $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest $(ARGS)

setup: .venv/.installed-dev

check: lint test

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks.throughput $(ARGS)

cluster-up: .venv/.installed
	@$(BIN)/python cluster/local.py up --nodes $(NODES) --cpus $(CPUS)

cluster-down: .venv/.installed
	@$(BIN)/python cluster/local.py down

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "trex-rl needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(PIP) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/.installed
