# A thin layer over Meson. Build options go in MESON_ARGS, such as -Dgpu_architectures=90.

BUILD ?= build
MESON_ARGS ?=
PYTEST = scripts/pytest --build=$(BUILD) $(PYTEST_ARGS)

.PHONY: all run test test-gpu lint format clean

all:
	@scripts/install-packages build
	@scripts/configure $(BUILD) $(MESON_ARGS)
	@ninja -C $(BUILD)
	@scripts/report-build $(BUILD)

run: all
	$(BUILD)/gpupath $(ARGS)

test: all
	@scripts/install-packages test
	@scripts/configure $(BUILD) -Dtests=true
	@ninja -C $(BUILD)
	$(PYTEST)

# For a tree that was built elsewhere: it builds and installs nothing, and fails without a GPU.
test-gpu:
	$(PYTEST) -m gpu --require-gpu

lint: all
	@scripts/install-packages test lint
	@scripts/configure $(BUILD) -Dtests=true
	@ninja -C $(BUILD)
	scripts/lint $(BUILD)

format:
	git ls-files '*.c' '*.h' '*.cu' '*.cuh' | xargs clang-format -i

clean:
	rm -rf $(BUILD)
