INGEST_TOOLS := $(BUILD)/test/synthesize $(BUILD)/test/ctxp_writer
BENCH_TOOLS  += $(INGEST_TOOLS) $(BUILD)/test/ingest_peer

$(INGEST_TOOLS): $(BUILD)/test/%: $(BUILD)/obj/tests/bench/%.o $(QUERY) $(STORE) $(BASE)
	$(call link,$(QUERY_LIBS))

$(BUILD)/test/ingest_peer: tests/bench/ingest_peer.cpp | need-test
	@mkdir -p $(@D)
	clang++-22 -O2 $< -o $@ $$(llvm-config-22 --cxxflags --ldflags --libs)
