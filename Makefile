# A thin front for CMake. docs/development.md describes the targets and these variables.
PREFIX ?= /usr/local
VENV ?= .venv
PYTHON ?= python3
WERROR ?= OFF

venv_bin := $(abspath $(VENV))/bin
sysroot := build/aarch64-sysroot
wheel_venv := $(CURDIR)/build/wheel-venv
tools := $(addsuffix -tools,build test lint aarch64 abi package rust)

# Paths under the base directory are hashed as relative ones, so all clones share one cache.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= true
export CMAKE_C_COMPILER_LAUNCHER ?= $(shell command -v ccache)
export CMAKE_GENERATOR ?= Ninja
# Left alone, pip's build would call the same compiler by another name, and miss the cache.
export CC

# Targets share build/, so each one overrides the options that another left in CMake's cache.
configure := cmake --log-level=WARNING --no-warn-unused-cli \
    -DRUSHLIGHT_WERROR=$(WERROR) -DRUSHLIGHT_TESTS=OFF -DRUSHLIGHT_PYTHON=OFF
with_tests := -DRUSHLIGHT_TESTS=ON -DRUSHLIGHT_REAL_GPU=OFF -DRUSHLIGHT_VENV=$(abspath $(VENV))
with_python := -DRUSHLIGHT_PYTHON=ON -DPython_EXECUTABLE=$(venv_bin)/python
with_sanitizer := -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG="-O1 -g1 -fno-omit-frame-pointer"
ctest = ctest --output-on-failure --no-tests=error --parallel $(shell nproc) --test-dir

# Tests leave the user's own kernel cache alone.
test-%: export RUSHLIGHT_CACHE_DIR := $(CURDIR)/build/kernel-cache

.NOTPARALLEL:
.PHONY: all demo install wheel bench test test-native test-sanitizers test-threads test-fuzz test-aarch64 test-clang \
        test-install abi-baseline gpu-test gpu-bench lint format clean venv $(tools)

all: build-tools
	$(configure) -B build
	cmake --build build

demo: all
	@build/examples/recommender_demo examples/recommender

install: all
	cmake --install build --prefix "$(PREFIX)"

bench: build-tools
	@scripts/install-venv.sh "$(VENV)" tests/requirements.txt bench/requirements.txt
	$(configure) -B build $(with_python)
	cmake --build build
	PYTHONPATH=$(CURDIR)/build/python $(venv_bin)/python bench/run.py $(ARGS)

test: test-native test-sanitizers

test-native: build-tools test-tools venv
	$(configure) -B build $(with_tests) $(with_python)
	cmake --build build
	$(ctest) build
	OMP_NUM_THREADS=1 PYTHONPATH=$(CURDIR)/build/python $(venv_bin)/python -m pytest tests/python examples \
	    --numprocesses=logical --maxprocesses=4 --dist=loadfile

test-sanitizers: build-tools test-tools venv
	$(configure) -B build/sanitizers $(with_tests) -DRUSHLIGHT_SANITIZE=ON -DRUSHLIGHT_EMULATE_AVX512=ON \
	    $(with_sanitizer)
	cmake --build build/sanitizers
	$(ctest) build/sanitizers

test-threads: build-tools test-tools venv
	$(configure) -B build/threads $(with_tests) $(with_sanitizer) -DRUSHLIGHT_SANITIZE_THREADS=ON -DCMAKE_C_COMPILER=clang
	cmake --build build/threads --target thread_tests
	$(ctest) build/threads --label-regex threads

test-fuzz: build-tools test-tools venv
	$(configure) -B build/fuzz $(with_tests) $(with_sanitizer) -DRUSHLIGHT_SANITIZE=ON -DRUSHLIGHT_FUZZ=ON \
	    -DCMAKE_C_COMPILER=clang
	cmake --build build/fuzz --target fuzzers
	$(ctest) build/fuzz --label-regex fuzz

test-aarch64: build-tools aarch64-tools $(sysroot)
	$(configure) -B build/aarch64 $(with_tests) --toolchain cmake/aarch64.cmake -DCMAKE_SYSROOT=$(abspath $(sysroot))
	cmake --build build/aarch64
	$(ctest) build/aarch64

test-clang: build-tools test-tools venv
	$(configure) -B build/clang $(with_tests) -DCMAKE_C_COMPILER=clang
	cmake --build build/clang --target tests/c/all cli/all examples/all
	$(ctest) build/clang/tests/c
	$(ctest) build/clang/examples

test-install: all test-tools abi-tools package-tools rust-tools venv wheel
	WERROR=$(WERROR) $(venv_bin)/python -m pytest tests/install

wheel: build-tools
	@scripts/install-venv.sh $(wheel_venv) scripts/wheel-requirements.txt
	PATH="$(wheel_venv)/bin:$$PATH" python scripts/build_wheel.py dist -Ccmake.define.RUSHLIGHT_WERROR=$(WERROR)

abi-baseline: all abi-tools
	$(PYTHON) scripts/abi.py record include build/librushlight.so tests/install/abi.xml

gpu-test: build-tools test-tools venv
	$(configure) -B build $(with_tests) $(with_python) -DRUSHLIGHT_REAL_GPU=ON
	cmake --build build
	scripts/gpu-test.sh $(venv_bin)/python

gpu-bench: build-tools venv
	$(configure) -B build $(with_python)
	cmake --build build
	$(venv_bin)/python bench/gpu.py $(ARGS)

lint: build-tools lint-tools rust-tools venv
	$(configure) -B build/lint $(with_tests) $(with_python)
	PATH="$(venv_bin):$$PATH" scripts/lint.sh build/lint

format: lint-tools rust-tools venv
	PATH="$(venv_bin):$$PATH" scripts/lint.sh --format

clean:
	rm -rf build

$(tools):
	@scripts/install-packages.sh $(@:-tools=)

venv:
	@scripts/install-venv.sh "$(VENV)" tests/requirements.txt

$(sysroot): scripts/make-sysroot.sh scripts/libraries.txt
	scripts/make-sysroot.sh $@
