UNIT_TESTS += $(BUILD)/test/unit-query
$(BUILD)/test/unit-query: $(call objects,$(call sources,tests/unit/query)) $(QUERY) $(STORE) $(BASE)
	$(call link,$(QUERY_LIBS) -lcriterion)
