PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint

demo: .venv/base
	$(BIN)/pixlogit demo

# The workers fill the cores, so the libraries' own threads would only be in each other's way.
PYTEST := OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/pytest -q --dist loadfile

quick: .venv/dev
	$(PYTEST) -n 2 -m "not slow"

# There is a third worker, because many of the slow tests wait for another process.
test: .venv/dev
	$(PYTEST) -n 3

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev]"
	touch $@ .venv/base
