PYTHON ?= python3
BIN := .venv/bin
NPM := npm --prefix vscode-extension
PYTHON_READY := .venv/ready
NODE_READY := vscode-extension/node_modules/.ready

.PHONY: install build vsix test lint test-real bench format clean

install: build
	$(PYTHON) scripts/install.py dist

build: $(PYTHON_READY) vsix
	rm -f dist/*.whl
	$(BIN)/python -m build --wheel --outdir dist

vsix: $(NODE_READY)
	mkdir -p dist
	$(NPM) run --silent package

test: lint
	$(BIN)/pytest -n auto
	$(NPM) test

lint: $(PYTHON_READY) $(NODE_READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run --silent check

test-real: $(PYTHON_READY) vsix
	tests/real/install-programs.sh
	$(BIN)/pytest -v tests/real

# BENCH passes options, such as BENCH="--home FOLDER".
bench: $(PYTHON_READY)
	$(BIN)/python -m tests.benchmarks $(BENCH)

format: $(PYTHON_READY) $(NODE_READY)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(NPM) run --silent format

clean:
	rm -rf .venv .tools dist test-output vscode-extension/dist vscode-extension/node_modules

$(PYTHON_READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@

$(NODE_READY): vscode-extension/package.json
	cd vscode-extension && npm install --no-package-lock --no-audit --no-fund --loglevel=error
	touch $@
