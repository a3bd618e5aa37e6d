PYTHON ?= python3
VENV ?= .venv
# Add torch to test hf: models too. It is left out because it can be several gigabytes.
EXTRAS ?= dev,chroma,ray

BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable
BASE := $(VENV)/installed
FULL := $(VENV)/installed-$(EXTRAS)

.PHONY: demo test lint bench docs

demo: $(BASE)
	@$(BIN)/bakeoff demo

test: $(FULL)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(FULL)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(FULL)
	$(BIN)/python benchmarks/run.py $(ONLY)

docs: $(BASE)
	$(BIN)/python scripts/command_reference.py > docs/commands.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Bakeoff needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(BASE): pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Bakeoff into $(VENV), which takes a minute or two."
	@$(INSTALL) .
	@touch $@

$(FULL): pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[$(EXTRAS)]"
	@touch $@ $(BASE)
