TEST_PACKAGES += libunwind8 libseccomp-dev

RAW_OBJECTS := $(call objects,$(wildcard runtime/raw/*.c))

UNIT_TESTS += $(BUILD)/test/unit-runtime
$(BUILD)/test/unit-runtime: $(call objects,$(call sources,tests/unit/runtime) \
		$(addprefix runtime/,arena.c os.c rights.c tree.c)) $(RAW_OBJECTS) $(BASE)
	$(call link,-ldeflate -lzstd -lcriterion)

TEST_TOOLS  += $(BUILD)/test/rawtext
BENCH_TOOLS += $(BUILD)/test/rawtext
$(call objects,tests/programs/rawtext.c): OBJECT_FLAGS = -Iruntime/include
$(BUILD)/test/rawtext: $(call objects,tests/programs/rawtext.c) $(RAW_OBJECTS) \
		$(call objects,runtime/arena.c runtime/os.c runtime/rights.c)
	$(call link,-ldeflate -lzstd)

$(BUILD)/lint/tests/programs/runtime/daemon.c.ok: \
	OBJECT_FLAGS = -D__LLVM_INSTR_PROFILE_GENERATE
$(BUILD)/lint/tests/programs/duktape_work.c.ok: \
	OBJECT_FLAGS = -isystem /usr/share/duktape

# The runtime under each sanitizer, for tests/e2e/test_runtime_sanitizers.py.
SANITIZE.thread  := thread
SANITIZE.address := address,undefined -fno-sanitize-recover=all

define sanitized_runtime
TEST_TOOLS += $(BUILD)/test/libctxprof-$(1).a
$(BUILD)/obj/$(1)/%.o: %.c | need-test
	@mkdir -p $$(@D)
	$(CLANG) $$(LANGUAGE) -O1 -g -DCTXPROF_ASSERTIONS -fPIC -fvisibility=hidden \
		-fsanitize=$(SANITIZE.$(1)) -MMD -MP -c $$< -o $$@
$(BUILD)/test/libctxprof-$(1).a: runtime/exports \
		$(call runtime_objects,$(1),$(RUNTIME_SOURCES) $(RUNTIME_ABI_SOURCES))
	$$(archive_runtime)
endef
$(foreach name,thread address,$(eval $(call sanitized_runtime,$(name))))

.PHONY: test-toolchains
test-toolchains: all $(BUILD)/test/rawtext | need-test
	@BUILD=$(BUILD) EVERY_TOOLCHAIN=1 $(PYTHON) tests/run.py --only=runtime_scenarios
