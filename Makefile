PYTHON ?= python3
BIN := .venv/bin
NODES ?= 2
CPUS ?= 1
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# ARGS is split as a shell would, but kept from one: it would trip over seed=range(5).
export ARGS
WITH_ARGS = $(BIN)/python -c 'import os, shlex, sys; os.execv(sys.argv[1], sys.argv[1:] + shlex.split(os.getenv("ARGS", "")))'

.PHONY: sweep test setup check lint bench cluster-up cluster-down

sweep: .venv/.installed
	@$(WITH_ARGS) $(BIN)/trex-rl sweep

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
