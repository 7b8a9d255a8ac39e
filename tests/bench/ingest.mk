BENCH_TOOLS += $(BUILD)/test/synthesize

$(BUILD)/test/synthesize: $(call objects,tests/bench/synthesize.c) $(QUERY) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(QUERY_LIBS) $(STORE_LIBS)
