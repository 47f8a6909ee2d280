PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# requirements.txt allows wheels only, so a dependency without one fails at once and is named.
INSTALL := $(BIN)/pip install --quiet --requirement requirements.txt --editable .
REQUIRE_VERSION := import sys; sys.exit(sys.version_info < (3, 15) and sys.argv[1])

.DEFAULT_GOAL := help
.PHONY: help run test lint bench load openapi

help: ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1\t/p' Makefile

run: $(VENV)/runtime.installed ## Serve on 127.0.0.1:8000; PORT=9000 selects another port
	exec $(BIN)/thresholdtrace serve $(if $(PORT),--port $(PORT))

test: lint ## Lint, then run the tests
	$(BIN)/pytest

lint: $(VENV)/dev.installed ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(VENV)/benchmark.installed ## Time the product and its alternatives; ONLY=http selects a part
	$(BIN)/python -m benchmarks $(ONLY)

load: $(VENV)/dev.installed ## Run a local service under load and injected failures (Linux)
	$(BIN)/pytest tests/web/test_resilience.py
	$(BIN)/python -m benchmarks.performance.load

openapi: $(VENV)/runtime.installed ## Generate openapi.yaml and the project file's JSON Schema
	$(BIN)/python -m thresholdtrace.web.openapi > openapi.yaml
	$(BIN)/python -m thresholdtrace.project.editor_schema > schemas/thresholdtrace.schema.json

$(BIN)/python:
	@$(PYTHON) -c '$(REQUIRE_VERSION)' 'Python 3.15 or later is required: pass PYTHON=python3.15'
	$(PYTHON) -m venv $(VENV)

# The stem is "runtime" or the name of a dependency group in pyproject.toml.
$(VENV)/%.installed: requirements.txt pyproject.toml | $(BIN)/python
	@$(BIN)/python -c '$(REQUIRE_VERSION)' '$(VENV) has a Python older than 3.15: delete it and run make again'
	$(INSTALL) $(addprefix --group ,$(filter-out runtime,$*))
	@touch $@
