UNIT_TESTS += $(BUILD)/test/unit-ingest
$(BUILD)/test/unit-ingest: $(call objects,$(call sources,tests/unit/ingest)) \
		$(filter-out %/main.o,$(INGEST_OBJECTS)) $(QUERY) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(QUERY_LIBS) $(STORE_LIBS) -lcriterion
