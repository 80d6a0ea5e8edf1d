PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test lint neo4j bench

demo: $(INSTALLED)
	$(BIN)/kgwork demo

test: $(INSTALLED)
	$(BIN)/python -m pytest $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

neo4j: $(INSTALLED)
	$(BIN)/python -m devtools.neo4j_server

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.repair_speed $(ARGS)

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
