TEST_PACKAGES += python3 g++ libcriterion-dev duktape-dev nlohmann-json3-dev \
	clang-22 lld-22 llvm-22 llvm-22-dev libclang-rt-22-dev \
	clang-19 llvm-19 libclang-rt-19-dev clang-14 llvm-14 libclang-rt-14-dev \
	clang-format-22 clang-tidy-22 shellcheck pyflakes3 mandoc zstd

# Unit tests: the folders' rules add Criterion programs to UNIT_TESTS, and
# tests/*/*.mk add what the end-to-end tests and benchmarks run to TEST_TOOLS
# and BENCH_TOOLS.
include $(wildcard tests/*/*.mk)

$(call objects,$(call sources,tests/unit)): | need-test

.PHONY: test test-sanitized test-threads bench lint format

# ONLY=words runs the files with one of those words in their name.
test: all $(UNIT_TESTS) $(TEST_TOOLS) | need-test
	@BUILD=$(BUILD) $(PYTHON) tests/run.py --only='$(ONLY)' $(UNIT_TESTS)

# A finding ends the program with a status that no test expects.
SANITIZE := -O1 -g -DCTXPROF_ASSERTIONS \
	-fsanitize=address,undefined -fno-sanitize-recover=all
test-sanitized:
	ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
		$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' test

# With clang, since gcc's clones are chosen before ThreadSanitizer has started.
# Reports go to files, as tests kill some servers and never see their status.
THREADED := test_server ingest_add ingest_watch llvm_dropin rollups
RACES    := $(abspath $(BUILD))/threads/race
test-threads:
	rm -f $(RACES).*
	TSAN_OPTIONS=log_path=$(RACES):exitcode=0 $(MAKE) CC=$(CLANG) \
		BUILD=$(BUILD)/threads/sanitized ONLY='$(or $(ONLY),$(THREADED))' \
		CFLAGS='-O1 -g -DCTXPROF_ASSERTIONS -fsanitize=thread' test
	! grep -sH '^SUMMARY' $(RACES).*

bench: all $(BENCH_TOOLS) | need-test
	@BUILD=$(BUILD) $(PYTHON) tests/bench/run.py $(ONLY)

FOLDERS      := base runtime compiler store query web ingest tests
SOURCE_FILES := $(call sources,$(filter-out tests,$(FOLDERS)))
CODE_FILES   := $(shell find $(FOLDERS) docs/examples \
	-name '*.[ch]' -o -name '*.cpp' -o -name '*.js')
SHELL_FILES  := packaging/completion.bash \
	$(shell grep -rIlE '^\#!/.*(/| )(ba)?sh$$' .ci packaging tests)
LINT_STAMPS  := $(CODE_FILES:%=$(BUILD)/lint/%.ok)

# $(call tidy,FILE); a header is checked where it is included.
TIDY_FLAGS.c   = $(LANGUAGE) -Iruntime/include -Istore/include
TIDY_FLAGS.cpp = -std=c++20 -I. -Ibase/include -Iruntime/include -Istore/include \
	-isystem $(shell llvm-config-22 --includedir)
tidy = $(if $(filter %.c %.cpp,$(1)),clang-tidy-22 --quiet $(1) -- \
	$(TIDY_FLAGS$(suffix $(1))) $(OBJECT_FLAGS))

$(BUILD)/lint/%.ok: % .clang-format .clang-tidy | need-build need-test
	@mkdir -p $(@D)
	@clang-format-22 --dry-run --Werror $<
	@$(if $(filter $<,$(SOURCE_FILES)),$(CC) $(LANGUAGE) $(WARNINGS) -O2 \
		$(OBJECT_FLAGS) -Werror -S -o /dev/null $<)
	@$(call tidy,$<)
	@touch $@

lint: all $(LINT_STAMPS) | need-test
	shellcheck $(SHELL_FILES)
	pyflakes3 tests
	$(PYTHON) tests/lint/layers.py
	$(PYTHON) tests/lint/glibc.py $$(find $(BUILD)/bin $(BUILD)/lib -type f ! -name '*.h')
	$(if $(MAN_PAGES),mandoc -Tlint -Wwarning $(MAN_PAGES))

format:
	clang-format-22 -i $(CODE_FILES)
