PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: demo test format bench reference pictures

demo: $(VENV)/.installed
	cd samples/engineering-team && "$(BIN)/ant" apply --local --yes *.md
	cd samples/engineering-team && "$(BIN)/ant" run --local lead.md "Add a --json flag to the export command"

test: $(VENV)/.installed-dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"
	"$(BIN)/pytest" -q -n auto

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
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable ".[dev]"
	@touch $@ $(VENV)/.installed
