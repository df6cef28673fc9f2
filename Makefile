PYTHON ?= python3
BIN := .venv/bin
NODES ?= 2
CPUS ?= 1
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
GIVE_UP := { test ! -e .venv/.new || rm -rf .venv; exit 1; }
# TORCH=cpu takes PyTorch's build without CUDA, which saves 2.5 GB of downloads on Linux.
TORCH :=
TORCH_INDEX ?= $(if $(TORCH),https://download.pytorch.org/whl/$(TORCH))
# ARGS is split as a shell would, but kept from one: it would trip over seed=range(5).
export ARGS
WITH_ARGS = $(BIN)/python -c 'import os, shlex, sys; os.execv(sys.argv[1], sys.argv[1:] + shlex.split(os.getenv("ARGS", "")))'

.PHONY: sweep test test-system setup check lint bench cluster-up cluster-down

sweep: .venv/.installed
	@$(WITH_ARGS) $(BIN)/trex-rl sweep

test: .venv/.installed-dev
	$(BIN)/pytest $(ARGS)

test-system: .venv/.installed-dev
	$(BIN)/pytest -m system $(ARGS)

setup: .venv/.installed-dev

check: lint test

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-dev
	$(BIN)/python -m benchmarks.throughput $(ARGS)
	$(BIN)/python -m benchmarks.physics

cluster-up: .venv/.installed
	@$(BIN)/python cluster/local.py up --nodes $(NODES) --cpus $(CPUS)

cluster-down: .venv/.installed
	@$(BIN)/python cluster/local.py down

# .venv/.new marks an environment that has never worked, which a failure then takes away.
$(BIN)/python:
	@$(PYTHON) scripts/check_platform.py
	@$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }
	@touch .venv/.new

define install
	@$(BIN)/python scripts/check_platform.py || { echo "That is the Python of .venv, so remove .venv first."; exit 1; }
	@echo "Installing into .venv; the first time takes a few minutes."
	@$(if $(TORCH_INDEX),$(PIP) --no-deps --index-url $(TORCH_INDEX) torch || $(GIVE_UP))
	@$(PIP) --editable $(1) || $(GIVE_UP)
	@rm -f .venv/.new
endef

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,.)
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(call install,'.[dev]')
	@touch $@ .venv/.installed
