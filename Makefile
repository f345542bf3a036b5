# Every target sets up what it needs: uv, if it is not on the path, and the locked environment in .venv.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin

.PHONY: help install demo test test-servers lint bench

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 20

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

install: $(UV) ## Install Nightshift and its development tools in .venv
	$(UV) sync --locked

demo: install ## Run one night over SIMULATED logs
	$(BIN)/ids demo

test: install ## Run the tests; those on real logs need IDS_DATASETS
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not servers"

test-servers: install ## Run a night on a real Airflow scheduler
	$(BIN)/pytest -m servers tests/service

lint: install ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install ## Time each path beside its baseline; needs IDS_DATASETS
	$(BIN)/python -m benchmarks
