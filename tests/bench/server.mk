BENCH_TOOLS += $(BUILD)/test/load

$(BUILD)/test/load: $(call objects,tests/bench/load.c) $(QUERY) $(STORE) $(BASE)
	$(call link,$(QUERY_LIBS))

.PHONY: soak
soak: all $(BUILD)/test/load $(BUILD)/test/synthesize | need-test
	@BUILD=$(BUILD) $(PYTHON) tests/bench/soak.py

.PHONY: soak-quarter
soak-quarter: all $(BUILD)/test/shifted_clock.so | need-test
	@BUILD=$(BUILD) $(PYTHON) tests/bench/quarter.py
