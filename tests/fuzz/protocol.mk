$(BUILD)/fuzzers/protocol: $(call objects,tests/fuzz/protocol.c \
		ingest/server/protocol.c ingest/server/address.c) $(QUERY) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(NETWORK_LIBS) $(QUERY_LIBS) $(STORE_LIBS)
