BENCH_TOOLS += $(BUILD)/test/synthesize $(BUILD)/test/ingest_peer

$(BUILD)/test/synthesize: $(call objects,tests/bench/synthesize.c) \
		$(QUERY) $(STORE) $(BASE)
	$(call link,$(QUERY_LIBS))

$(BUILD)/test/ingest_peer: tests/bench/ingest_peer.cpp | need-test
	@mkdir -p $(@D)
	clang++-22 -O2 $< -o $@ $$(llvm-config-22 --cxxflags --ldflags --libs)
