UNIT_TESTS += $(BUILD)/test/unit-store
$(BUILD)/test/unit-store: $(call objects,$(call sources,tests/unit/store)) $(STORE)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(STORE_LIBS) -lcriterion
