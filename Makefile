PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --no-compile

# A module is compiled at its first use, and kept. Many container images turn the keeping off.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo install lab test test-fast stress stress-properties stress-newest interop lint neo4j bench bench-growth bench-graphcheck bench-workbench bench-search bench-dashboard bench-commit bench-edits bench-folder bench-text bench-forget bench-verify bench-retrieval bench-matching bench-ingest bench-names bench-facts

demo: .venv/installed-demo
	@$(BIN)/kgwork demo

install: .venv/installed-plain

lab: install
	$(BIN)/kgwork lab -- $(ARGS)

# Three on two cores, since many tests wait for a server, a browser or a kernel.
test: $(INSTALLED)
	$(BIN)/python -m pytest --numprocesses 3 --dist worksteal $(ARGS)

test-fast: $(INSTALLED)
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m "not slow" $(ARGS)

stress: $(INSTALLED)
	STRESS=full $(BIN)/python -m pytest -k "stress or kill" --capture=no $(ARGS)

stress-properties:
	PROPERTY_SEEDS=20 $(MAKE) test

# It needs Java 21 or 25 first on the PATH.
stress-newest: $(INSTALLED)
	TEST_NEO4J_VERSION=2026.08.1 $(BIN)/python -m pytest --numprocesses 2 -k neo4j $(ARGS)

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

# Making the graph of 5 million entities takes 8 GB of memory, and it and its run take as much disk.
bench-growth: $(INSTALLED)
	$(BIN)/python -m benchmarks.audit_growth $(ARGS)

# GraphCheck needs Python 3.12 or later: `python3.12`, or the one that PYTHON312 names.
bench-graphcheck: $(INSTALLED)
	$(BIN)/python -m benchmarks.graphcheck_peer

bench-workbench: $(INSTALLED)
	$(BIN)/python -m benchmarks.workbench_speed $(ARGS)

bench-dashboard: $(INSTALLED)
	$(BIN)/python -m benchmarks.dashboard_speed

bench-search: $(INSTALLED)
	$(BIN)/python -m benchmarks.search_speed $(ARGS)

bench-commit: $(INSTALLED)
	$(BIN)/python -m benchmarks.commit_speed

bench-text: $(INSTALLED)
	$(BIN)/python -m benchmarks.text_checks

bench-edits: $(INSTALLED)
	$(BIN)/python -m benchmarks.edit_speed $(ARGS)

bench-folder: $(INSTALLED)
	$(BIN)/python -m benchmarks.folder_audit

bench-retrieval: $(INSTALLED)
	$(BIN)/python -m interop.environments
	$(BIN)/python -m pytest --quiet interop/measure_forget.py $(ARGS)

bench-forget: $(INSTALLED)
	$(BIN)/python -m benchmarks.forget_speed

bench-verify: $(INSTALLED)
	$(BIN)/python -m benchmarks.verify_quality $(ARGS)
	$(BIN)/python -m benchmarks.verify_speed

bench-matching: $(INSTALLED)
	$(BIN)/python -m benchmarks.matching

bench-ingest: $(INSTALLED)
	$(BIN)/python -m benchmarks.ingest_speed $(ARGS)

# ARGS names the labelled files, which docs/reference/measurements.md describes.
bench-names: $(INSTALLED)
	$(BIN)/python -m benchmarks.names $(ARGS)

# It has an environment of its own, since torch is too large for the tests' one.
bench-facts: .cache/facts/installed
	.cache/facts/bin/python -m pytest --quiet --noconftest tests/judges/test_local.py
	OMP_NUM_THREADS=1 .cache/facts/bin/python -m benchmarks.facts $(ARGS)

.cache/facts/installed: pyproject.toml
	@echo 'Installing kgwork with torch into .cache/facts, which takes a few minutes.'
	@$(PYTHON) -m venv .cache/facts
	@.cache/facts/bin/python -m pip install --quiet --no-compile --editable '.[facts]' pytest
	@touch $@

# A current pip installs in half the time, and knows --group.
NEW_VENV := $(PYTHON) -m venv --upgrade-deps .venv >/dev/null

.venv/installed-demo: pyproject.toml
	@echo 'Installing what the demo needs into .venv, which takes about a minute.'
	@$(NEW_VENV)
	@$(PIP_INSTALL) --group demo
	@$(PIP_INSTALL) --no-deps --editable .
	@touch $@

.venv/installed-plain: pyproject.toml
	@echo 'Installing all of kgwork into .venv, with JupyterLab.'
	@$(NEW_VENV)
	@$(PIP_INSTALL) --editable .
	@touch $@ .venv/installed-demo

$(INSTALLED): pyproject.toml
	@echo 'Installing kgwork and the test tools into .venv, which takes a few minutes.'
	@$(NEW_VENV)
	@$(PIP_INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed-plain .venv/installed-demo
