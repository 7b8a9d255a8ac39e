TEST_PACKAGES += libunwind8

RAW_OBJECTS := $(call objects,$(wildcard runtime/raw/*.c))

UNIT_TESTS += $(BUILD)/test/unit-runtime
$(BUILD)/test/unit-runtime: $(call objects,$(call sources,tests/unit/runtime) \
		$(addprefix runtime/,arena.c os.c settings.c tree.c)) $(RAW_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lzstd -lcriterion

TEST_TOOLS  += $(BUILD)/test/rawtext
BENCH_TOOLS += $(BUILD)/test/rawtext $(BUILD)/test/raw_decode
$(call objects,tests/programs/rawtext.c): OBJECT_FLAGS = -Iruntime/include
$(BUILD)/test/rawtext: $(call objects,tests/programs/rawtext.c)
$(BUILD)/test/raw_decode: $(call objects,tests/bench/raw_decode.c)
$(BUILD)/test/rawtext $(BUILD)/test/raw_decode: $(RAW_OBJECTS) \
		$(call objects,runtime/arena.c runtime/os.c)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ -lzstd

$(BUILD)/lint/tests/programs/duktape_work.c.ok: \
	OBJECT_FLAGS = -isystem /usr/share/duktape
