# Every target makes the environment that it needs, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: compare test benchmark lint reports

compare: $(VENV)/.installed
	$(BIN)/harness compare $(ARGS)

test: $(VENV)/.installed-test
	@# The tests start hundreds of processes, and some of them may not write bytecode.
	@$(BIN)/python -m compileall -q harness implementations
	@# BLAS's threads would only fight the other tests for the cores.
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n 4 --dist loadfile $(ARGS)

benchmark: $(VENV)/.installed
	$(BIN)/python -m pytest --benchmark-only $(ARGS)

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reports: $(VENV)/.installed
	$(BIN)/python benchmarks/publish.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }
	@# Unless the checkout is on the path, any folder named harness shadows an editable install.
	@$@ -c 'import os, site; print(os.getcwd(), file=open(site.getsitepackages()[0] + "/checkout.pth", "w"))'

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	@touch $@
