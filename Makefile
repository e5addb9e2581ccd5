PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs wheel

demo: $(VENV)/.installed
	$(BIN)/dapath demo

test: lint docs $(VENV)/.developing
	$(BIN)/pytest
	$(MAKE) wheel

lint: $(VENV)/.developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.developing
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs docs/_build

# Apart from the other tests, because an installed copy compiles its kernels afresh.
wheel: $(VENV)/.developing
	$(BIN)/pytest tests/package/check_wheel.py

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.developing: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
