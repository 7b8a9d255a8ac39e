UNIT_TESTS += $(BUILD)/test/unit-query
$(BUILD)/test/unit-query: $(call objects,$(call sources,tests/unit/query)) $(QUERY) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(QUERY_LIBS) $(STORE_LIBS) -lcriterion
