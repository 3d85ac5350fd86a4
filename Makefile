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

.PHONY: demo test test-c test-python test-cuda test-neon test-old-cpu test-windows \
        test-windows-python test-free-threaded test-wheel macos wheel sanitize fuzz bench package \
        library kernels lint lint-python lint-layers lint-format lint-release format clean

demo: package
	"$(BIN)/python" examples/demo.py

# The tests' packages are downloaded while the compiler is at work.
test: .venv/ready
	$(MAKE) --no-print-directory -j2 library .venv/with-test
	$(MAKE) --no-print-directory test-c test-python

bench: package library
	$(PIP) -r bench/requirements.txt
	"$(BIN)/python" -m bench $(ARGS)

clean:
	rm -rf build dist .venv

# ---- Python ----

.venv/ready:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("nearz needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(PIP) cmake ninja 'scikit-build-core>=1.0'
	touch $@

# The packages of one of pyproject.toml's extras.
.venv/with-%: pyproject.toml .venv/ready
	"$(BIN)/python" -c 'import tomllib; project = tomllib.load(open("$<", "rb"))["project"]; \
	    print(*project["dependencies"], *project["optional-dependencies"]["$*"], sep="\n")' > $@.txt
	$(PIP) --no-compile -r $@.txt
	touch $@

# Options for any build of the package, so that it links the kernels in build/release.
SHARING := -Ccmake.define.NEARZ_KERNELS_FROM="$(CURDIR)/build/release" \
           -Ccmake.define.NEARZ_INSTRUCTION_SETS="$(ISAS)" -Ccmake.define.NEARZ_WERROR=$(WERROR)

# A kept build folder makes this quick when little has changed.
package: kernels
	$(PIP) --no-build-isolation $(SHARING) -Cbuild-dir=build/python .

test-python: package .venv/with-test
	"$(BIN)/pytest" -ra --numprocesses=$(JOBS) --maxprocesses=8 --dist=worksteal $(ARGS)

# The thread tests, in conda-forge's Python without a GIL. Needs micromamba. If nearz switched the GIL
# back on, Python would warn, and the tests take a warning for a failure.
FREE_THREADED := build/python-free-threaded
FREE_THREADED_PIP := pip install --quiet --no-compile --root-user-action=ignore
$(FREE_THREADED)/ready:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" -c conda-forge python-freethreading=3.14 pip
	$(@D)/bin/python -m $(FREE_THREADED_PIP) dask hypothesis psutil pytest scikit-build-core scikit-learn
	touch $@

test-free-threaded: $(FREE_THREADED)/ready kernels
	$(FREE_THREADED)/bin/python -m $(FREE_THREADED_PIP) --no-build-isolation $(SHARING) .
	$(FREE_THREADED)/bin/python -m pytest -ra $(ARGS) \
	    $(patsubst %,tests/python/test_%.py,changes interpreter stored threads)

# ---- Releases ----

# The wheel is built from the source package, which shows that this is complete. zig links it against
# an old glibc, and auditwheel refuses it if it needs a newer one.
MACHINE := $(shell uname -m)
wheel: kernels .venv/with-release
	rm -rf dist build/wheel
	"$(BIN)/python" -m build --quiet --no-isolation --outdir build/wheel $(SHARING) \
	    -Ccmake.toolchain-file=cmake/zig.cmake -Ccmake.define.ZIG_TARGET=$(MACHINE)-linux-gnu.2.17
	auditwheel repair --plat manylinux_2_17_$(MACHINE) --only-plat --wheel-dir dist build/wheel/*.whl
	cp build/wheel/*.tar.gz dist

# Imports the wheel's package in place of the one in .venv.
test-wheel: wheel .venv/with-test
	$(PIP) --no-deps --target build/wheel/site dist/*.whl
	PYTHONPATH="$(CURDIR)/build/wheel/site" "$(BIN)/pytest" -ra $(ARGS) \
	    $(patsubst %,tests/python/test_%.py,cli index instruction_sets interpreter stored)

# ---- C ----

# $(call compile,folder,CMake options,build options) and $(call check,folder,CTest options)
compile = "$(BIN)/cmake" -S . -B build/$1 -G Ninja --log-level=WARNING -DNEARZ_WERROR=$(WERROR) \
          -DNEARZ_INSTRUCTION_SETS="$(ISAS)" $2 \
          && "$(BIN)/cmake" --build build/$1 --parallel $(JOBS) $3 -- --quiet -k 0
check = "$(BIN)/ctest" --test-dir build/$1 --parallel $(JOBS) --output-on-failure --no-tests=error $2

# Most compiling goes into the kernels' copies for common spaces. The builds for Linux test those,
# and the ones that check another operating system do without them.
GENERAL := -DNEARZ_SPECIALISE=OFF

kernels: .venv/ready
	$(call compile,release,-DNEARZ_CUDA=OFF,--target nearz_kernels)

library: kernels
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

ONE_ISA := $(if $(filter x86_64,$(MACHINE)),sse2,neon)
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

test-neon: library
	$(call compile,neon,-DCMAKE_TOOLCHAIN_FILE=cmake/aarch64-linux-gnu.cmake -DNEARZ_TEST_THINNING=8)
	$(call check,neon)
	$(call same_bits,qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu neon/tests/c/fingerprint)

# The first x86-64 processor: a stray instruction from after SSE2 is a crash.
OLD_CPU := NEARZ_TEST_THINNING=16 qemu-x86_64 -cpu Opteron_G1,-sse3
test-old-cpu: library
	$(OLD_CPU) build/release/tests/c/test_api
	$(OLD_CPU) build/release/tests/c/test_knn

# ---- Other platforms ----

# $(call same_bits,command) runs another platform's build of tests/c/fingerprint.c.
same_bits = cd build && release/tests/c/fingerprint | grep ^hash > $@.expected \
            && $1 | tr -d '\r' | grep ^hash | diff $@.expected - \
            && echo "the same answers and saved files as this machine's own build"
zig = -DCMAKE_TOOLCHAIN_FILE="$(CURDIR)/cmake/zig.cmake" -DZIG_TARGET=$1 $(GENERAL)

# Clang is slow to compile the kernels, so its x86-64 builds can be narrowed by themselves.
CROSS_ISAS ?= $(ISAS)
CROSS := -DNEARZ_INSTRUCTION_SETS="$(CROSS_ISAS)"

export WINEPREFIX := $(CURDIR)/build/wine
export WINEDEBUG := -all

build/wine:
	mkdir -p build && wineboot --init

# The last step reads the public headers as MSVC's dialect of C, without GCC's extensions.
# Microsoft's own headers are not at hand, so one line stands in for its math.h.
test-windows: library build/wine
	$(call compile,windows,-DCMAKE_TOOLCHAIN_FILE=cmake/x86_64-w64-mingw32.cmake $(GENERAL) \
	    -DNEARZ_TEST_THINNING=8)
	$(call check,windows)
	$(call same_bits,wine windows/bin/fingerprint.exe)
	echo '#define INFINITY (1.0f / 0.0f)' > build/windows/math.h
	clang --target=x86_64-pc-windows-msvc -ffreestanding -std=c11 -pedantic-errors -fsyntax-only \
	    -D__attribute__=unknown -Iinclude -Ibuild/windows -x c include/nearz/nearz.h

# The package as Clang builds it for Windows, in conda-forge's Python for Windows. Needs micromamba.
# Later Pythons than 3.11 call a function that Wine 8 lacks.
WINDOWS_PYTHON := build/python-windows
WINDOWS_SITE := $(WINDOWS_PYTHON)/Lib/site-packages
WINDOWS_TESTS ?= cli cli_process cli_saved instruction_sets stored threads
$(WINDOWS_PYTHON)/ready: .venv/ready
	micromamba create --quiet --yes --prefix "$(CURDIR)/$(@D)" --platform win-64 -c conda-forge python=3.11
	$(PIP) --no-compile --target $(WINDOWS_SITE) --platform win_amd64 --python-version 3.11 \
	    --only-binary :all: colorama hypothesis matplotlib numpy pyarrow pytest scikit-learn tqdm tzdata
	touch $@

# Under Wine, Python's standard streams must be pipes.
test-windows-python: SHELL := bash
test-windows-python: $(WINDOWS_PYTHON)/ready .venv/with-release library build/wine
	$(call compile,windows-clang,$(call zig,x86_64-windows-gnu) $(CROSS),--target fingerprint nearz_shared)
	$(call same_bits,wine windows-clang/bin/fingerprint.exe)
	rm -rf $(WINDOWS_SITE)/nearz && cp -r python/nearz $(WINDOWS_SITE)
	python-zig cc -target x86_64-windows-gnu -O2 -g0 -shared -DPy_LIMITED_API=0x030b0000 -DMS_WIN64= \
	    -Iinclude -Isrc -isystem $(WINDOWS_PYTHON)/include python/binding/*.c \
	    build/windows-clang/src/libnearz.a $(WINDOWS_PYTHON)/libs/python3.lib -o $(WINDOWS_SITE)/nearz/_core.pyd
	set -o pipefail; true | WINEDLLOVERRIDES=ucrtbase=n,b wine $(WINDOWS_PYTHON)/python.exe -m pytest \
	    -ra -p no:cacheprovider $(WINDOWS_TESTS:%=tests/python/test_%.py) $(ARGS) 2>&1 | cat

# Nothing here can run these, so they are compiled in a hurry. The tests are linked too.
macos: .venv/with-release
	$(call compile,macos-arm64,$(call zig,aarch64-macos.11.0) $(UNOPTIMIZED) -DNEARZ_INSTRUCTION_SETS=)
	$(call compile,macos-x86_64,$(call zig,x86_64-macos.11.0) $(UNOPTIMIZED) $(CROSS))
UNOPTIMIZED := -DCMAKE_BUILD_TYPE=None -DNEARZ_KERNEL_OPTIMIZATION=-O0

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

# actionlint comes from conda-forge, so this needs micromamba and is not part of `make lint`.
build/actionlint:
	micromamba create --quiet --yes --prefix "$(CURDIR)/$@" -c conda-forge actionlint

lint-release: build/actionlint .venv/with-release
	build/actionlint/bin/actionlint .github/workflows/*.yml
	for platform in linux macos windows; do \
	    cibuildwheel --platform $$platform --print-build-identifiers || exit; \
	done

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

$(addprefix tidy/,src/base/os_win32.c tests/c/test_windows.c): TIDY_FLAGS += --target=x86_64-w64-mingw32

tidy/%:
	@$(TIDY) $* -- $(TIDY_FLAGS)

format: .venv/with-lint
	$(CLANG_FORMAT) -i $(C_FILES) $(CUDA_FILES)
	"$(BIN)/ruff" format .
