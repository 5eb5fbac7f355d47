PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

# Most of what the tools install is never imported, so Python compiles the rest as it goes, and must keep it.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-static test-behaviour format bench reference pictures

# It works on a copy, which it leaves for the sake of the eval's report.
demo: $(VENV)/.installed
	@set -e; PATH="$(BIN):$$PATH"; copy=$$(mktemp -d); cp -R samples/support-triage/* "$$copy"; cd "$$copy"; \
	step() { printf '\n$$ %s\n' "$$1"; eval "$$1"; }; \
	step 'ant apply --local --yes .'; \
	step 'echo "Sign it as the support team." >> agents/lead.md'; \
	step 'ant run lead --local --draft --draft-name demo --tool lookup_order="python3 scripts/lookup_order.py" "Where is order 1234?"'; \
	step 'ant eval --local --against deployed --runs 2 --concurrency 28'; \
	printf '\nOpen %s\n' "$$copy"/.ant/evals/*/report.html

test: $(VENV)/.installed-dev
	@$(MAKE) --no-print-directory -j2 test-static test-behaviour

test-static: $(VENV)/.installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

test-behaviour: $(VENV)/.installed-dev
	"$(BIN)/pytest" -q -n auto --dist worksteal

bench: $(VENV)/.installed-dev
	"$(BIN)/python" -m benchmarks $(ONLY)

reference: $(VENV)/.installed-dev
	"$(BIN)/python" scripts/generate_reference.py

pictures: $(VENV)/.installed-dev
	"$(BIN)/python" scripts/make_pictures.py

format: $(VENV)/.installed-dev
	"$(BIN)/ruff" format .
	"$(BIN)/ruff" check --fix .

$(VENV)/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ant needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv "$(VENV)"

$(VENV)/.installed: pyproject.toml | $(VENV)/pyvenv.cfg
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/pyvenv.cfg
	"$(BIN)/pip" install --quiet --disable-pip-version-check --no-compile --editable ".[dev]"
	@touch $@ $(VENV)/.installed
