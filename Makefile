# `make demo` and `make test` need only a C compiler, make and Python 3.11 or later. The other tools
# go into .venv, and all that is built goes into build.
PYTHON ?= python3
CLANG_FORMAT ?= clang-format
CLANG_TIDY ?= clang-tidy
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
WERROR ?= OFF
# While you work, ISAS=avx2 or the like compiles a third of the kernels.
ISAS ?=

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
PIP := "$(BIN)/python" -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-c test-python test-cuda test-neon test-old-cpu sanitize fuzz bench package library \
        lint lint-python lint-layers lint-format format clean

demo: library package
	"$(BIN)/python" examples/demo.py

test: test-c test-python

bench: package library
	$(PIP) -r bench/requirements.txt
	"$(BIN)/python" -m bench $(ARGS)

clean:
	rm -rf build .venv

# ---- Python ----

.venv/ready:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("nearz needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(PIP) cmake ninja scikit-build-core
	touch $@

# The packages of one of pyproject.toml's extras.
.venv/with-%: pyproject.toml .venv/ready
	$(PIP) $$("$(BIN)/python" -c 'import tomllib; project = tomllib.load(open("$<", "rb"))["project"]; \
	    print(*project["dependencies"], *project["optional-dependencies"]["$*"])')
	touch $@

# A kept build folder makes this quick when little has changed.
package: .venv/ready
	$(PIP) --no-build-isolation --config-settings=build-dir=build/python \
	    --config-settings=cmake.define.NEARZ_WERROR=$(WERROR) \
	    --config-settings=cmake.define.NEARZ_INSTRUCTION_SETS="$(ISAS)" .

test-python: package .venv/with-test
	"$(BIN)/pytest" -ra $(ARGS)

# ---- C ----

# $(call compile,folder,CMake options) and $(call check,folder,CTest options)
compile = "$(BIN)/cmake" -S . -B build/$1 -G Ninja --log-level=WARNING -DNEARZ_WERROR=$(WERROR) \
          -DNEARZ_INSTRUCTION_SETS="$(ISAS)" $2 \
          && "$(BIN)/cmake" --build build/$1 --parallel $(JOBS) -- --quiet -k 0
check = "$(BIN)/ctest" --test-dir build/$1 --parallel $(JOBS) --output-on-failure --no-tests=error $2

library: .venv/ready
	$(call compile,release,-DNEARZ_CUDA=OFF)

test-c: library
	$(call check,release)

# In the same folder, so that the CPU's kernels are not compiled again.
CUDA_ARCHITECTURES ?= 90
test-cuda: .venv/with-test
ifeq ($(shell command -v nvcc),)
	@echo "skipped: nvcc is not on the PATH"
else
	$(call compile,release,-DNEARZ_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES="$(CUDA_ARCHITECTURES)" \
	    -DPython_EXECUTABLE="$(BIN)/python")
	$(call check,release,--tests-regex 'cuda|install')
endif

ONE_ISA := $(if $(filter x86_64,$(shell uname -m)),sse2,neon)
SANITIZED :=  -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="-O1 -g1"
ADDRESS := -DNEARZ_SANITIZE=address,undefined,float-cast-overflow

# Threads share work in the same way under every instruction set, so one is enough to find races.
sanitize: .venv/ready
	$(call compile,asan,$(SANITIZED) $(ADDRESS) -DNEARZ_TEST_THINNING=6)
	$(call check,asan)
	$(call compile,tsan,$(SANITIZED) -DNEARZ_SANITIZE=thread -DNEARZ_TEST_THINNING=8 \
	    -DNEARZ_INSTRUCTION_SETS=$(ONE_ISA))
	$(call check,tsan)

# A short run that is the same each time or, with SECONDS=600, a fresh one of that length for each
# target. Needs Clang and libFuzzer. Inputs, and any that fail, are left in build/fuzz-*.
FUZZ_ISA ?= $(ONE_ISA)
FUZZ := build/fuzz-$(FUZZ_ISA)
FUZZ_RUNS_calls := 200
FUZZ_RUNS_loader := 2000
fuzz: .venv/ready
	"$(BIN)/cmake" -S . -B $(FUZZ) -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang \
	    $(SANITIZED) $(ADDRESS) -DNEARZ_FUZZ=$(FUZZ_ISA) -DNEARZ_INSTRUCTION_SETS=$(FUZZ_ISA)
	"$(BIN)/cmake" --build $(FUZZ) --parallel $(JOBS) --target fuzz_calls fuzz_loader -- --quiet -k 0
	$(MAKE) --no-print-directory --keep-going -j$(JOBS) fuzz/calls fuzz/loader

fuzz/%:
	mkdir -p $(FUZZ)/$*
	cd $(FUZZ) && tests/c/fuzz/fuzz_$* -verbosity=0 -print_funcs=0 -print_final_stats=1 \
	    -max_len=96 -len_control=0 -timeout=60 \
	    $(if $(SECONDS),-max_total_time=$(SECONDS) $*,-seed=1 -runs=$(FUZZ_RUNS_$*))

test-neon: .venv/ready
	$(call compile,neon,-DCMAKE_TOOLCHAIN_FILE=cmake/aarch64-linux-gnu.cmake -DNEARZ_TEST_THINNING=8)
	$(call check,neon)

# The first x86-64 processor: a stray instruction from after SSE2 is a crash.
OLD_CPU := NEARZ_TEST_THINNING=16 qemu-x86_64 -cpu Opteron_G1,-sse3
test-old-cpu: library
	$(OLD_CPU) build/release/tests/c/test_api
	$(OLD_CPU) build/release/tests/c/test_knn

# ---- Lint ----

C_FILES := $(shell find include src cuda python tests examples -name '*.[ch]')
CUDA_FILES := $(shell find cuda tests/cuda -name '*.[ch]pp' -o -name '*.cu')
TIDY := $(CLANG_TIDY) --quiet
TIDY_FLAGS := -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -fno-caret-diagnostics \
              -Iinclude -Isrc -Icuda -Itests/c

# Kernel units that between them take in each precision and each SIMD header.
bits = -DNZ_COORD_BITS=$1 -DNZ_REAL_BITS=$2 -DNZ_VARIANT=linted
UNIT_sse2 := $(call bits,32,64) --target=x86_64-linux-gnu
UNIT_avx2 := $(call bits,32,32) --target=x86_64-linux-gnu -march=x86-64-v3
UNIT_avx512 := $(call bits,64,64) --target=x86_64-linux-gnu -march=x86-64-v4
UNIT_neon := $(call bits,32,64) --target=aarch64-linux-gnu
UNIT_wide := $(call bits,32,64) -DVECTOR_BYTES=64 -Wno-psabi -Itests/c/wide

TIDY_JOBS := $(addprefix tidy-unit/,sse2 avx2 avx512 neon wide) \
             $(addprefix tidy/,$(filter-out src/kernels/units/% %.h,$(C_FILES))) \
             $(addprefix tidy-cuda/,$(filter %.cpp,$(CUDA_FILES)))

lint: .venv/with-lint
	$(MAKE) --no-print-directory --keep-going -j$(JOBS) lint-format lint-layers lint-python $(TIDY_JOBS)

lint-format:
	@$(CLANG_FORMAT) --dry-run --Werror $(C_FILES) $(CUDA_FILES) bench/libraries/*.[ch]pp \
	    bench/libraries/*.c

lint-layers:
	@$(PYTHON) tests/layers.py

lint-python: .venv/with-lint
	"$(BIN)/ruff" format --check .
	"$(BIN)/ruff" check .
	"$(BIN)/mypy"

tidy-unit/%:
	@$(TIDY) src/kernels/units/*.c -- $(UNIT_$*) $(TIDY_FLAGS)

# As compiled for the host.
tidy-cuda/%:
	@$(TIDY) $* -- $(filter-out -std=%,$(TIDY_FLAGS)) -std=c++17 -Itests/cuda/emulated

tidy/python/%:
	@$(TIDY) python/$* -- $(TIDY_FLAGS) -DPy_LIMITED_API=0x030b0000 \
	    -isystem "$$($(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')"

tidy/%:
	@$(TIDY) $* -- $(TIDY_FLAGS)

format: .venv/with-lint
	$(CLANG_FORMAT) -i $(C_FILES) $(CUDA_FILES)
	"$(BIN)/ruff" format .
