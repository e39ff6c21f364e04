PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
LOWEST_TESTS := tests/participants tests/methods tests/test_analyse.py

.PHONY: run install test test-lowest test-slurm lint reproduce

run: install
	$(BIN)/metahunt run --cores $(CORES)

install: .venv/installed-survival

test: .venv/installed-test .venv/installed-survival
	$(BIN)/pytest -n auto --dist loadgroup

# The oldest versions that pyproject.toml allows, on the tests that need no workflow.
test-lowest: .venv/installed-lint
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable ".[test]"
	.venv/lowest/bin/pytest -n auto -q -p no:cacheprovider $(LOWEST_TESTS)

test-slurm: .venv/installed-test .venv/installed-slurm
	$(BIN)/pytest -m slurm

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --exclude docs .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	for study in config manylabs1 manylabs1-readings simulation maximin yeast; do \
	    $(BIN)/snakemake --lint -s workflow/Snakefile --configfile config/$$study.yaml || exit; \
	done

reproduce: install
	$(BIN)/metahunt reproduce --cores $(CORES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

# osqp has no wheel for Python 3.15, and its build needs CMake, so SurvMaximin is left out there.
.venv/installed-survival: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --only-binary osqp --editable ".[survival]" || $(INSTALL) --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[$*]"
	touch $@
