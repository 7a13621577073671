PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO_VENV ?= .venv-demo

.PHONY: demo quick test lint docs

demo: $(DEMO_VENV)/.installed
	$(DEMO_VENV)/bin/ecoenvs train Climate --seconds 8 --gif --out runs/demo-$$(date +%Y%m%d-%H%M%S)

quick: $(VENV)/.installed
	$(BIN)/python -m pytest -q -m "not slow" --numprocesses=auto --maxprocesses=4 --dist=worksteal

test: $(VENV)/.installed
	$(BIN)/python scripts/run_tests.py

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Open build/site/index.html. A broken link or anchor fails the build.
# `python scripts/manual.py` rewrites the tables that come from the code.
docs: $(VENV)/.installed
	rm -rf build/site
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs/site . build/site

$(DEMO_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(DEMO_VENV)
	$(DEMO_VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -r requirements-dev.txt
	touch $@
