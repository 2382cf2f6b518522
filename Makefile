# make demo    real recordings to verified firmware, from a fresh clone
# make test    the test suite;  make lint    ruff and mypy;  make docs    the generated reference

PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
# The version behind the manual's figures. docs/installing.md says how to get its CPU build.
TORCH ?= torch==2.13.0
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
HAR := $(BIN)/har

.PHONY: demo test lint docs setup clean

# Each stage writes a folder, and that folder's manifest.json is its Make target. So Make reruns only what
# is out of date, and a killed stage leaves no target behind.
DATASET ?= shoulder
OUT ?= build/$(DATASET)

demo: $(OUT)/firmware/manifest.json
	$(HAR) bench $(<D) -o $(OUT)/bench

$(OUT)/windows/manifest.json: | setup
	$(HAR) fetch $(DATASET)
	$(HAR) preprocess $(DATASET) -o $(@D)

$(OUT)/model/manifest.json: $(OUT)/windows/manifest.json
	$(HAR) train $(<D) -o $(@D)

$(OUT)/program/manifest.json: $(OUT)/model/manifest.json
	$(HAR) quantize $(<D) -o $(@D)

$(OUT)/firmware/manifest.json: $(OUT)/program/manifest.json
	$(HAR) export $(<D) -o $(@D)

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet '$(TORCH)' --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
	touch $@

# CMSIS-NN and the manual's data sets are fetched first, because tests contact no outside host.
test: $(VENV)/.installed-dev
	$(BIN)/python -c 'from har_cli.export.model import cmsis_nn; cmsis_nn.fetch()'
	$(HAR) fetch shoulder
	$(HAR) fetch arm-raises
	$(BIN)/python -m compileall -q har_cli
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal $(PYTEST_ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32

docs: $(VENV)/.installed
	$(BIN)/python -m tools.reference

clean:
	rm -rf build dist
