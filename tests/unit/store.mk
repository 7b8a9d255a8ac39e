UNIT_TESTS += $(BUILD)/test/unit-store
$(BUILD)/test/unit-store: $(call objects,$(call sources,tests/unit/store)) $(STORE) $(BASE)
	$(call link,$(STORE_LIBS) -lcriterion)
