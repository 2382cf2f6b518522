# make demo    real recordings to verified firmware, from a fresh clone
# make test    the test suite;  make lint    ruff and mypy

PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= dev
BIN := $(VENV)/bin
HAR := $(BIN)/har

.PHONY: demo test lint setup clean

# Each stage writes a folder, and that folder's manifest.json is its Make target. So Make reruns only what
# is out of date, a killed stage leaves no target behind, and the two images can be built with -j.
DATASET ?= shoulder
OUT ?= build/$(DATASET)

demo: $(OUT)/cmsis-nn/manifest.json $(OUT)/fused/manifest.json
	$(HAR) bench $(OUT)/cmsis-nn -o $(OUT)/bench-cmsis-nn
	$(HAR) bench $(OUT)/fused -o $(OUT)/bench-fused

$(OUT)/windows/manifest.json: | setup
	$(HAR) fetch $(DATASET)
	$(HAR) preprocess $(DATASET) -o $(@D)

$(OUT)/model/manifest.json: $(OUT)/windows/manifest.json
	$(HAR) train $(<D) -o $(@D)

$(OUT)/program/manifest.json: $(OUT)/model/manifest.json
	$(HAR) quantize $(<D) -o $(@D)

$(OUT)/cmsis-nn/manifest.json $(OUT)/fused/manifest.json: $(OUT)/program/manifest.json
	$(HAR) export $(<D) --kernels $(notdir $(@D)) -o $(@D)

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet torch==2.13.0
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/python -m pip install --quiet torch==2.13.0 --editable '.[$(EXTRAS)]'
	touch $@

# CMSIS-NN and the README's data set are fetched first, because tests contact no outside host.
test: $(VENV)/.installed-dev
	$(BIN)/python -c 'from har_cli.export.model import cmsis_nn; cmsis_nn.fetch()'
	$(HAR) fetch shoulder
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --maxprocesses 4 $(PYTEST_ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

clean:
	rm -rf build dist
