PYTHON ?= python3
BIN := .venv/bin

# The tests start the program hundreds of times, and each start would compile all of it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-fast lint docs messages bench agreement

demo: .venv/.base
	$(BIN)/goldbench run scenarios/quickstart.yaml

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

test-fast: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal -q -m "not slow"

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/python -m docs.generate

messages: .venv/.dev
	$(BIN)/python -m tests.text.messages

bench: .venv/.dev
	$(BIN)/python -m benchmarks.peers; peers=$$?; \
	$(BIN)/python -m benchmarks.whole_job && exit $$peers

agreement: .venv/.dev
	$(BIN)/python -m benchmarks.agreement

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.base
