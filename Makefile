PYTHON ?= python3
BIN := .venv/bin
NPM := npm --prefix vscode-extension
PYTHON_READY := .venv/ready
NODE_READY := vscode-extension/node_modules/.ready
QUICK_TESTS := tests/agents tests/config tests/conversation tests/live tests/model tests/waste \
	tests/cli/test_status.py
# The real tests spend half their time waiting, and each job has a network of its own.
REAL_JOBS ?= 2

.PHONY: install build quick test lint test-real test-windows drift bench fuzz format clean

install:
	$(PYTHON) scripts/install.py

build: $(PYTHON_READY) $(NODE_READY)
	rm -f dist/*.whl
	$(BIN)/python -m hatchling build --target wheel --directory dist
	$(NPM) run --silent package

# TESTS adds the tests of the part that you are changing, such as TESTS=tests/handoff.
quick: $(PYTHON_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --quiet $(QUICK_TESTS) $(TESTS)

test: lint
	$(BIN)/pytest -n auto
	$(NPM) test

lint: $(PYTHON_READY) $(NODE_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/lint-imports
	$(NPM) run --silent check

# REAL_RETRY=1 runs the tests that failed once more, one at a time. pytest's status 1 means that all
# the others ran. Its plugin for this cannot be used, since the jobs share no network.
RETRY_FAILED = || { test $$? = 1 && $(BIN)/pytest -v --last-failed --lfnf none tests/real; }
test-real: build
	tests/real/install-programs.sh
	.tools/actionlint/bin/actionlint
	$(BIN)/pytest --quiet tests/wheels
	$(BIN)/pytest -v -n $(REAL_JOBS) --dist worksteal tests/real $(if $(REAL_RETRY),$(RETRY_FAILED))

# A test under Wine often waits for Wine's server, so there is one more job than cores.
WINDOWS_JOBS ?= $(shell expr $$(nproc) + 1)
# Now and then Wine hangs or fails a process, so a test that fails runs once more and is listed.
WINDOWS_OPTIONS := -n $(WINDOWS_JOBS) --dist worksteal --timeout 300 --reruns 1 -rfER
# WINDOWS names the tests, such as WINDOWS=tests/hook.
test-windows: $(PYTHON_READY)
	tests/windows/install-programs.sh
	tests/windows/run python -m pytest $(WINDOWS_OPTIONS) $(WINDOWS)

# DRIFT passes options to pytest, such as DRIFT="-k codex".
drift: $(PYTHON_READY)
	tests/drift/install-newest.sh
	$(BIN)/pytest --quiet --tb=short tests/drift $(DRIFT)

# BENCH passes options, such as BENCH="--home FOLDER".
bench: $(PYTHON_READY)
	$(BIN)/python -m tests.benchmarks $(BENCH)

# SECONDS is the time for each target.
fuzz: $(PYTHON_READY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check "atheris>=3,<4"
	$(BIN)/python -m tests.fuzz $(SECONDS)

format: $(PYTHON_READY) $(NODE_READY)
	$(BIN)/python -m tests.support.schemas
	$(BIN)/python -m tests.support.pet_sheet
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(NPM) run --silent format

clean:
	rm -rf .venv .tools .drift dist test-output vscode-extension/dist vscode-extension/node_modules

$(PYTHON_READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[all,dev]"
	touch $@

$(NODE_READY): vscode-extension/package.json
	cd vscode-extension && npm install --no-package-lock --no-audit --no-fund --loglevel=error
	touch $@
