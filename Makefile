PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: run install test test-slurm lint reproduce

run: install
	$(BIN)/metahunt run --cores $(CORES)

install: .venv/installed-survival

test: .venv/installed-test
	$(BIN)/pytest -n auto --dist loadgroup

test-slurm: .venv/installed-test .venv/installed-slurm
	$(BIN)/pytest -m slurm

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --exclude docs .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	for study in config manylabs1 simulation maximin yeast; do \
	    $(BIN)/snakemake --lint -s workflow/Snakefile --configfile config/$$study.yaml || exit; \
	done

reproduce: install
	$(BIN)/metahunt reproduce --cores $(CORES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
