PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt
# Modules are compiled when first used, which is quicker than pip compiling all of them.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: .venv/.local
	@$(BIN)/ratchet demo

# Most tests wait for other processes, so three at a time suit even two cores.
test: .venv/.dev
	$(BIN)/pytest -m 'not alone' --numprocesses 3 --dist loadfile --no-loadscope-reorder
	$(BIN)/pytest -m alone

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks.overhead
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.engine
	$(BIN)/python -m benchmarks.backlog
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.scan
	$(BIN)/python -m benchmarks.ingest
	$(BIN)/python -m benchmarks.trace_import
	$(BIN)/python -m benchmarks.verification
	$(BIN)/python -m benchmarks.verification ten-times
	$(BIN)/python -m benchmarks.verification ten-commits
	$(BIN)/python -m benchmarks.search_efficiency
	$(BIN)/python -m benchmarks.second_go
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.monitors
	$(BIN)/python -m benchmarks.health
	$(BIN)/python -m benchmarks.pages

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Ratchet needs Python 3.11 or newer. Name one: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.local: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[local]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[local,dev]'
	@touch $@ .venv/.local
