# Each target works alone on a fresh Debian 12 or Ubuntu 24.04, and sets up only what is missing.
export PYTHON ?= python3
export JOBS ?= $(shell nproc)
OLDEST_TRITON := $(CURDIR)/.venv/triton-3.6
RAY := $(CURDIR)/.venv/ray
PACKAGES := $(CURDIR)/.venv/packages
PEERS := $(CURDIR)/.venv/peers
BENCH := PYTHONPATH=$(PEERS) .venv/bin/python -m bench

.PHONY: build demo test test-sweeps golden test-oldest test-gpu test-ray test-tasks test-extensions test-packages conformance lint format fuzz fuzz-seeds
.PHONY: peers bench bench-campaigns bench-diff scoreboard subtle sharpness proofs mutation wheel test-wheel clean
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
	@scripts/nvcc.sh
	PATH="$$PATH:$(CURDIR)/build/cuda/bin" ctest --test-dir build --parallel $(JOBS) --output-on-failure --no-tests=error
	.venv/bin/python -m pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder

# The same, with the tests that take long, and with all of each set that `test` only samples.
test-sweeps:
	@KWITNESS_SWEEPS=1 $(MAKE) --no-print-directory test

# Records tests/python/golden/expected anew. Read the diff before you commit it.
golden:
	@scripts/setup.sh test kwitness
	@scripts/nvcc.sh
	KWITNESS_RECORD=1 .venv/bin/python -m pytest tests/python/golden

# The Python tests, or those under TESTS, on the oldest Triton that is supported.
test-oldest:
	@scripts/setup.sh test all
	@test -d $(OLDEST_TRITON) || .venv/bin/python -m pip install -q --no-deps --no-compile --target $(OLDEST_TRITON) 'triton==3.6.*'
	PYTHONPATH=$(OLDEST_TRITON) .venv/bin/python -m pytest -n $(JOBS) --dist loadfile --no-loadscope-reorder $(TESTS)

# On a machine with a GPU. One process: the benchmark's tests need it to themselves.
test-gpu:
	@scripts/setup.sh test all
	nvidia-smi -L
	.venv/bin/python -m pytest -m gpu

# Extensions on torch's real headers, which take minutes to compile. With a GPU, also with no kwitness at all.
test-extensions:
	@scripts/setup.sh test kwitness
	@scripts/nvcc.sh
	KWITNESS_TEST_REAL_HEADERS=1 KWITNESS_TORCH_HEADERS=real .venv/bin/python -m pytest \
	  tests/python/extensions/test_behaviour.py tests/python/extensions/test_real_headers.py
	! nvidia-smi -L || KWITNESS_TEST_ON_HARDWARE=1 .venv/bin/python -m pytest tests/python/extensions/test_behaviour.py

conformance:
	@scripts/setup.sh test all
	.venv/bin/python tests/conformance/gpu.py

# All the cheats and honest solutions, of which `make test` checks a few.
test-tasks:
	@scripts/setup.sh test kwitness
	KWITNESS_SWEEPS=1 .venv/bin/python -m pytest tests/python/tasks

# `fuzz --ray` on a real Ray of two nodes. Ray is an optional extra, so it stays out of .venv's packages.
test-ray:
	@scripts/setup.sh test kwitness
	@scripts/nvcc.sh
	@test -d $(RAY) || .venv/bin/python -m pip install -q --target $(RAY) 'ray>=2.61'
	PYTHONPATH=$(RAY) .venv/bin/python -m pytest tests/python/campaign/test_ray.py

# CuPy and the like are large, so they get an environment of their own, which also sees .venv's packages.
test-packages:
	@scripts/setup.sh test kwitness
	@test -d $(PACKAGES) || { $(PYTHON) -m venv $(PACKAGES) && $(PACKAGES)/bin/python -m pip install -q --no-deps -r requirements/packages.txt; }
	@.venv/bin/python -c 'import site; print(*site.getsitepackages())' >$$(echo $(PACKAGES)/lib/*/site-packages)/outer.pth
	$(PACKAGES)/bin/python -m pytest tests/python/packages

lint:
	@scripts/lint.sh

format:
	@scripts/lint.sh --format

# Each harness in fuzz/, or those in HARNESSES, for this long.
FUZZ_SECONDS ?= 60
fuzz:
	@scripts/fuzz.sh $(FUZZ_SECONDS) $(HARNESSES)

fuzz-seeds:
	@scripts/fuzz.sh --seeds

# The peers stay out of .venv's packages. ttsem asks for a newer Python and other releases than it needs.
peers: build
	@scripts/nvcc.sh
	@test -d $(PEERS)/hypothesis || .venv/bin/python -m pip install -q --target $(PEERS) -r requirements/peers.txt
	@test -d $(PEERS)/ttsem || .venv/bin/python -m pip install -q --target $(PEERS) --no-deps --ignore-requires-python ttsem==0.1.0

bench: peers
	$(BENCH).speed $(PARTS)

bench-campaigns: peers
	$(BENCH).campaigns $(PARTS)

bench-diff: peers
	$(BENCH).diff

# PARTS takes its options, such as PARTS='--sets subtle --tests allclose twice-eager'.
scoreboard: peers
	@scripts/setup.sh run numbers_pipe
	$(BENCH).scoreboard $(PARTS)

SEEDS ?= 1
subtle: build
	@scripts/nvcc.sh
	$(BENCH).subtle --seeds $(SEEDS)

sharpness: build
	$(BENCH).sharpness $(PARTS)

# PARTS picks some of: correct examples bugs mutants attacks rare. It may also hold --time and --each.
proofs:
	@scripts/setup.sh test kwitness
	@scripts/nvcc.sh
	$(BENCH).proofs $(PARTS)

mutation: peers
	$(BENCH).mutation

wheel:
	@scripts/wheel.sh

test-wheel:
	@scripts/wheel.sh --test

clean:
	rm -rf dist build build-wheel build-fuzz build-seeds build-lint
