PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test check docs bench

run: $(VENV)/.installed
	@echo "To connect agents, run this once:  $(CURDIR)/$(BIN)/tieline setup --global"
	@$(BIN)/tieline serve $(ARGS)

# Tests spend much of their time waiting for processes, so five workers suit even two cores.
# The summary names each suite that was skipped for a missing program.
test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest --quiet --numprocesses 5 --dist worksteal $(ARGS)

check: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the reference pages and plugin/ from the code.
docs: $(VENV)/.installed-dev
	$(BIN)/python -m tests.support.reference
	$(BIN)/python -m tests.support.plugin

bench: $(VENV)/.installed-dev
	$(INSTALL) --requirement bench/requirements.txt
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tieline needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
