# Each target sets up what it needs in .venv. It takes Python 3.14 or later and a C++20 compiler.
# The C++ tests also need doctest, and test-arm a cross compiler and qemu: see docs/development.md.
# .python-version names the newest Python for which h5py has wheels.
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
HOST_PATH := $(PATH)
export PATH := $(BIN):$(PATH)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
WERROR := $(if $(CI),ON,OFF)
# One architecture keeps the build short: this machine's, if it has a GPU.
CUDA_ARCH ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo native || echo 90)

.PHONY: demo test build bench format lint test-slow test-isas test-emulated test-cpp fuzz test-threads \
  test-clang test-arm test-install test-adapters docs test-consumers test-embedding bench-program bench-cpp check-full cuda-resources gpu-wheels gpu-check gpu-rehearsal

demo: build $(VENV)/test.installed
	$(BIN)/python examples/demo.py

test: build $(VENV)/test.installed
	$(BIN)/python -m pytest

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet "pip>=25.1"

# One stamp for each dependency group of pyproject.toml.
$(VENV)/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

build: $(VENV)/build.installed
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/python -m pip install --quiet --no-build-isolation \
	  --editable . -Cbuild-dir=build/release -Ccmake.define.KPLANE_WERROR=$(WERROR) \
	  -Cinstall.strip=false -Ccmake.define.KPLANE_EMULATOR=ON -Ccmake.define.KPLANE_BENCHMARKS=ON \
	  -Ccmake.define.CMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCH) \
	  -Ccmake.define.CMAKE_CUDA_FLAGS=--resource-usage --log build/release/pip.log

# Rewrites the tables of docs/performance.md. BENCHMARKS picks scripts, and `tables` needs KPLANE_DATA.
# The two variables, where a machine sets them, slow the peers down.
bench: build bench-program $(VENV)/bench.installed
	unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE; $(BIN)/python bench/python/page.py $(BENCHMARKS)

bench-program: build
	$(BIN)/cmake build/release >/dev/null
	$(BIN)/cmake --build build/release -j $(JOBS) --target kplane_bench

# FILTER is a regular expression over the names of the cases.
bench-cpp: bench-program
	mkdir -p out
	build/release/bench/cpp/kplane_bench --benchmark_filter='$(FILTER)' $(BENCH_OPTIONS) \
	  --benchmark_counters_tabular=true --benchmark_out=out/bench-cpp.json

CXX_FILES = $(shell find bench cpp cuda tests -name '*.[ch]pp' -o -name '*.cu*' -o -name '*.[ch]')
SITE = $$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")

# $(call configure,directory under build,CMake options)
configure = $(BIN)/cmake -S . -B build/$(1) -G Ninja --log-level=WARNING -DKPLANE_TESTS=ON -DKPLANE_CUDA=OFF \
  -DCMAKE_PREFIX_PATH="$(SITE)" -DKPLANE_WERROR=$(WERROR) $(2)
build_and_test = $(BIN)/cmake --build build/$(1) -j $(JOBS) && \
  $(BIN)/ctest --test-dir build/$(1) -j $(JOBS) --output-on-failure
native_tests = $(call configure,$(1),$(2)) && $(call build_and_test,$(1))
# $(call consumers,directory under build,where kplane is installed)
consumers = $(BIN)/cmake -S tests/consumer -B build/$(1) -G Ninja --log-level=WARNING $(2) \
  -DPython_EXECUTABLE=$(BIN)/python -DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCH) && \
  $(call build_and_test,$(1))
sanitised = -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="-Og -g1 -fno-sanitize-recover=all $(1)"
# The checks left out make the unrolled kernels compile six times slower. The address sanitizer
# still stops a bad pointer where it is used.
MEMORY_CHECKS := -fsanitize=address,undefined -fno-sanitize-address-use-after-scope \
  -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr

format: $(VENV)/lint.installed
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff format --quiet
	$(BIN)/ruff check --fix --quiet

lint: $(VENV)/lint.installed $(VENV)/build.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(call configure,lint,-DKPLANE_PYTHON=ON -DKPLANE_BENCHMARKS=ON -DKPLANE_FUZZ=seeded -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DKPLANE_WERROR=OFF)
	$(BIN)/python tools/tidy.py build/lint

# The adapters against the real packages, and the code of every page.
test-adapters: build $(VENV)/adapters.installed
	$(BIN)/python -m pytest -q tests/adapters

docs: build $(VENV)/docs.installed
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/site

