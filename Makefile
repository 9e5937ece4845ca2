PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --disable-pip-version-check -c constraints.txt
# pip would compile on one core. Some packages ship files that do not compile, which does no harm.
COMPILE := $(BIN)/python -m compileall -qq -j 0 .venv/lib >/dev/null 2>&1 || true
# Each of the service's processes would otherwise compile Ratchet's source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-providers lint bench

demo: .venv/.local
	@$(BIN)/ratchet demo

# Most tests wait for other processes, so three at a time suit even two cores.
test: .venv/.dev
	$(BIN)/pytest -m 'not alone' --numprocesses 3 --dist loadfile --no-loadscope-reorder
	$(BIN)/pytest -m alone

test-providers: .venv/.dev
	$(BIN)/pytest tests/providers --real-providers --verbose

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks.overhead
	$(BIN)/python -m benchmarks.gateway
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.engine
	$(BIN)/python -m benchmarks.backlog
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.scan
	$(BIN)/python -m benchmarks.ingest
	$(BIN)/python -m benchmarks.exporters
	$(BIN)/python -m benchmarks.text_search
	$(BIN)/python -m benchmarks.trace_import
	$(BIN)/python -m benchmarks.verification
	$(BIN)/python -m benchmarks.verification ten-times
	$(BIN)/python -m benchmarks.verification ten-commits
	$(BIN)/python -m benchmarks.gauntlet
	$(BIN)/python -m benchmarks.search_efficiency
	$(BIN)/python -m benchmarks.blame
	$(BIN)/python -m benchmarks.second_go
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.monitors
	$(BIN)/python -m benchmarks.health
	$(BIN)/python -m benchmarks.pages
	$(BIN)/python -m benchmarks.limits

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Ratchet needs Python 3.11 or newer. Name one: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.local: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[local]'
	@$(COMPILE)
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[local,dev]'
	@$(COMPILE)
	@touch $@ .venv/.local
