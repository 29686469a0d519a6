# Short names for the everyday commands. The build itself is CMake's.

BUILD ?= build
SANITIZE ?=
VENV := .venv/bin
JOBS := $(shell nproc)

export GPUGAUGE_BUILD := $(abspath $(BUILD))

.PHONY: build run test test-build lint format bench docs bundle wheel deb clean

build:
	@scripts/setup build
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING
	@cmake --build $(BUILD)

run: build
	@scripts/first-run $(BUILD)/bin/gpugauge

test-build:
	@scripts/setup test
	@cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING \
		-DGPUGAUGE_TESTS=ON -DGPUGAUGE_SANITIZE=$(SANITIZE)
	@cmake --build $(BUILD)

test: test-build
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure
	$(VENV)/pytest --quiet --numprocesses $(JOBS) $(if $(SANITIZE),-m 'not plain_build')

lint: test-build
	@scripts/setup lint
	PATH="$(abspath $(VENV)):$(abspath .deps/biome/bin):$$PATH" scripts/lint $(BUILD)

format:
	@scripts/setup lint
	git ls-files '*.c' '*.h' '*.cu' '*.cpp' | xargs clang-format -i
	$(VENV)/ruff format

# Apart from the tests' packages, with which their versions clash.
.deps/peers: requirements-bench.txt | test-build
	rm -rf $@
	$(VENV)/pip install --quiet --disable-pip-version-check --target $@ -r $<

bench: export GPUGAUGE_CHECKERS ?= $(wildcard ../shared/tools)
bench: test-build .deps/peers
	@scripts/setup bench
	$(VENV)/python bench/main.py $(TOPICS)

docs: test-build
	$(VENV)/python scripts/metrics_page.py > docs/metrics.md

bundle: test-build
	scripts/bundle $(BUILD) dist

wheel: test-build
	PYTHON=$(VENV)/python scripts/wheel $(BUILD) dist

deb: build
	@scripts/setup deb
	cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/deb
	install -D -m 644 -t dist $(BUILD)/deb/*.deb

clean:
	rm -rf build build-* dist