test-slow: build $(VENV)/test.installed
	$(BIN)/python -m pytest -q -m slow

# `make test` runs the widest instruction set. This runs the others, and looks for leaks between them.
ABOVE_KERNELS := estimators examples fit geometries limits polynomial_projector reconstruct scans
test-isas: build $(VENV)/test.installed
	for isa in $$($(BIN)/python -c "import kplane; print(*kplane.available_isas()[:-1])"); do \
	  KPLANE_ISA=$$isa $(BIN)/python -m pytest -q \
	    $(ABOVE_KERNELS:%=--ignore tests/python/test_%.py) || exit; done
	[ "$$(uname -m)" != x86_64 ] || $(BIN)/python tools/check_isa.py build/release

test-emulated: build $(VENV)/test.installed
	$(BIN)/cmake --build build/release -j $(JOBS) --target kplane_emulated_core
	$(BIN)/python -m pytest -q -p emulated

cuda-resources: build
	$(BIN)/python tools/cuda_resources.py build/release/pip.log

test-cpp: $(VENV)/build.installed
	$(call native_tests,sanitised,$(call sanitised,$(MEMORY_CHECKS)) -DKPLANE_FUZZ=seeded)

# Both targets at once. Their corpora stay in build/fuzz, as does any input that fails.
FUZZ_SECONDS ?= 600
fuzz: $(VENV)/build.installed
	$(call configure,fuzz,$(call sanitised,$(MEMORY_CHECKS)) -DCMAKE_CXX_COMPILER=clang++ -DKPLANE_FUZZ=libFuzzer)
	$(BIN)/cmake --build build/fuzz -j $(JOBS) --target fuzz_c_api fuzz_loader
	cd build/fuzz && mkdir -p c_api loader && printf '%s\n' c_api loader | xargs -P 2 -I NAME \
	  env tests/fuzz/fuzz_NAME NAME -max_total_time=$(FUZZ_SECONDS) -max_len=512 -len_control=0 -timeout=60 \
	  -verbosity=0 -print_funcs=0 -print_final_stats=1

test-threads: $(VENV)/build.installed
	$(call native_tests,threads,$(call sanitised,-fsanitize=thread))

test-clang: $(VENV)/build.installed
	$(call native_tests,clang,-DCMAKE_CXX_COMPILER=clang++)

test-arm: $(VENV)/build.installed
	$(call native_tests,arm,--toolchain cmake/aarch64.cmake)

# Against the shared library that the Python package installs.
test-consumers: build
	$(call consumers,consumers,-Dkplane_DIR="$$($(BIN)/python -m kplane --cmake-dir)")

# The embedding page's own commands, in a copy of the tree. Then the consumers against the static
# library that they install, and as a parent project.
test-embedding: build
	rm -rf build/embedding && mkdir -p build/embedding/clone
	git ls-files --cached --others --exclude-standard | xargs cp --parents -t build/embedding/clone
	$(BIN)/python tools/page_files.py docs/embedding.md build/embedding/clone
	cd build/embedding/clone && CUDAARCHS=$(CUDA_ARCH) sh -e hello/run.sh
	$(call consumers,embedding/consumers,-DCMAKE_PREFIX_PATH=$(CURDIR)/build/embedding/clone/build/prefix)
	$(BIN)/cmake -S build/embedding/clone/tests/consumer/parent -B build/embedding/parent -G Ninja
	$(call build_and_test,embedding/parent)

# What a user gets: pip alone, in empty environments. With nvcc, the wheel has every architecture.
test-install: $(VENV)/build.installed
	$(BIN)/python tools/check_install.py

# These three are described in docs/gpu.md.
gpu-wheels: | $(BIN)/python
	rm -rf wheels
	$(BIN)/python -m pip download --quiet --no-deps --only-binary :all: --group offline --dest wheels

gpu-check:
	PATH="$(HOST_PATH)" python3 tools/gpu_check.py

gpu-rehearsal: gpu-wheels
	$(PYTHON) -m venv build/rehearsal
	$(BIN)/python -m pip --python build/rehearsal install --quiet --group bench scikit-learn tqdm \
	  cmake ninja
	PATH="$(CURDIR)/build/rehearsal/bin:$(HOST_PATH)" python tools/gpu_check.py --rehearsal

check-full: lint test test-adapters docs test-slow test-isas test-emulated test-cpp fuzz test-threads test-clang \
  test-arm test-consumers test-embedding test-install gpu-rehearsal
