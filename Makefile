# Each target works alone on a fresh Debian 12 or Ubuntu 24.04, and sets up only what is missing.
export PYTHON ?= python3
export JOBS ?= $(shell nproc)

.PHONY: build demo test lint format fuzz-seeds bench clean
# The targets share build/ and .venv/, and each already uses every core.
.NOTPARALLEL:

build:
	@scripts/setup.sh run kwitness

# The kernel is wrong, so the demo succeeds only if kwitness rejects it.
demo: build
	@rm -rf build/demo
	.venv/bin/kwitness check corpus/softmax/softmax_zero_padding.py --seed 1 --corpus build/demo; test $$? -eq 1

test:
	@scripts/setup.sh test all
	ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	.venv/bin/python -m pytest

lint:
	@scripts/lint.sh

format:
	@scripts/lint.sh --format

fuzz-seeds:
	@scripts/fuzz-seeds.sh

bench: build
	PYTHONPATH=python .venv/bin/python bench/launch.py

clean:
	rm -rf build build-fuzz build-lint
