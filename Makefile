# A thin front for meson. `make help` lists the targets.

.DEFAULT_GOAL := all
MAKEFLAGS += --no-print-directory
SANITIZE := -Dtests=true -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1
# clang's pointer-overflow check objects to NULL + 0, as in a loop over an empty list.
FUZZ_CFLAGS := -fsanitize=fuzzer-no-link -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION \
	-fno-sanitize=pointer-overflow -fno-sanitize-recover=all
PYTEST := STACKMETER_SECOND_TRY=1 /usr/bin/python3 -m pytest
SOURCES := $(shell scripts/list-sources . src cli tests; find . -name meson.build -not -path './build*' | sort)

# $(call compile,FOLDER,MESON OPTIONS,TARGETS). Sources are found when meson runs, so it runs again when their list changes.
define compile
	@[ -f $(1)/build.ninja ] || meson setup $(1) $(2) >/dev/null || { cat $(1)/meson-logs/meson-log.txt; exit 1; }
	@echo '$(SOURCES)' | cmp -s - $(1)/sources || { \
		[ ! -f $(1)/sources ] || meson setup --reconfigure $(1) >/dev/null && echo '$(SOURCES)' >$(1)/sources; }
	@ninja -C $(1) $(NINJA_FLAGS) $(3)
endef

.PHONY: all sanitized tsan baseline demo test test-all lint fuzz bench clean help

all: ## build build/stackmeter
	@[ -f build/build.ninja ] || scripts/install-packages build
	$(call compile,build,$(MESON_FLAGS))

demo: all ## install what is missing, build, and profile a real run
	@$(CC) -O1 -g -fno-omit-frame-pointer -pthread tests/workloads/truth.c -o build/truth
	build/stackmeter run -- build/truth

test: ## install what is missing, and test every feature under ASan and UBSan
	@scripts/install-packages test
	@$(MAKE) all sanitized NINJA_FLAGS=--quiet
	$(PYTEST) -m 'not slow' -n auto --maxprocesses 4 --dist loadfile $(PYTEST_FLAGS)

test-all: test ## also run the emulated machines, packaging, fleet and ThreadSanitizer
	@scripts/install-packages test-all
	$(PYTEST) -m slow $(PYTEST_FLAGS)

lint: ## check format, lint, types and layers
	@scripts/install-packages lint
	@$(MAKE) sanitized NINJA_FLAGS=--quiet
	scripts/lint

fuzz: export CC := clang
fuzz: ## fuzz the parsers with libFuzzer for SECONDS (600); ONLY=NAME picks some
	@scripts/install-packages test
	@$(MAKE) all CC=cc NINJA_FLAGS=--quiet
	$(call compile,build-fuzz,$(SANITIZE) -Dpython=disabled -Dc_args='$(FUZZ_CFLAGS)',tests/fuzz/fuzz)
	STACKMETER_BUILD=build tests/fuzz/run $(or $(SECONDS),600) $(ONLY)

bench: ## measure speed and memory beside the peers; ONLY=NAME picks benchmarks
	@scripts/install-packages bench
	@$(MAKE) all NINJA_FLAGS=--quiet
	@/usr/bin/python3 bench/run.py $(ONLY)

sanitized: ## build the command and the tests in build-test/, under ASan and UBSan, with warnings as errors
	$(call compile,build-test,$(SANITIZE) -Dwerror=true -Dc_args=-fno-sanitize-recover=all)

tsan: ## build the command and the library in build-tsan/, under ThreadSanitizer
	$(call compile,build-tsan,-Db_sanitize=thread -Db_lundef=false -Doptimization=1 -Dpython=disabled)

baseline: all ## record the C ABI, Python names, flags and JSON keys that later versions must keep
	STACKMETER_BUILD=build PYTHONPATH=tests /usr/bin/python3 tests/cli/interfaces.py

clean: ## remove what was built
	rm -rf build build-*/

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 12

include packaging/targets.mk
