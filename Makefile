PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test interop lint neo4j bench bench-workbench

demo: $(INSTALLED)
	$(BIN)/kgwork demo

test: $(INSTALLED)
	$(BIN)/python -m pytest $(ARGS)

interop: $(INSTALLED)
	$(BIN)/python -m interop.environments
	$(BIN)/python -m pytest interop $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

neo4j: $(INSTALLED)
	$(BIN)/python -m devtools.neo4j_server

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.repair_speed $(ARGS)

bench-workbench: $(INSTALLED)
	$(BIN)/python -m benchmarks.workbench_speed

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
